"""The exact answer to fixed multipliers, and the dual function that it gives."""

import numpy as np
from numpy.typing import ArrayLike

from crl.core.criteria import Total
from crl.core.errors import InputError, RunError
from crl.core.problem import Problem
from crl.dual.descent import Response
from tabular import arrays
from tabular.duality.variants import gains, problem_for, with_payoffs
from tabular.model import Model
from tabular.solution import Solution
from tabular.solver import solve


class ExactOracle:
    """Solves the unconstrained problem whose reward is r_λ, under any criterion."""

    def __init__(self, model: Model, problem: Problem | None = None) -> None:
        self.model, self.problem = model, problem_for(model, problem)
        self.gains = gains(model, self.problem)
        # Columns go by number, so that no name of the user's can clash with "reward".
        self.columns = {str(k): model.payoffs[signal] for k, signal in enumerate(self.problem.signals)}

    def __call__(self, multipliers: np.ndarray) -> Response:
        solution = self.solve(multipliers)
        if solution.status != "optimal":
            raise RunError(f"the Lagrangian is {solution.status} at the multipliers {multipliers}")
        return Response(solution.policy, np.array([solution.values[column] for column in self.columns]))

    def solve(self, multipliers: np.ndarray) -> Solution:
        reward, criterion = np.append(1, multipliers) @ self.gains, self.problem.criterion
        if isinstance(criterion, Total):
            # Where signals merely cancel, a policy may not idle for ever: its own totals would be infinite.
            reward[(reward == 0) & self.gains.any(axis=0)] = -1e-13 * (np.abs(reward).max() or 1)
        return solve(with_payoffs(self.model, self.columns | {"reward": reward}), Problem(criterion))


def dual_function(model: Model, problem: Problem | None, multipliers: ArrayLike) -> np.ndarray:
    """d(λ) = max_π L(π, λ), or the minimum when minimising. Multipliers (..., m) give (...).

    No feasible policy does better than d(λ), whichever λ ≥ 0 is taken.
    """
    oracle = ExactOracle(model, problem)
    problem, points = oracle.problem, constraint_vectors("the multipliers", multipliers, oracle.problem)
    if (points < 0).any():
        raise InputError("the multipliers must be at least 0")
    best = np.empty(points.shape[:-1])
    for index in np.ndindex(best.shape):
        value = oracle.solve(points[index]).value
        best[index] = np.inf if value is None else value
    return problem.sense * (best + points @ (problem.signs * problem.bounds))


def constraint_vectors(what: str, given: ArrayLike, problem: Problem) -> np.ndarray:
    """(..., m), refusing anything else."""
    points = arrays.numbers(what, given)
    if points.shape[-1:] != (len(problem.names),) or not np.isfinite(points).all():
        raise InputError(f"{what} must be finite, with a last axis over {problem.names}; got {points.shape}")
    return points
