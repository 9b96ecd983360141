"""The seam between a learner and the training loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from crl.core.problem import Problem
from crl.learners.policy import Policy


@dataclass(frozen=True)
class Brief:
    """What a learner is told before it starts."""

    observation_space: spaces.Space
    action_space: spaces.Space
    problem: Problem
    available: np.ndarray | None = None  # (S, A), where actions depend on the state
    device: str = "cpu"


@dataclass(frozen=True)
class Rollout:
    """T steps of n environments. Episodes run on from one rollout into the next."""

    observations: np.ndarray  # (T, n, ...), raw
    draws: np.ndarray  # (T, n, ...), from `Policy.draw`
    signals: np.ndarray  # (T, n, 1 + m), the problem's columns
    next_observations: np.ndarray  # (T, n, ...), before any reset
    terminated: np.ndarray  # (T, n)
    truncated: np.ndarray  # (T, n)


class Learner(Protocol):
    """Built as `Learner(brief, settings, rng)`, where `settings` is an instance of the class's `Settings`."""

    policy: Policy

    def update(self, rollout: Rollout, multipliers: np.ndarray, progress: float) -> Mapping[str, float]:
        """Improve the policy, with the share `progress` of the run behind it. Returns figures for the log."""

    def state_dict(self) -> dict[str, Any]:
        """Arrays and plain values, the policy's among them. The loop saves `rng` itself."""

    def load_state_dict(self, state: Mapping[str, Any]) -> None: ...


def flatten(array: np.ndarray) -> np.ndarray:
    """(T, n, ...) → (T·n, ...)."""
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])
