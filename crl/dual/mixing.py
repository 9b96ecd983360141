"""From iterates to a usable policy. Drawing one policy for each episode mixes their values linearly.

Averaging parameters or action probabilities does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crl.core.errors import InputError, RunError
from crl.core.problem import Problem
from crl.dual.descent import Iterates, Oracle, lagrangian

TOLERANCE = 1e-8  # relative to the size of each column
STEEPEST = 1e6  # in the same units: a limit that is still broken at this price counts as out of reach
MOST_CUTS = 1000


@dataclass(frozen=True, eq=False)
class Mixture:
    """Draw one policy at the start of each episode, and keep to it. It meets constraints in expectation."""

    problem: Problem
    policies: Sequence[Any] = field(repr=False)
    weights: np.ndarray  # (n,)
    values: np.ndarray  # (1 + m,)

    @property
    def violations(self) -> np.ndarray:
        """(m,)."""
        return self.problem.violations(self.values[1:])

    def draw(self, rng: np.random.Generator) -> Any:
        return self.policies[rng.choice(len(self.weights), p=self.weights)]


@dataclass(frozen=True, eq=False)
class Saddle:
    """The best mixture of some policies, and the multipliers at which none of them does better."""

    mixture: Mixture
    multipliers: np.ndarray  # (m,)
    feasible: bool


def uniform_mixture(iterates: Iterates) -> Mixture:
    """Every iterate is equally likely. After K steps of λ ← [λ + η·e]₊, no violation exceeds λ_K/(ηK)."""
    weights = np.full(len(iterates), 1 / len(iterates))
    return Mixture(iterates.problem, iterates.policies, weights, weights @ iterates.values)


def best_mixture(iterates: Iterates) -> Mixture:
    """The best weights that meet the constraints, by a small LP. At most 1 + m policies are left."""
    saddle = _saddle(iterates.problem, iterates.policies, iterates.values)
    if not saddle.feasible:
        misses = saddle.mixture.violations
        raise RunError(
            f"no mixture of these {len(iterates)} iterates meets the constraints: the nearest misses"
            f" {iterates.problem.names[misses.argmax()]!r} by {misses.max():.3g}"
        )
    return saddle.mixture


def cutting_planes(oracle: Oracle, problem: Problem, stiffness: float | None = None) -> Saddle:
    """Minimise the dual function without a step size, by asking the oracle at the best mixture's multipliers.

    The final mixture's objective is min_λ max_π L over the oracle's policies. With a `stiffness` α the limits
    give way by ξ at the cost α‖ξ‖²/2.
    """
    if stiffness is not None and not 0 < stiffness < np.inf:
        raise InputError(f"the stiffness must be a positive number, not {stiffness}")
    answers = [oracle(np.zeros(len(problem.constraints)))]
    for _ in range(MOST_CUTS):
        values = np.array([answer.values for answer in answers])
        saddle = _saddle(problem, [answer.policy for answer in answers], values, stiffness)
        answers.append(oracle(saddle.multipliers))
        known = problem.sense * lagrangian(problem, values, saddle.multipliers)
        found = problem.sense * lagrangian(problem, answers[-1].values, saddle.multipliers)
        if found <= known.max() + TOLERANCE * _sizes(problem, values) @ np.append(1, saddle.multipliers):
            return saddle
    raise RunError(f"the dual function has no clear minimum after {MOST_CUTS} answers of the oracle")


def _sizes(problem: Problem, values: np.ndarray) -> np.ndarray:
    """(1 + m,): a unit for each column, so that tolerances do not depend on the user's."""
    sizes = np.abs(np.vstack([values, np.append(0, problem.bounds)])).max(axis=0)
    return np.where(sizes > 0, sizes, 1)


def _saddle(
    problem: Problem, policies: Sequence[Any], values: np.ndarray, stiffness: float | None = None
) -> Saddle:
    """Maximise ±w·V₀ − cost(ξ) subject to w·e ≤ ξ. The cost is steep and linear, or else α‖ξ‖²/2."""
    import cvxpy as cp

    if not np.isfinite(values).all():
        raise RunError("policies whose values are not finite cannot be mixed")
    sizes = _sizes(problem, values)
    gains = problem.sense * values[:, 0] / sizes[0]
    if not problem.constraints:
        best = np.arange(len(gains)) == gains.argmax()
        return Saddle(_mixture(problem, policies, values, best), np.zeros(0), True)
    weights, excess = cp.Variable(len(values), nonneg=True), cp.Variable(len(sizes) - 1, nonneg=True)
    limits = (problem.violations(values[:, 1:]) / sizes[1:]).T @ weights <= excess
    if stiffness is None:
        cost, solver = STEEPEST * cp.sum(excess), cp.HIGHS
    else:
        cost, solver = stiffness / 2 / sizes[0] * cp.sum_squares(cp.multiply(sizes[1:], excess)), cp.CLARABEL
    program = cp.Problem(cp.Maximize(gains @ weights - cost), [limits, cp.sum(weights) == 1])
    program.solve(solver)
    if weights.value is None:
        raise RunError(f"the search for the best mixture ended as {program.status}")
    mixture = _mixture(problem, policies, values, np.asarray(weights.value))
    feasible = bool(np.all(mixture.violations <= 10 * TOLERANCE * sizes[1:]))
    return Saddle(mixture, np.maximum(limits.dual_value, 0) * sizes[0] / sizes[1:], feasible)


def _mixture(problem: Problem, policies: Sequence[Any], values: np.ndarray, weights: np.ndarray) -> Mixture:
    used = np.flatnonzero(weights > 0)
    shares = weights[used] / weights[used].sum()
    return Mixture(problem, [policies[k] for k in used.tolist()], shares, shares @ values[used])
