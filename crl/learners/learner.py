"""The seam between a learner and the training loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from crl.core.problem import Problem
from crl.learners.networks import Network
from crl.learners.policy import Policy, PolicySettings


@dataclass(frozen=True)
class Brief:
    """What a learner is told before it starts."""

    observation_space: spaces.Space
    action_space: spaces.Space
    problem: Problem
    available: np.ndarray | None = None  # (S, A), where actions depend on the state
    device: str = "cpu"
    network: Network | None = None  # the user's own

    def policy(self, settings: PolicySettings, rng: np.random.Generator) -> Policy:
        """An untrained policy that fits."""
        return Policy(
            self.observation_space,
            self.action_space,
            settings,
            rng,
            self.available,
            self.device,
            self.network,
        )


@dataclass(frozen=True)
class Rollout:
    """T steps of n environments. Episodes run on from one rollout into the next."""

    observations: np.ndarray  # (T, n, ...), raw
    draws: np.ndarray  # (T, n, ...), from `Policy.draw`
    signals: np.ndarray  # (T, n, 1 + m), the problem's columns
    next_observations: np.ndarray  # (T, n, ...), before the reset that follows either end
    terminated: np.ndarray  # (T, n); never under `Average`, where a restart is a step like any other
    truncated: np.ndarray  # (T, n)
    times: np.ndarray  # (T, n): the steps that each episode had taken before


@dataclass(frozen=True)
class Standing:
    """Where the run stands. The last two are from the latest episodes; before any, nothing is violated."""

    remaining: float  # the share of the run that lies ahead
    multipliers: np.ndarray  # (m,)
    violations: np.ndarray  # (m,): positive where a constraint is broken
    horizons: np.ndarray  # (m,): the value of a signal that is 1 at every step


class Learner:
    """Built as `Learner(brief, settings, rng)`, where `settings` is an instance of the class's `Settings`."""

    policy: Policy
    priced: ClassVar[bool] = True  # if not, no rule runs and the multipliers are 0
    rule: ClassVar[str | None] = None  # the multiplier rule to use in place of the task's
    stateful: ClassVar[tuple[str, ...]] = ("policy",)  # the attributes that have a `state_dict`

    def update(self, rollout: Rollout, standing: Standing) -> Mapping[str, float]:
        """Improve the policy. Returns figures for the log."""
        raise NotImplementedError

    def state_dict(self) -> dict[str, Any]:
        """Arrays and plain values. The loop saves `rng` itself."""
        return {name: getattr(self, name).state_dict() for name in self.stateful}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in self.stateful:
            getattr(self, name).load_state_dict(state[name])


def flatten(array: np.ndarray) -> np.ndarray:
    """(T, n, ...) → (T·n, ...)."""
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])
