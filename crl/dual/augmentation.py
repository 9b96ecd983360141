"""State augmentation: one policy, conditioned on the multipliers, that maximises every Lagrangian at once."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from pydantic import Field, PositiveFloat, PositiveInt

from crl.core.contexts import Distribution
from crl.core.criteria import Average
from crl.core.errors import InputError, unknown
from crl.core.problem import Problem
from crl.core.settings import Settings


class AugmentationSettings(Settings):
    largest_multiplier: PositiveFloat | dict[str, PositiveFloat] = 5.0
    """The top of the trained range, for all constraints or by name. Entries by name also state the signals'
    units: a multiplier with a tenth of the widest range moves as if its signal were a tenth as large."""
    zero_share: float = Field(default=0.2, ge=0, lt=1)
    """The chance that a drawn multiplier is exactly 0, as that of a slack constraint is in deployment."""
    episode_steps: PositiveInt = 100
    """Training steps under one draw."""
    restart_every: PositiveInt = 10
    """Draws between restarts of the environment. Through the others it plays on, as when deployed."""
    epoch: PositiveInt = 10
    """T0: deployed steps between updates of the multipliers."""

    def ceilings(self, problem: Problem) -> np.ndarray:
        """(m,)."""
        given = self.largest_multiplier
        named = given if isinstance(given, dict) else dict.fromkeys(problem.names, given)
        for name in named:
            if name not in problem.names:
                raise unknown("constraint", name, problem.names)
        if missing := [name for name in problem.names if name not in named]:
            raise InputError(f"augmentation.largest_multiplier has no entry for {missing[0]!r}")
        return np.array([named[name] for name in problem.names])


def require_time_averages(problem: Problem) -> None:
    if not problem.constraints or any(criterion != Average() for criterion in problem.criteria):
        raise InputError(
            "state augmentation needs constraints, and the average criterion throughout (--average)"
        )


def lagrangian_reward(problem: Problem, signals: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """r_λ = (±x₀ − Σ λ_i·violation_i) / (1 + Σ λ_i). Signals (n, 1 + m) and multipliers (n, m) give (n,).

    Neither the divisor nor the bounds change the maximiser for any λ; they keep all λ on one scale.
    """
    priced = (multipliers * problem.violations(signals[:, 1:])).sum(axis=1)
    return (problem.sense * signals[:, 0] - priced) / (1 + multipliers.sum(axis=1))


def augmented_space(space: spaces.Space, ceilings: np.ndarray) -> spaces.Box:
    if not isinstance(space, spaces.Box | spaces.Discrete):
        raise InputError(f"state augmentation needs Box or Discrete observations, not {space}")
    flat = spaces.flatten_space(space)
    assert isinstance(flat, spaces.Box)
    low = np.concatenate([flat.low, 0 * ceilings], dtype=np.float32)
    return spaces.Box(low, np.concatenate([flat.high, ceilings], dtype=np.float32))


def augment(observations: np.ndarray, space: spaces.Space, multipliers: np.ndarray) -> np.ndarray:
    """The observations, flat or one-hot, followed by the multipliers (n, m)."""
    if isinstance(space, spaces.Discrete):
        observations = observations[:, None] == space.start + np.arange(space.n)
        if not observations.any(axis=1).all():
            raise InputError(f"every observation must be a whole number in {space}")
    return np.concatenate([observations.reshape(len(multipliers), -1), multipliers], axis=1, dtype=np.float32)


def draw_multipliers(
    ceilings: np.ndarray, zero_share: float, count: int, rng: np.random.Generator
) -> np.ndarray:
    """λ = ceilings · ρ·u / max u, (count, m), with each u_i uniform or else 0, and ρ uniform.

    Independent draws would almost never make many multipliers small together, which is where a deployed
    controller starts, and where it stays if the requirements are easy.
    """
    direction = (rng.random((count, len(ceilings))) - zero_share).clip(min=0)
    largest = direction.max(axis=1, keepdims=True)
    return ceilings * rng.random((count, 1)) * (direction / np.where(largest > 0, largest, 1))


@dataclass(frozen=True)
class WithMultipliers:
    """A task's own contexts, followed by multipliers."""

    base: Distribution
    ceilings: np.ndarray
    zero_share: float

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        own = self.base.sample(count, rng)
        return np.hstack([own, draw_multipliers(self.ceilings, self.zero_share, count, rng)])
