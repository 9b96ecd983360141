"""Exact optimal transport between point sets, and the constrained Wasserstein step."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from crl.core.errors import RunError

BISECTIONS = 6
Feasible = Callable[[np.ndarray], np.ndarray]


def assign(costs: np.ndarray) -> np.ndarray:
    """The distinct column for each row, (n,), at least total cost. Costs are (n, k), with k ≥ n."""
    import ot  # it loads torch

    rows, columns = costs.shape
    # A spare row takes the columns that are left over, for nothing. Whole masses make the plan whole.
    padded, supply = np.vstack([costs, np.zeros(columns)]), np.append(np.ones(rows), columns - rows)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        plan, log = ot.emd(supply, np.ones(columns), padded, numItermax=10**9, log=True, center_dual=False)
    chosen = plan[:rows].argmax(axis=1)
    if log["warning"] or not np.allclose(plan[np.arange(rows), chosen], 1):
        raise RunError(f"optimal transport failed: {log['warning'] or 'the plan is no assignment'}")
    return chosen


def transport(points: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """The image of each point under the map that attains W₂. All are (N, d)."""
    # Shifting either set leaves the optimal map as it is, and the solver is faster on centred ones.
    return onto[assign(cdist(points - points.mean(axis=0), onto - onto.mean(axis=0), "sqeuclidean"))]


def share_budget(squares: np.ndarray, caps: np.ndarray, budget: float) -> np.ndarray:
    """argmin Σ (1 − t_i)²·s_i subject to Σ t_i²·s_i ≤ budget and 0 ≤ t_i ≤ cap_i ≤ 1. All are (N,).

    By the KKT conditions t_i = min(cap_i, τ). With the k lowest caps binding, the budget allows
    τ_k² = (budget − Σ_{i≤k} cap_i²·s_i) / Σ_{i>k} s_i; each τ_k is feasible, and τ is the largest.
    """
    order = np.argsort(caps)
    capped = (caps**2 * squares)[order]
    spent, free = np.cumsum(capped) - capped, np.cumsum(squares[order][::-1])[::-1]
    levels = np.divide(budget - spent, free, out=np.zeros(len(caps)), where=free > 0)
    return np.minimum(caps, np.sqrt(levels.max()))


def constrained_step(points: np.ndarray, targets: np.ndarray, feasible: Feasible, bound: float) -> np.ndarray:
    """Move points (N, d) towards their optimal-transport images among the targets (eq. 4 of SCG).

    Point y_i goes to y_i + t_i·d_i, with t as near 1 as it can be while (1/2N)·Σ t_i²‖d_i‖² ≤ bound and
    every point that moves ends feasible. A point that starts infeasible stays. One that would end
    infeasible is capped at the boundary on its way, and the budget that it leaves goes to the others.
    """
    shifts = transport(points, targets) - points
    squares, caps = (shifts**2).sum(axis=1), feasible(points).astype(float)
    uncapped = caps > 0
    while True:
        shares = share_budget(squares, caps, 2 * len(points) * bound)
        rows = np.flatnonzero(uncapped)
        rows = rows[~feasible(points[rows] + shares[rows, None] * shifts[rows])]
        if not len(rows):
            return points + shares[:, None] * shifts
        caps[rows], uncapped[rows] = _boundary(points[rows], shifts[rows], shares[rows], feasible), False


def _boundary(points: np.ndarray, shifts: np.ndarray, beyond: np.ndarray, feasible: Feasible) -> np.ndarray:
    """Bisect between t = 0, which is feasible, and t = beyond, which is not. Returns the feasible end."""
    within = np.zeros(len(points))
    for _ in range(BISECTIONS):
        middle = (within + beyond) / 2
        holds = feasible(points + middle[:, None] * shifts)
        within, beyond = np.where(holds, middle, within), np.where(holds, beyond, middle)
    return within
