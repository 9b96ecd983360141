"""What `solve` returns."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from crl.core.problem import Problem
from tabular.certificate import Certificate
from tabular.policies import Policy


@dataclass(frozen=True, eq=False)
class Solution:
    """The answer to a problem. If it is infeasible, the policy is one that needs only `relaxation`."""

    status: Literal["optimal", "infeasible", "unbounded"]
    problem: Problem
    method: str
    policy: Policy | None = field(default=None, repr=False)
    values: dict[str, float] = field(default_factory=dict)
    """The policy's value of every signal of the model."""
    multipliers: dict[str, float] = field(default_factory=dict)
    """By constraint name: how much the optimum improves for each unit by which the limit is loosened."""
    occupation: np.ndarray | None = field(default=None, repr=False)
    """(S, A): the policy's expected use of each action in each state."""
    certificate: Certificate | None = None
    clash: tuple[str, ...] = ()
    """If infeasible, constraints that no policy satisfies together."""
    relaxation: dict[str, float] = field(default_factory=dict)
    """If infeasible, how far to loosen limits so that all can be met. None of the amounts can be less."""

    @property
    def value(self) -> float | None:
        """The certified optimum, or None where there is none."""
        return None if self.certificate is None else self.certificate.value

    @property
    def gap(self) -> float | None:
        """The distance between the policy's value and the dual bound."""
        return None if self.certificate is None else self.certificate.gap

    def to_dict(self) -> dict[str, Any]:
        """Plain data that strict JSON can hold: an infinite total becomes None."""
        return {
            "status": self.status,
            "value": self.value,
            "gap": self.gap,
            "values": {name: value if np.isfinite(value) else None for name, value in self.values.items()},
            "multipliers": self.multipliers,
            "bound": self.certificate and self.certificate.bound,
            "violation": self.certificate and self.certificate.violation,
            "clash": list(self.clash),
            "relaxation": self.relaxation,
            "policy": self.policy and self.policy.kind,
            "method": self.method,
            "problem": self.problem.to_dict(),
        }
