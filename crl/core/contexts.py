"""Contexts: the vectors that pick one member of a family of environments, and distributions over them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from crl.core.errors import InputError


class Distribution(Protocol):
    """Anything that draws contexts."""

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, d)."""


class Box:
    """An axis-aligned box, and the uniform distribution on it. A side may have length 0."""

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self.low, self.high = np.array(low, dtype=float, ndmin=1), np.array(high, dtype=float, ndmin=1)
        if self.low.ndim != 1 or self.low.shape != self.high.shape:
            raise InputError(f"a box needs two vectors of one length, not {low} and {high}")
        self.sides = self.high - self.low
        if not np.all(np.isfinite(self.sides) & (self.sides >= 0)):
            raise InputError(f"a box needs finite bounds with low <= high, not {low} and {high}")

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.low + self.sides * rng.random((count, len(self.low)))

    def contains(self, points: np.ndarray) -> np.ndarray:
        """(..., d) → (...)."""
        return np.all((points >= self.low) & (points <= self.high), axis=-1)

    def clip(self, points: np.ndarray) -> np.ndarray:
        return np.clip(points, self.low, self.high)

    def __repr__(self) -> str:
        return f"Box({self.low.tolist()}, {self.high.tolist()})"


class Samples:
    """The uniform distribution on given points, (n, d)."""

    def __init__(self, points: ArrayLike) -> None:
        self.points = np.array(points, dtype=float)
        if self.points.ndim != 2 or not len(self.points) or not np.isfinite(self.points).all():
            raise InputError("samples must be finite numbers of shape (n, d), with n >= 1")

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.points[rng.integers(len(self.points), size=count)]


@dataclass(frozen=True)
class Contexts:
    """A task's contexts: which exist, where a curriculum starts, and where the policy is judged."""

    names: tuple[str, ...]
    bounds: Box
    initial: Distribution
    target: Distribution

    def __post_init__(self) -> None:
        if len(self.names) != len(self.bounds.low):
            raise InputError(f"{len(self.names)} context names do not fit the bounds {self.bounds}")
        for role, distribution in (("initial", self.initial), ("target", self.target)):
            self.require_inside(distribution.sample(256, np.random.default_rng(0)), f"the {role} context")

    def __len__(self) -> int:
        return len(self.names)

    def require_inside(self, points: np.ndarray, subject: str = "the context") -> None:
        """Refuse points, (n, d), that are not contexts of this task."""
        if points.ndim != 2 or points.shape[1] != len(self):
            raise InputError(f"{subject} must have the entries {self.names}, but the shape is {points.shape}")
        inside = self.bounds.contains(points)
        if not inside.all():
            raise InputError(f"{subject} {points[~inside][0].tolist()} lies outside {self.bounds}")


_POINT = Box([], [])
NO_CONTEXTS = Contexts((), _POINT, _POINT, _POINT)
