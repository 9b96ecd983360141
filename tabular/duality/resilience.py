"""Requirements that give way: the exact compromise between the objective and the cost of loosening them."""

from dataclasses import dataclass

import numpy as np

from crl.core.problem import Problem
from crl.dual.mixing import cutting_planes
from tabular.duality.oracle import ExactOracle
from tabular.duality.variants import tightened
from tabular.model import Model
from tabular.solution import Solution
from tabular.solver import solve


@dataclass(frozen=True, eq=False)
class Compromise:
    relaxation: dict[str, float]
    """ξ by constraint name: how far its limit gave way."""
    multipliers: dict[str, float]
    """λ = αξ: the price of a limit equals the marginal cost of loosening it further."""
    solution: Solution
    """Of the loosened problem."""


def resilient_optimum(model: Model, problem: Problem | None = None, *, stiffness: float) -> Compromise:
    """Maximise ±V₀ − α‖ξ‖²/2 over policies and over loosenings ξ ≥ 0 of the limits, feasible or not."""
    oracle = ExactOracle(model, problem)
    problem = oracle.problem
    relaxation = np.maximum(cutting_planes(oracle, problem, stiffness).mixture.violations, 0)
    return Compromise(
        dict(zip(problem.names, relaxation.tolist(), strict=True)),
        dict(zip(problem.names, (stiffness * relaxation).tolist(), strict=True)),
        solve(model, tightened(problem, -relaxation)),
    )
