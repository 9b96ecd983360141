"""The steps of episodes, for the teachers that need more than sums."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Trajectory:
    """The T steps of one episode."""

    rewards: np.ndarray  # (T,): what the learner maximises
    values: np.ndarray | None = None  # (T,): its critic's estimate of their sum from each step on
    discount: float = 1.0  # of that sum
    observations: np.ndarray | None = None  # (T, ...): raw, before each step
    signals: np.ndarray | None = None  # (T, 1 + m): the problem's columns


class Recorder:
    """Named arrays over the steps of n episodes in progress."""

    def __init__(self) -> None:
        self.tapes: dict[str, np.ndarray] = {}  # each (n, room, ...)

    def record(self, times: np.ndarray, **fields: np.ndarray) -> None:
        """Write each field, (n, ...), at its episode's own time, (n,)."""
        for name, field in fields.items():
            tape = self.tapes.get(name, field[:, None])
            if name not in self.tapes or times.max() >= tape.shape[1]:
                self.tapes[name] = tape = np.concatenate([tape, tape], axis=1)
            tape[np.arange(len(times)), times] = field

    def replay(self, row: int, length: int) -> dict[str, np.ndarray]:
        """Each field of one episode, (length, ...)."""
        return {name: tape[row, :length].copy() for name, tape in self.tapes.items()}

    def state_dict(self) -> dict[str, np.ndarray]:
        return {name: tape.copy() for name, tape in self.tapes.items()}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        self.tapes = {name: tape.copy() for name, tape in state.items()}
