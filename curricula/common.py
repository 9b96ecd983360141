"""What the teachers share: contexts without units, episodes in batches, and checks on what they hear."""

from typing import Any

import numpy as np

from crl.core.contexts import Box, Contexts
from crl.core.episodes import Episodes
from crl.core.errors import InputError

SAME_POINT = 1e-5  # of a side: a context may come back from an environment as float32
PICTURE_POINTS = 100


def require_contexts(contexts: Contexts) -> None:
    if not contexts:
        raise InputError("this curriculum needs a task with contexts; use the curriculum 'default'")


class UnitCube(Box):
    """The k entries of a context that can vary, each scaled to [0, 1]."""

    def __init__(self, contexts: Contexts) -> None:
        require_contexts(contexts)
        self.bounds = bounds = contexts.bounds
        # A box that is one point keeps an axis, so that no model is empty.
        self.axes = np.flatnonzero(bounds.sides) if bounds.sides.any() else np.array([0])
        self.units, self.dimensions = np.where(bounds.sides > 0, bounds.sides, 1), len(self.axes)
        super().__init__(np.zeros(self.dimensions), np.ones(self.dimensions))

    def encode(self, contexts: np.ndarray) -> np.ndarray:
        """(n, d) → (n, k)."""
        return ((contexts - self.bounds.low) / self.units)[:, self.axes]

    def decode(self, points: np.ndarray) -> np.ndarray:
        """(n, k) → (n, d), clipped to the context box."""
        shares = np.zeros((len(points), len(self.units)))
        shares[:, self.axes] = points
        return self.bounds.clip(self.bounds.low + shares * self.bounds.sides)


def find_row(points: np.ndarray, point: np.ndarray) -> int | None:
    """Where a point of the unit cube, (k,), is among others, (n, k)."""
    rows = np.flatnonzero((np.abs(points - point) <= SAME_POINT).all(axis=1))
    return int(rows[0]) if len(rows) else None


def whole_batches(rows: Any, size: int) -> tuple[list[Any], Any]:
    """Rows cut into batches of this size, and the rest."""
    end = len(rows) - len(rows) % size
    return [rows[start : start + size] for start in range(0, end, size)], rows[end:]


def normalise(weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1; uniform if all are 0."""
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def success_of(episodes: Episodes) -> np.ndarray:
    if np.isnan(episodes.success).any():
        raise InputError(
            "this curriculum needs info['success'] by the end of every episode, if only as False;"
            " in a loop of your own, tell it success="
        )
    return episodes.success


def reported(sums: np.ndarray, signals: tuple[str, ...]) -> np.ndarray:
    """The sums, (n, k), once it is clear that none of these k signals was left out."""
    for name, column in zip(signals, sums.T, strict=True):
        if np.isnan(column).any():
            raise InputError(f"this curriculum needs each episode's {name!r}; tell it {name}=")
    return sums
