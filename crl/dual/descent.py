"""Dual descent: an oracle answers the multipliers with a policy, and a rule moves them by its violations.

A primal-dual method is the same loop, around an oracle that takes one step instead of maximising.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.dual.rules import MultiplierRule, ProjectedGradient


@dataclass(frozen=True, eq=False)
class Response:
    """A policy, and its value of each of the problem's columns."""

    policy: Any
    values: np.ndarray  # (1 + m,)
    estimates: np.ndarray | None = None  # (1 + m,): what the multipliers see instead, in a sampled method


Oracle = Callable[[np.ndarray], Response]
"""From multipliers, (m,), to a policy that does well on their Lagrangian."""


def lagrangian(problem: Problem, values: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """L = V₀ − λ·e when maximising, and V₀ + λ·e when minimising. (..., 1 + m) and (..., m) give (...)."""
    return values[..., 0] - problem.sense * (multipliers * problem.violations(values[..., 1:])).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Iterates:
    """The whole trace of K iterations. Policy k answers multipliers k, so the last have no answer."""

    problem: Problem
    multipliers: np.ndarray = field(repr=False)  # (K + 1, m)
    values: np.ndarray = field(repr=False)  # (K, 1 + m)
    policies: Sequence[Any] = field(repr=False)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, span: slice) -> "Iterates":
        """A stretch of the trace, such as `iterates[100:]`."""
        rows = range(len(self))[span]
        if not isinstance(rows, range) or rows.step != 1 or not rows:
            raise InputError(f"expected a slice of consecutive iterates among {len(self)}, not {span}")
        multipliers = self.multipliers[rows.start : rows.stop + 1]
        return Iterates(self.problem, multipliers, self.values[span], self.policies[span])

    @property
    def violations(self) -> np.ndarray:
        """(K, m)."""
        return self.problem.violations(self.values[:, 1:])

    @property
    def lagrangians(self) -> np.ndarray:
        """(K,): L(π_k, λ_k), which under an exact oracle is the dual function."""
        return lagrangian(self.problem, self.values, self.multipliers[:-1])

    @property
    def running_means(self) -> np.ndarray:
        """(K, 1 + m): the values of drawing one of the policies so far for each episode."""
        return self.values.cumsum(axis=0) / np.arange(1, len(self) + 1)[:, None]


def dual_descent(
    oracle: Oracle, problem: Problem, iterations: int, rule: MultiplierRule | None = None
) -> Iterates:
    """π_k = oracle(λ_k), then λ_{k+1} = rule(violations of π_k). By default the rule is λ ← [λ + 0.05·e]₊."""
    count = len(problem.constraints)
    rule = rule or ProjectedGradient(count)
    require_iterations(iterations)
    if rule.multipliers.shape != (count,):
        raise InputError(f"the rule moves {len(rule.multipliers)} multipliers, but the problem has {count}")
    multipliers, values, policies = np.empty((iterations + 1, count)), np.empty((iterations, 1 + count)), []
    multipliers[0] = rule.multipliers
    for k in range(iterations):
        response = oracle(multipliers[k].copy())
        if np.shape(response.values) != (1 + count,):
            raise InputError(f"the oracle must give the values of {problem.signals}, not {response.values}")
        values[k] = response.values
        policies.append(response.policy)
        seen = values[k] if response.estimates is None else response.estimates
        multipliers[k + 1] = rule.update(problem.violations(seen[1:]))
    return Iterates(problem, multipliers, values, policies)


def require_iterations(iterations: int) -> None:
    if not isinstance(iterations, Integral) or iterations < 1:
        raise InputError(f"iterations must be a positive whole number, not {iterations!r}")


class Approximate:
    """An oracle that is off by up to ρ: of all answers so far it gives the worst within ρ of the best."""

    def __init__(self, oracle: Oracle, problem: Problem, error: float) -> None:
        if not error >= 0:
            raise InputError(f"an oracle's error must be at least 0, not {error}")
        self.oracle, self.problem, self.error = oracle, problem, error
        self.answers: dict[bytes, Response] = {}

    def __call__(self, multipliers: np.ndarray) -> Response:
        latest = self.oracle(multipliers)
        self.answers.setdefault(latest.values.tobytes(), latest)
        answers = list(self.answers.values())
        values = np.array([answer.values for answer in answers])
        scores = self.problem.sense * lagrangian(self.problem, values, multipliers)
        return answers[np.argmin(np.where(scores >= scores.max() - self.error, scores, np.inf))]
