"""Gaussians on k axes, each held as the lower-triangular matrix W that whitens it: W·(1, x) = (1, z).

W is (1 + k, 1 + k), and z is standard normal. A step is another such matrix A, which leads from W to A·W.
Each function of a step returns its value and its gradient.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import softmax

Smooth = Callable[[np.ndarray], tuple[float, np.ndarray]]
ITERATIONS, TOLERANCE = 30, 1e-4


def whitener(mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """W of the Gaussian with these moments, (k,) and (k, k)."""
    colouring = np.eye(1 + len(mean))
    colouring[1:] = np.column_stack([mean, np.linalg.cholesky(covariance)])
    return np.tril(np.linalg.inv(colouring))


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The affine map of such a matrix, on points (n, k)."""
    return points @ matrix[1:, 1:].T + matrix[1:, 0]


def divergence(ratio: np.ndarray) -> tuple[float, np.ndarray]:
    """KL(p‖q) = ½(‖M‖² − 1 − k) − Σ log M_ii, where M = W_q·W_p⁻¹. Of a step, it is KL(old‖new)."""
    diagonal = np.diag(ratio)
    return ((ratio**2).sum() - len(ratio)) / 2 - np.log(diagonal).sum(), ratio - np.diag(1 / diagonal)


def divergence_after(step: np.ndarray, ratio: np.ndarray) -> tuple[float, np.ndarray]:
    """KL(new‖q), where M = W_q·W_old⁻¹ is the ratio before the step, and M·A⁻¹ after it."""
    inverse = np.linalg.inv(step)
    after = ratio @ inverse
    return divergence(after)[0], (np.eye(len(step)) - after.T @ after) @ inverse.T


def reweighted_mean(step: np.ndarray, whitened: np.ndarray, outcomes: np.ndarray) -> tuple[float, np.ndarray]:
    """Σ w_i·r_i, with w_i ∝ new(x_i) / old(x_i) summing to 1. The old z are (n, k), and the r are (n,)."""
    old = np.column_stack([np.ones(len(whitened)), whitened])
    new = old @ step.T
    weights = softmax((old**2 - new**2).sum(axis=1) / 2)
    mean = weights @ outcomes
    return mean, (new.T * weights * (mean - outcomes)) @ old


def best_step(loss: Smooth, margins: Sequence[Smooth], bound: float, largest: np.ndarray) -> np.ndarray:
    """The A of least loss with KL(old‖new) ≤ bound, a diagonal of at most `largest`, and margins ≥ 0.

    The solver may miss the margins, so the caller must check them. The other two limits always hold.
    """
    identity = np.eye(len(largest))
    free = np.tri(len(largest), dtype=bool)
    free[0] = False

    def as_step(entries: np.ndarray) -> np.ndarray:
        step = identity.copy()
        step[free] = entries
        return step

    def on_entries(function: Smooth) -> dict[str, Callable]:
        return {"fun": lambda x: function(as_step(x))[0], "jac": lambda x: function(as_step(x))[1][free]}

    # KL ≤ bound implies these limits; they keep the solver's trial points where all is finite.
    reach = 1 + np.sqrt(2 * bound)
    low = np.where(identity, np.exp(-0.5 - bound), -reach)
    high = np.where(identity, np.clip(largest, 1, reach), reach)
    found = minimize(
        **on_entries(loss),
        x0=identity[free],
        method="SLSQP",
        bounds=Bounds(low[free], high[free]),
        constraints=[{"type": "ineq", **on_entries(m)} for m in (affine(divergence, -1, bound), *margins)],
        options={"maxiter": ITERATIONS, "ftol": TOLERANCE},
    )
    step = as_step(found.x)
    # KL is convex and 0 at the identity, so shortening a step shrinks it at least in proportion.
    return identity + (step - identity) * bound / max(divergence(step)[0], bound)


def affine(function: Smooth, scale: float, shift: float = 0.0) -> Smooth:
    """scale·f + shift."""

    def scaled(step: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = function(step)
        return scale * value + shift, scale * gradient

    return scaled
