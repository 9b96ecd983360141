"""Multiplier rules that damp the cycles of plain gradient steps, so that the last iterate can settle."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from crl.dual.rules import MultiplierRule, ProjectedGradient, RuleSettings


class Regularised(MultiplierRule):
    """λ ← [(1 − ητ)·λ + η·e]₊, as in RPG-PD (Ding et al., 2023). It settles where the violation is τλ."""

    class Settings(ProjectedGradient.Settings):
        decay: NonNegativeFloat = 0.05
        """τ."""

    def propose(self, violations: np.ndarray) -> np.ndarray:
        return self.multipliers + self.settings.rate * (violations - self.settings.decay * self.multipliers)


class Resilient(MultiplierRule):
    """λ ← [λ + η·(e − λ/α)]₊: limits give way by ξ = λ/α, at the cost α‖ξ‖²/2 (Ding et al., 2024).

    The paper moves ξ by gradient steps of its own. Here ξ is always at its best for the current λ.
    """

    class Settings(ProjectedGradient.Settings):
        stiffness: PositiveFloat = 5.0
        """α."""

    @property
    def relaxation(self) -> np.ndarray:
        """ξ, (m,)."""
        return self.multipliers / self.settings.stiffness

    def propose(self, violations: np.ndarray) -> np.ndarray:
        return self.multipliers + self.settings.rate * (violations - self.relaxation)


class Optimistic(MultiplierRule):
    """λ̂ ← [λ̂ + η·e]₊ and λ = [λ̂ + η·e]₊: one step ahead of an anchor, as in OPG-PD (Ding et al., 2023)."""

    Settings = ProjectedGradient.Settings

    def __init__(self, count: int, settings: RuleSettings | None = None) -> None:
        super().__init__(count, settings)
        self.anchor = self.multipliers.copy()

    def propose(self, violations: np.ndarray) -> np.ndarray:
        step = self.settings.rate * violations
        self.anchor = self.project(self.anchor + step)
        return self.anchor + step


class ReLOAD(MultiplierRule):
    """λ ← [λ + η·(2e − the previous e)]₊ (Moskovitz et al., 2023). The first step is a plain one."""

    Settings = ProjectedGradient.Settings

    def __init__(self, count: int, settings: RuleSettings | None = None) -> None:
        super().__init__(count, settings)
        self.previous: np.ndarray | None = None

    def propose(self, violations: np.ndarray) -> np.ndarray:
        previous, self.previous = violations if self.previous is None else self.previous, violations.copy()
        return self.multipliers + self.settings.rate * (2 * violations - previous)
