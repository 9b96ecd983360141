"""Strong duality, measured: the optimum against the dual function, and against tightened limits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.dual.mixing import cutting_planes
from tabular.duality.oracle import ExactOracle, constraint_vectors, dual_function
from tabular.duality.variants import problem_for, tightened, with_payoffs
from tabular.model import Model
from tabular.solution import Solution
from tabular.solver import solve

PROBE = 0.2  # limits are moved by up to this share of their size


@dataclass(frozen=True)
class DualityCheck:
    """Every figure from `gap` on is 0 in theory. An infeasible problem has the worst possible value, ∓∞."""

    primal: float
    """P*, from the constrained solver."""
    dual: float
    """D* = d(λ*), from an unconstrained solve. As d ≥ P* everywhere, a gap of 0 proves it the minimum."""
    multipliers: dict[str, float]
    gap: float = 0.0
    """|P* − D*|."""
    concavity_defect: float = 0.0
    """How far the perturbation function fell below one of its chords."""
    price_defect: float = 0.0
    """How far it rose above its tangent, P* − λ*·ξ."""


def check_duality(
    model: Model, problem: Problem | None = None, *, chords: int = 8, seed: int = 0
) -> DualityCheck:
    """Compare P* with D*, and probe the perturbation function at the ends and middles of random chords."""
    problem = problem_for(model, problem)
    solution = solve(model, problem)
    if solution.value is None:
        return _without_optimum(model, solution)
    prices = np.array([solution.multipliers[name] for name in problem.names])
    dual = float(dual_function(model, problem, prices))
    sizes = np.maximum(np.abs(problem.bounds), [abs(solution.values[name]) for name in problem.signals[1:]])
    ends = np.random.default_rng(seed).uniform(-PROBE, PROBE, (2, chords, len(sizes))) * sizes
    points = np.stack([*ends, ends.mean(axis=0)])
    heights = problem.sense * (perturbation_function(model, problem, points) - solution.value)
    spanned = np.isfinite(heights[:2]).all(axis=0)
    return DualityCheck(
        solution.value,
        dual,
        solution.multipliers,
        abs(solution.value - dual),
        float(np.max(heights[:2, spanned].mean(axis=0) - heights[2, spanned], initial=0)),
        float(np.max(heights + points @ prices, initial=0)),
    )


def perturbation_function(model: Model, problem: Problem | None, tightenings: ArrayLike) -> np.ndarray:
    """P(ξ): the optimum once each limit is harder by ξ_i. Tightenings (..., m) give (...).

    It is concave, and −∞ where infeasible; when minimising, convex and +∞.
    """
    problem = problem_for(model, problem)
    points = constraint_vectors("the tightenings", tightenings, problem)
    values = np.empty(points.shape[:-1])
    for index in np.ndindex(values.shape):
        values[index] = extended_value(solve(model, tightened(problem, points[index])))
    return values


def extended_value(solution: Solution) -> float:
    """The optimum, or an infinity: the worst if the problem is infeasible, and the best if unbounded."""
    if solution.value is not None:
        return solution.value
    return solution.problem.sense * (np.inf if solution.status == "unbounded" else -np.inf)


def require_optimum(solution: Solution) -> float:
    if solution.value is None:
        raise InputError(f"the problem is {solution.status}, so it has no optimum to compare with")
    return solution.value


def _without_optimum(model: Model, solution: Solution) -> DualityCheck:
    """An unbounded P* drags D* with it. An infeasible problem's d must be seen to fall without end."""
    primal, problem = extended_value(solution), solution.problem
    if solution.status == "infeasible":
        # Far out, d falls at a slope that the objective has no part in.
        zero = "+".join(model.signals) + "·0"
        aimless = with_payoffs(model, model.payoffs | {zero: np.zeros(model.dynamics.choice_count)})
        limits = Problem(problem.criterion, problem.constraints, maximize=zero)
        if cutting_planes(ExactOracle(aimless, limits), limits).feasible:
            return DualityCheck(primal, np.nan, {}, np.inf)
    return DualityCheck(primal, primal, {})
