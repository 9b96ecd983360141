"""Chance constraints, "stay safe for T steps with probability 1 − δ", as ordinary constraints."""

import math
from numbers import Real

from crl.core.criteria import Average, Criterion, Discounted, Horizon, Total
from crl.core.errors import InputError
from crl.core.problem import AtLeast, AtMost, Constraint


def chance_constraint(
    signal: str, steps: int, risk: float, *, over: Criterion | None = None, safe: bool = False
) -> Constraint:
    """A constraint that ensures P(some step t < `steps` is unsafe) ≤ `risk`, by the union bound.

    The signal is 1 on unsafe steps and 0 on the others, or the reverse if `safe`. Since
    P(some step is unsafe) ≤ Σ_{t<T} P(step t is unsafe), it is enough that the unsafe steps' value be at most

    - δ, over `Horizon(T)` (the default), a longer horizon or `Total()`;
    - γ^(T−1)·δ, over `Discounted(γ)`;
    - δ/T, over `Average()`. This covers a typical window of T steps in the long run, such as an episode
      of a task that restarts every T steps. It says nothing of the first T steps in particular.

    The bound is conservative: a path that fails twice is charged twice. Several constraints' risks add.
    """
    window = Horizon(steps)
    criterion = over or window
    if not isinstance(risk, Real) or not 0 <= risk <= 1:
        raise InputError(f"a risk is a probability between 0 and 1, not {risk!r}")
    allowance = risk * _least_weight(criterion, window.steps)
    if not safe:
        return AtMost(signal, allowance, criterion)
    if isinstance(criterion, Total):
        raise InputError("a total of safe steps bounds no risk; give the signal that marks the unsafe steps")
    return AtLeast(signal, total_weight(criterion) - allowance, criterion)


def total_weight(criterion: Discounted | Horizon | Average) -> float:
    """H, the value of a signal that is always 1. A value divided by H is a value per step."""
    if isinstance(criterion, Discounted):
        return 1 / (1 - criterion.discount)
    return criterion.steps if isinstance(criterion, Horizon) else 1.0


def _least_weight(criterion: Criterion, steps: int) -> float:
    """The least that one unsafe step among the first `steps` adds to the value."""
    match criterion:
        case Discounted(discount):
            return math.pow(discount, steps - 1)
        case Average():
            return 1 / steps
        case Horizon(horizon) if horizon < steps:
            raise InputError(f"a constraint over {criterion} cannot keep {steps} steps safe")
        case Horizon() | Total():
            return 1.0
    raise InputError(f"`over` must be a criterion such as crl.Total(), not {criterion!r}")
