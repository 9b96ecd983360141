"""The steps of the trust-region learners, in coordinates where the Fisher metric is the identity.

g (k,) is the objective's gradient, B (m, k) the costs' gradients, and e (m,) the violations, so that a step Δ
is predicted to be feasible where e + BΔ ≤ 0. The trust region is ‖Δ‖ ≤ r, with r = √(2δ).
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq, nnls

RIDGE = 1e-10
FARTHEST = 1e3  # radii


def natural_step(gradient: np.ndarray, radius: float) -> np.ndarray:
    """TRPO: r·g/‖g‖, or 0 where there is no gradient (Schulman et al., 2015)."""
    return radius * gradient / (np.linalg.norm(gradient) or 1)


def project(point: np.ndarray, costs: np.ndarray, violations: np.ndarray) -> np.ndarray:
    """argmin ‖Δ − p‖² subject to e + BΔ ≤ 0.

    It is p − Bᵀν, where ν ≥ 0 solves the dual QP, min ½νᵀBBᵀν − νᵀ(e + Bp). Constraints that contradict each
    other are met in the least-squares sense, and one that no step can affect is left out.
    """
    lengths = np.linalg.norm(costs, axis=1)
    if not (live := lengths > 0).any():
        return point
    normals, distances = costs[live] / lengths[live, None], violations[live] / lengths[live]
    factor = np.linalg.cholesky(normals @ normals.T + RIDGE * np.eye(len(normals)))
    prices, _ = nnls(factor.T, solve_triangular(factor, distances + normals @ point, lower=True))
    return point - prices @ normals


def cpo_step(gradient: np.ndarray, costs: np.ndarray, violations: np.ndarray, radius: float) -> np.ndarray:
    """CPO: argmax gᵀΔ subject to e + BΔ ≤ 0 and ‖Δ‖ ≤ r (Achiam et al., 2017).

    By the KKT conditions it is the projection of t·g, for the t at which that reaches the radius. If the
    trust region holds no feasible point, the step heads for the nearest one.
    """

    def step(reach: float) -> np.ndarray:
        return project(natural_step(gradient, reach * radius), costs, violations)

    def overshoot(reach: float) -> float:
        return float(np.linalg.norm(step(reach))) - radius

    if overshoot(0) >= 0:
        return natural_step(step(0), radius)
    return step(FARTHEST if overshoot(FARTHEST) <= 0 else brentq(overshoot, 0, FARTHEST))


def pcpo_step(gradient: np.ndarray, costs: np.ndarray, violations: np.ndarray, radius: float) -> np.ndarray:
    """PCPO: the TRPO step, projected onto e + BΔ ≤ 0 (Yang et al., 2020), and shortened to the radius."""
    step = project(natural_step(gradient, radius), costs, violations)
    return natural_step(step, min(radius, float(np.linalg.norm(step))))
