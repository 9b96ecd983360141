"""State augmentation without training: on a finite model, the best policy for any multipliers is computed."""

import functools
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.dual.augmentation import require_time_averages
from crl.dual.controller import Controller
from crl.dual.rules import MultiplierRule, ProjectedGradient
from tabular.duality.continuing import AverageOptimiser, committed, restarting
from tabular.duality.variants import gains, problem_for
from tabular.model import Model


class ExactMaximiser:
    """Maximises the average of r_λ from every state. It observes state indices, and draws nothing.

    An episode that ends is taken to restart. If the model has parts that cannot be left, the maximiser heads
    for the best that can meet the problem's requirements, and stays there whatever the multipliers.
    """

    def __init__(self, model: Model, problem: Problem | None = None) -> None:
        self.problem = problem = problem_for(model, problem)
        require_time_averages(problem)
        model = committed(restarting(model), problem)
        self.observation_space: spaces.Space = spaces.Discrete(len(model.states))
        self.ceilings = np.full(len(problem.constraints), np.inf)
        self.optimiser = AverageOptimiser(model.dynamics, gains(model, problem))
        self.actions = np.nonzero(model.available)[1]
        # The latest multipliers, and their policies.
        self.held: tuple[np.ndarray, np.ndarray] = (np.empty(0), np.empty(0))

    def policy(self, multipliers: np.ndarray) -> np.ndarray:
        """(m,) → (S,): the action in each state."""
        return self.actions[self.optimiser.best(np.append(1, multipliers))]

    def __call__(
        self, observations: np.ndarray, multipliers: np.ndarray, deterministic: bool = True
    ) -> np.ndarray:
        if not np.array_equal(multipliers, self.held[0]):
            self.held = (multipliers.copy(), np.array([self.policy(row) for row in multipliers]))
        policies, states = self.held[1], observations.astype(np.int64)
        if ((states != observations) | (states < 0) | (states >= policies.shape[1])).any():
            raise InputError(f"observations must be state indices below {policies.shape[1]}")
        return policies[np.arange(len(states)), states]

    @functools.cached_property
    def fingerprint(self) -> str:
        moves = self.optimiser.dynamics.transitions
        parts = (moves.data, moves.indices, moves.indptr, self.actions, self.optimiser.rewards)
        return hashlib.sha256(b"".join(part.astype(float).tobytes() for part in parts)).hexdigest()

    def state_dict(self) -> dict[str, Any]:
        """It has no memory. The fingerprint keeps a controller from being loaded onto another model."""
        return {"model": self.fingerprint}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state.get("model") != self.fingerprint:
            raise InputError("this controller was saved with another model, or with a learned policy")


def exact_controller(
    model: Model, problem: Problem | None = None, *, rule: MultiplierRule | None = None, epoch: int = 10
) -> Controller:
    """A controller around the exact maximiser. The default rule is λ ← [λ + 0.5·e]₊, every `epoch` steps.

    The epoch should outlast the time that the model takes to settle under a new policy.
    """
    if not isinstance(epoch, int | np.integer) or epoch < 1:
        raise InputError(f"an epoch is a positive whole number of steps, not {epoch!r}")
    maximiser = ExactMaximiser(model, problem)
    rule = rule or ProjectedGradient(0, ProjectedGradient.Settings(rate=0.5))
    return Controller(maximiser, maximiser.problem, rule, epoch)
