"""How the steps of a signal add up to one value. Sums are plain, not normalised."""

import re
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from crl.core.errors import InputError


@dataclass(frozen=True)
class Discounted:
    """E Σ_t γ^t x_t."""

    discount: float

    def __post_init__(self) -> None:
        if not 0 <= self.discount < 1:
            raise InputError(f"a discount must lie in [0, 1), not {self.discount}; for 1 use the total")

    def weights(self, steps: np.ndarray) -> np.ndarray:
        """The weight of each step index t in the sum."""
        return float(self.discount) ** steps

    def __str__(self) -> str:
        return f"discounted({float(self.discount)})"


@dataclass(frozen=True)
class Horizon:
    """E Σ_{t<T} x_t."""

    steps: int

    def __post_init__(self) -> None:
        if not isinstance(self.steps, Integral) or self.steps < 1:
            raise InputError(f"a horizon must be a positive whole number of steps, not {self.steps}")

    def weights(self, steps: np.ndarray) -> np.ndarray:
        return (steps < self.steps).astype(float)

    def __str__(self) -> str:
        return f"horizon({self.steps})"


@dataclass(frozen=True)
class Total:
    """E Σ_t x_t, until the episode ends."""

    def weights(self, steps: np.ndarray) -> np.ndarray:
        return np.ones(steps.shape)

    def __str__(self) -> str:
        return "total"


@dataclass(frozen=True)
class Average:
    """lim (1/T) E Σ_{t<T} x_t."""

    def weights(self, steps: np.ndarray) -> np.ndarray:
        return np.ones(steps.shape)

    def __str__(self) -> str:
        return "average"


Criterion = Discounted | Horizon | Total | Average


def parse_criterion(text: str) -> Criterion:
    """The inverse of `str(criterion)`."""
    word = "".join(text.lower().split())
    if word in ("total", "average"):
        return Total() if word == "total" else Average()
    if match := re.fullmatch(r"horizon\((\d+)\)", word):
        return Horizon(int(match[1]))
    if match := re.fullmatch(r"discounted\((\d*\.?\d+(?:e-?\d+)?)\)", word):
        return Discounted(float(match[1]))
    raise InputError(f"{text!r} is no criterion; write discounted(0.99), horizon(100), total or average")
