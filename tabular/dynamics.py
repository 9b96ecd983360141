"""The transition structure that every algorithm works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Dynamics:
    """S states and N *choices*. A choice is a state with one of its actions; every state has at least one."""

    transitions: sparse.csr_array  # (N, S), without stored zeros
    ending: np.ndarray  # (N,): the probability that the episode ends, which completes each row to 1
    starts: np.ndarray  # (S + 1,): state s owns the choices starts[s]:starts[s + 1]
    initial: np.ndarray  # (S,)

    @property
    def state_count(self) -> int:
        return len(self.initial)

    @property
    def choice_count(self) -> int:
        return len(self.ending)

    @cached_property
    def owner(self) -> np.ndarray:
        """(N,): the state of each choice."""
        return np.repeat(np.arange(self.state_count, dtype=np.int32), np.diff(self.starts))

    @cached_property
    def leaving(self) -> sparse.csr_array:
        """(N, S): the matrix E with a 1 at each choice's own state, so that x E = Σ_a x(s, a)."""
        rows = np.arange(self.choice_count + 1, dtype=np.int32)
        return sparse.csr_array((np.ones(self.choice_count), self.owner, rows), shape=self.transitions.shape)

    @cached_property
    def is_narrow(self) -> bool:
        """Whether every move stays within a few places in the numbering, as in a queue."""
        first, matrix = self.transitions.indptr[self.starts], self.transitions
        sample = matrix.indices[: first[1]]
        if len(sample) and sample.max() > 8:
            return False
        return (
            np.abs(np.repeat(np.arange(self.state_count), np.diff(first)) - matrix.indices).max(initial=0)
            <= 8
        )

    def sum_by_state(self, per_choice: np.ndarray) -> np.ndarray:
        """(..., N) → (..., S)."""
        return np.add.reduceat(per_choice, self.starts[:-1], axis=-1)

    def max_by_state(self, per_choice: np.ndarray) -> np.ndarray:
        """(..., N) → (..., S)."""
        return np.maximum.reduceat(per_choice, self.starts[:-1], axis=-1)

    def best_choices(self, scores: np.ndarray) -> np.ndarray:
        """(N,) → (S,): each state's first choice with the highest score."""
        best = np.flatnonzero(scores == self.max_by_state(scores)[self.owner])
        return best[np.searchsorted(best, self.starts[:-1])]

    def chain(self, weights: np.ndarray) -> sparse.csr_array:
        """(S, S): Σ_a weights(s, a) p(s' | s, a), for weights (N,)."""
        used = np.flatnonzero(weights).astype(np.int32)
        rows = np.searchsorted(used, self.starts).astype(np.int32)
        return sparse.csr_array((weights[used], used, rows), self.transitions.shape[::-1]) @ self.transitions

    def restricted(self, choices: np.ndarray) -> "Dynamics":
        """Only these choices, a mask (N,), and the states that own one. None may lead to another state."""
        counts = self.sum_by_state(choices.astype(np.int64))
        states = np.flatnonzero(counts)
        transitions = self.transitions[np.flatnonzero(choices)][:, states]
        return Dynamics(transitions, self.ending[choices], offsets(counts[states]), self.initial[states])


def offsets(counts: np.ndarray) -> np.ndarray:
    """(n,) → (n + 1,): where each of n consecutive runs of these lengths begins, and the last ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
