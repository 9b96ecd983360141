"""Rules that move m multipliers, λ ≥ 0, given each constraint's violation e (positive where it is broken)."""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from crl.core.adam import adam_direction
from crl.core.errors import InputError, RunError
from crl.core.settings import Settings


class RuleSettings(Settings):
    initial: NonNegativeFloat = 0.0
    """Where every multiplier starts."""
    ceiling: PositiveFloat | None = None
    """An upper limit on every multiplier."""


class MultiplierRule:
    """A subclass writes `propose`. Its state is its attributes, which must be arrays or plain values."""

    Settings: ClassVar[type[RuleSettings]] = RuleSettings

    def __init__(self, count: int, settings: RuleSettings | None = None) -> None:
        self.settings: Any = settings or self.Settings()
        self.multipliers = np.full(count, self.settings.initial)

    def propose(self, violations: np.ndarray) -> np.ndarray:
        """The next multipliers, (m,), before they are projected."""
        raise NotImplementedError

    def update(self, violations: np.ndarray) -> np.ndarray:
        """Take one step, and return the new multipliers."""
        if not np.isfinite(violations).all():
            raise RunError(f"the multipliers were given violations that are not finite: {violations}")
        proposed = self.propose(np.asarray(violations, dtype=float))
        if np.shape(proposed) != self.multipliers.shape:
            raise InputError(
                f"the rule's propose() must give {self.multipliers.size} numbers, not {proposed!r}"
            )
        self.multipliers = self.project(proposed)
        return self.multipliers

    def for_batch(self, environments: int, constraints: int) -> "MultiplierRule":
        """A new rule like this one, over the constraints of several environments laid end to end."""
        return type(self)(environments * constraints, self.settings)

    def project(self, multipliers: np.ndarray) -> np.ndarray:
        return np.clip(multipliers, 0.0, self.settings.ceiling)

    def state_dict(self) -> dict[str, Any]:
        return {name: copy.deepcopy(value) for name, value in vars(self).items() if name != "settings"}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        vars(self).update(copy.deepcopy(state))


class Fixed(MultiplierRule):
    """λ stays where it starts: a hand-tuned penalty."""

    def propose(self, violations: np.ndarray) -> np.ndarray:
        return self.multipliers


class ProjectedGradient(MultiplierRule):
    """λ ← [λ + η·e]₊."""

    class Settings(RuleSettings):
        rate: PositiveFloat = 0.05
        """η."""

    def propose(self, violations: np.ndarray) -> np.ndarray:
        return self.multipliers + self.settings.rate * violations


class Adam(MultiplierRule):
    """λ ← [λ + η·Adam(e)]₊. A steady violation moves λ by η per step, whatever its size."""

    class Settings(RuleSettings):
        rate: PositiveFloat = 0.035
        """η."""

    def __init__(self, count: int, settings: RuleSettings | None = None) -> None:
        super().__init__(count, settings)
        self.moments, self.steps = np.zeros((2, count)), 0

    def propose(self, violations: np.ndarray) -> np.ndarray:
        self.steps += 1
        direction, self.moments = adam_direction(self.moments, violations, self.steps)
        return self.multipliers + self.settings.rate * direction


class PID(MultiplierRule):
    """I ← [I + k_I·e]₊ and λ = [k_P·ē + I + k_D·[ē − ē some steps ago]₊]₊ (Stooke et al., 2020).

    ē is a moving average of e, from 0. With `units`, e stands for price·clip(violation/unit, ±2): constraints
    may then differ in size, and a random policy's large violations cannot raise a price out of all reach.
    """

    class Settings(RuleSettings):
        proportional: NonNegativeFloat = 0.1
        """k_P."""
        integral: NonNegativeFloat = 0.01
        """k_I."""
        derivative: NonNegativeFloat = 0.01
        """k_D."""
        smoothing: float = Field(0.95, ge=0, lt=1)
        """The decay of the moving average ē."""
        delay: PositiveInt = 10
        """How many steps back the derivative looks."""
        units: tuple[PositiveFloat, ...] | None = None
        """A large violation of each constraint, or one for all."""
        prices: tuple[PositiveFloat, ...] = (1.0,)
        """A typical multiplier of each constraint, or one for all."""

    def __init__(self, count: int, settings: RuleSettings | None = None) -> None:
        super().__init__(count, settings)
        self.integral = self.multipliers.copy()
        self.averages = np.zeros((self.settings.delay, count))  # oldest first
        if count and not {len(self.settings.units or [1]), len(self.settings.prices)} <= {1, count}:
            raise InputError(f"multiplier.units and multiplier.prices must have 1 or {count} entries")

    def for_batch(self, environments: int, constraints: int) -> MultiplierRule:
        rule = super().for_batch(1, constraints)
        rule.load_state_dict({name: np.tile(part, environments) for name, part in rule.state_dict().items()})
        return rule

    def propose(self, violations: np.ndarray) -> np.ndarray:
        gains, count = self.settings, len(violations)
        if gains.units:
            violations = np.clip(violations / np.resize(gains.units, count), -2, 2)
        violations = violations * np.resize(gains.prices, count)
        average = gains.smoothing * self.averages[-1] + (1 - gains.smoothing) * violations
        rise = np.maximum(average - self.averages[0], 0)
        self.averages = np.vstack([self.averages[1:], average])
        self.integral = self.project(self.integral + gains.integral * violations)
        return gains.proportional * average + self.integral + gains.derivative * rise
