"""What to optimise, under which criterion, within which constraints."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from crl.core.criteria import Criterion, parse_criterion
from crl.core.errors import InputError, unknown


@dataclass(frozen=True)
class Constraint:
    """A bound on a signal's value: under the problem's criterion, unless `over` gives another."""

    signal: str
    bound: float
    over: Criterion | None = None

    sign: ClassVar[int]  # the constraint holds where sign · (value − bound) ≤ 0
    symbol: ClassVar[str]

    def __post_init__(self) -> None:
        if not isinstance(self.bound, Real) or not math.isfinite(self.bound):
            raise InputError(f"the bound on {self.signal!r} must be a finite number, not {self.bound!r}")
        if not isinstance(self.over, Criterion | None):
            raise InputError(f"`over` must be a criterion such as crl.Total(), not {self.over!r}")

    def __str__(self) -> str:
        inequality = f"{self.signal} {self.symbol} {float(self.bound)}"
        return f"{inequality} over {self.over}" if self.over else inequality


class AtMost(Constraint):
    """The signal's value may not exceed the bound."""

    sign, symbol = 1, "<="


class AtLeast(Constraint):
    """The signal's value may not fall below the bound."""

    sign, symbol = -1, ">="


def parse_constraint(text: str) -> Constraint:
    """The inverse of `str(constraint)`: "risk<=0.05", or "cost <= 25 over total"."""
    number = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
    match = re.fullmatch(rf"\s*(.+?)\s*(<=|>=|≤|≥)\s*({number})(?:\s+over\s+(.+))?\s*", text)
    if not match:
        raise InputError(
            f'{text!r} is no constraint; write "cost<=25", "share>=0.2" or "cost<=25 over total"'
        )
    signal, symbol, bound, over = match.groups()
    kind = AtMost if symbol in ("<=", "≤") else AtLeast
    return kind(signal, float(bound), parse_criterion(over) if over else None)


@dataclass(frozen=True, init=False)
class Problem:
    """Maximise or minimise one signal's value under a criterion, subject to m constraints.

    Arrays over a problem's *columns* have 1 + m entries: the objective, then the constraints in order.
    """

    criterion: Criterion
    constraints: tuple[Constraint, ...]
    objective: str
    sense: int  # +1 to maximise, −1 to minimise

    def __init__(
        self,
        criterion: Criterion,
        constraints: Iterable[Constraint] = (),
        *,
        maximize: str | None = None,
        minimize: str | None = None,
    ) -> None:
        if not isinstance(criterion, Criterion):
            raise InputError(f"expected a criterion such as crl.Discounted(0.99), not {criterion!r}")
        if maximize and minimize:
            raise InputError("give one objective: maximize or minimize, not both")
        listed = (constraints,) if isinstance(constraints, Constraint | str) else tuple(constraints)
        for constraint in listed:
            if not isinstance(constraint, AtMost | AtLeast):
                raise InputError(f"expected a constraint such as crl.AtMost('cost', 25), not {constraint!r}")
        object.__setattr__(self, "criterion", criterion)
        object.__setattr__(self, "constraints", listed)
        object.__setattr__(self, "objective", minimize or maximize or "reward")
        object.__setattr__(self, "sense", -1 if minimize else 1)

    @property
    def names(self) -> tuple[str, ...]:
        """Each constraint's name: its signal, then "signal#2" and so on where a signal is bounded again."""
        seen: Counter[str] = Counter()
        names = []
        for constraint in self.constraints:
            seen[constraint.signal] += 1
            count = seen[constraint.signal]
            names.append(constraint.signal if count == 1 else f"{constraint.signal}#{count}")
        return tuple(names)

    @property
    def signals(self) -> tuple[str, ...]:
        """The signal of each column."""
        return (self.objective, *(constraint.signal for constraint in self.constraints))

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        """The criterion of each column."""
        return (self.criterion, *(constraint.over or self.criterion for constraint in self.constraints))

    @property
    def signs(self) -> np.ndarray:
        """(m,): +1 for an upper bound, −1 for a lower one."""
        return np.array([constraint.sign for constraint in self.constraints], dtype=float)

    @property
    def bounds(self) -> np.ndarray:
        """(m,)."""
        return np.array([constraint.bound for constraint in self.constraints], dtype=float)

    def violations(self, values: np.ndarray) -> np.ndarray:
        """sign · (value − bound), positive where a constraint is broken. Values (..., m) give (..., m)."""
        return self.signs * (values - self.bounds)

    def require_signals(self, available: Iterable[str]) -> None:
        """Refuse a problem that speaks of a signal that the dynamics do not emit."""
        names = list(available)
        for signal in self.signals:
            if signal not in names:
                raise unknown("signal", str(signal), names)

    def to_dict(self) -> dict[str, Any]:
        """The problem as plain text, in the form of a settings file's `[problem]` table."""
        return {
            "criterion": str(self.criterion),
            "maximize" if self.sense > 0 else "minimize": self.objective,
            "constraints": [str(constraint) for constraint in self.constraints],
        }


def amend(problem: Problem | None, *changes: Mapping[str, Any]) -> Problem:
    """The problem with some entries of `to_dict` replaced, in turn. Without one, they must say enough."""
    keys, senses = ("criterion", "maximize", "minimize", "constraints"), {"maximize", "minimize"}
    entries = problem.to_dict() if problem else {}
    for change in changes:
        for key in change:
            if key not in keys:
                raise unknown("setting", f"problem.{key}", (f"problem.{valid}" for valid in keys))
        replaced = senses if senses & set(change) else ()
        entries = {key: entries[key] for key in entries if key not in replaced} | dict(change)
    if "criterion" not in entries:
        raise InputError("the problem needs a criterion: --discount G, --horizon T, --total or --average")
    constraints = entries.get("constraints", [])
    return Problem(
        parse_criterion(str(entries["criterion"])),
        [
            parse_constraint(str(text))
            for text in (constraints if isinstance(constraints, list) else [constraints])
        ],
        maximize=entries.get("maximize"),
        minimize=entries.get("minimize"),
    )
