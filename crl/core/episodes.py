"""Finished episodes, and the ledger that adds steps up into them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crl.core.criteria import Average, Criterion
from crl.core.errors import InputError, unknown
from crl.core.problem import Problem


@dataclass(frozen=True)
class Episodes:
    """n finished episodes. The last axis of `totals` and `values` runs over the problem's 1 + m columns."""

    contexts: np.ndarray  # (n, d)
    lengths: np.ndarray  # (n,)
    success: np.ndarray  # (n,): 0 or 1, and NaN if no step reported it
    totals: np.ndarray  # (n, 1 + m): plain sums
    values: np.ndarray  # (n, 1 + m): each column under its own criterion

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Any) -> "Episodes":
        return Episodes(**{name: array[rows] for name, array in vars(self).items()})

    @staticmethod
    def none(problem: Problem, dimensions: int) -> "Episodes":
        sums = np.empty((0, len(problem.signals)))
        return Episodes(np.empty((0, dimensions)), np.empty(0, dtype=np.int64), np.empty(0), sums, sums)

    @staticmethod
    def of_totals(problem: Problem, contexts: np.ndarray, totals: Mapping[str, ArrayLike]) -> "Episodes":
        """From the sums of named signals and "success", each a number or (n,). What is not given is NaN."""
        known = ("success", "reward", *problem.signals)
        columns = dict.fromkeys(known, np.full(len(contexts), np.nan))
        for name, total in totals.items():
            if name not in known:
                raise unknown("signal", name, known)
            column = np.array(total, dtype=float)
            if column.shape not in ((), (len(contexts),)) or not np.isfinite(column).all():
                raise InputError(f"{name!r} must be a finite number for each context, not {total!r}")
            columns[name] = np.broadcast_to(column, len(contexts))
        if (np.abs(columns["success"] - 0.5) > 0.5).any():
            raise InputError(f"success must be a flag, or between 0 and 1, not {totals['success']!r}")
        sums = np.column_stack([columns[name] for name in problem.signals])
        return Episodes(contexts, np.ones(len(contexts), dtype=np.int64), columns["success"], sums, sums)

    @staticmethod
    def join(parts: Sequence["Episodes"]) -> "Episodes":
        return Episodes(
            **{name: np.concatenate([getattr(p, name) for p in parts]) for name in vars(parts[0])}
        )

    def success_rate(self) -> float:
        """An episode that reported nothing failed, unless none reported: then NaN."""
        return np.nan if np.isnan(self.success).all() else float(np.nansum(self.success) / len(self))

    def weights(self, problem: Problem) -> np.ndarray:
        """(n, 1 + m): an episode counts once, but by its length in a column that is a time average."""
        return np.where(averaged(problem), self.lengths[:, None], 1.0)

    def mean(self, problem: Problem) -> np.ndarray:
        """(1 + m,): the estimate of each column's value, or NaN without episodes."""
        if not len(self):
            return np.full(len(problem.signals), np.nan)
        return np.average(self.values, axis=0, weights=self.weights(problem))


def horizons(episodes: Episodes, criteria: Sequence[Criterion]) -> np.ndarray:
    """The mean value, under each criterion, of a signal that is 1 at every step of these episodes."""
    steps = np.arange(episodes.lengths.max())
    return np.array(
        [
            1.0 if criterion == Average() else criterion.weights(steps).cumsum()[episodes.lengths - 1].mean()
            for criterion in criteria
        ]
    )


def averaged(problem: Problem) -> np.ndarray:
    """(1 + m,), true for the columns that are time averages."""
    return np.array([isinstance(criterion, Average) for criterion in problem.criteria])


class Ledger:
    """The running sums of n episodes in progress."""

    def __init__(self, problem: Problem, count: int, dimensions: int) -> None:
        criteria = problem.criteria
        self._columns = {kind: np.array([kind == other for other in criteria]) for kind in criteria}
        self._averaged = averaged(problem)
        self.contexts = np.zeros((count, dimensions))
        self.lengths = np.zeros(count, dtype=np.int64)
        self.success = np.full(count, np.nan)
        self.totals = np.zeros((count, len(criteria)))
        self.weighted = np.zeros((count, len(criteria)))

    def open(self, rows: np.ndarray, contexts: np.ndarray) -> None:
        """Start the sums of these rows, in the given contexts."""
        self.contexts[rows] = contexts
        self.lengths[rows], self.success[rows], self.totals[rows], self.weighted[rows] = 0, np.nan, 0, 0

    def record(self, signals: np.ndarray, success: np.ndarray | None) -> None:
        """Add one step: signals (n, 1 + m). An episode is a success if any of its steps is."""
        self.totals += signals
        for criterion, columns in self._columns.items():
            self.weighted += signals * (criterion.weights(self.lengths)[:, None] * columns)
        self.lengths += 1
        if success is not None:
            np.fmax(self.success, np.sign(np.asarray(success, dtype=float)), out=self.success)

    def episodes(self, rows: np.ndarray) -> Episodes:
        """The episodes in these rows, as they stand."""
        lengths = self.lengths[rows]
        values = self.weighted[rows] / np.where(self._averaged, lengths[:, None], 1)
        return Episodes(self.contexts[rows], lengths, self.success[rows], self.totals[rows], values)

    def state_dict(self) -> dict[str, np.ndarray]:
        names = ("contexts", "lengths", "success", "totals", "weighted")
        return {name: getattr(self, name).copy() for name in names}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        for name, array in state.items():
            getattr(self, name)[...] = array
