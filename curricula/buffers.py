"""Which episodes the success buffer B₊ keeps. Each rule returns masks over the old entries and the new."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from curricula.transport import assign


@dataclass(frozen=True)
class Outcomes:
    """What a teacher remembers of n episodes."""

    contexts: np.ndarray  # (n, d)
    performance: np.ndarray  # (n,): r, as a rule the success flag
    costs: np.ndarray  # (n, m): plain sums or time averages, signed so that more is worse

    def __len__(self) -> int:
        return len(self.performance)

    def __getitem__(self, rows: Any) -> "Outcomes":
        return Outcomes(self.contexts[rows], self.performance[rows], self.costs[rows])

    @staticmethod
    def join(parts: Sequence["Outcomes"]) -> "Outcomes":
        return Outcomes(*(np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])))


def median(merits: np.ndarray) -> float:
    """The entry at rank ⌊n/2⌋, counting from the worst at 0."""
    return float(np.sort(merits)[len(merits) // 2])


def admit_by_median(old: np.ndarray, new: np.ndarray, capacity: int) -> tuple[np.ndarray, np.ndarray]:
    """Phases 1 and 2, on merits. The m newcomers that reach the old median join; the first batch joins whole.

    The min(m, ⌊n/2⌋ + 1) worst old entries leave, the oldest first among equals, and more if B₊ is full.
    """
    admitted = new >= median(old) if len(old) else np.ones(len(new), dtype=bool)
    joining = int(admitted.sum())
    leaving = max(min(joining, len(old) // 2 + 1), len(old) + joining - capacity)
    kept = np.ones(len(old), dtype=bool)
    kept[np.argsort(old, kind="stable")[:leaving]] = False
    return kept, admitted


def admit_towards_target(
    old: np.ndarray, shortfalls: np.ndarray, new: np.ndarray, qualified: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Phase 3, on contexts. An old entry's shortfall is positive if it does not qualify.

    Qualified newcomers first displace such entries, the worst first, and fill B₊ to its N places. Once there
    are more than N qualified candidates, it keeps those matched to the N targets at least total distance.
    """
    candidates = np.concatenate([shortfalls <= 0, qualified])
    if candidates.sum() > len(targets):
        rows, chosen = np.flatnonzero(candidates), np.zeros(len(candidates), dtype=bool)
        chosen[rows[assign(cdist(targets, np.concatenate([old, new])[rows]))]] = True
        return chosen[: len(old)], chosen[len(old) :]
    kept = np.ones(len(old), dtype=bool)
    kept[np.argsort(-shortfalls, kind="stable")[: min(qualified.sum(), (shortfalls > 0).sum())]] = False
    return kept, qualified
