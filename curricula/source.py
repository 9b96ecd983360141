"""The source distribution ϱ₊: a Gaussian mixture around the success buffer (eqs. 5 and 6 of SCG)."""

import numpy as np
from scipy.spatial.distance import cdist

from crl.core.contexts import Box
from curricula.common import normalise

REDRAWS = 10


def mixture_weights(primary: np.ndarray, secondary: np.ndarray, share: float) -> np.ndarray:
    """a·w₁ + (1 − a)·w₂ on the better half H of the entries by primary merit, and 0 elsewhere. All are (n,).

    w₁ ∝ the primary merit's lead over the entry just below H; w₂ ∝ the secondary's lead over the worst in H.
    """
    order, middle = np.argsort(primary, kind="stable"), len(primary) // 2
    better, below = order[middle:], order[max(middle - 1, 0)]
    first = normalise(primary[better] - primary[below])
    second = normalise(secondary[better] - secondary[better].min())
    weights = np.zeros(len(primary))
    weights[better] = share * first + (1 - share) * second
    return weights


def even_weights(points: np.ndarray) -> np.ndarray:
    """w_i ∝ 1 / Σ_j exp(−‖x_i − x_j‖²/2): a crowd weighs as much as a lone point. (n, d) → (n,)."""
    return normalise(1 / np.exp(-0.5 * cdist(points, points, "sqeuclidean").clip(max=100)).sum(axis=1))


def annealed(start: float, end: float, update: int, duration: int) -> float:
    """Linear from start to end over `duration` updates, counted from 0, and then constant."""
    return start + (end - start) * min(update / duration, 1)


def spreads(shortfalls: np.ndarray, worst: float) -> np.ndarray:
    """s_i = [shortfall_i]₊ / the worst shortfall ever seen, in [0, 1]; 0 if nothing ever fell short."""
    return np.maximum(shortfalls, 0) / worst if worst > 0 else np.zeros(len(shortfalls))


def scatter(centres: np.ndarray, deviations: np.ndarray, bounds: Box, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise around centres (N, d). Points outside the box get 10 redraws, then are clipped."""
    return bounds.draw_inside(lambda rows: rng.normal(centres[rows], deviations[rows]), len(centres), REDRAWS)
