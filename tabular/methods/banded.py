"""The normal equations of an interior-point step, by a banded Cholesky factor with a dense border.

With A = [flows, border] of shape (variables, equations) and a diagonal D, a step solves Aᵀ D A y = b. Two
flow equations are coupled only if one choice touches both states, so a good numbering leaves a narrow band.
The constraints, and the few states that very many choices lead to, form the border.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack
from scipy.sparse import csgraph

Solve = Callable[[np.ndarray], np.ndarray]


class NormalEquations:
    """The equations are renumbered: `order` lists the flow equations, and the constraints follow them."""

    def __init__(self, flows: sparse.csr_array, costs: np.ndarray) -> None:
        touches = np.bincount(flows.indices, minlength=flows.shape[1])
        is_hub = touches > max(8 * np.median(touches), 8 * len(flows.indptr) ** 0.5)
        plain, hubs = np.flatnonzero(~is_hub), np.flatnonzero(is_hub)
        renumbering, self.width = _narrowest(abs(flows[:, plain]))
        self.order = np.concatenate([plain[renumbering], hubs])
        self.inner = flows[:, plain[renumbering]]
        self.size = len(plain)
        border = np.vstack([flows[:, hubs].T.toarray(), costs])  # (k, variables)
        self.border = sparse.csr_array(border) if np.count_nonzero(border) < 0.05 * border.size else border
        self._inner_transposed, self._border_transposed = self.inner.T.tocsr(), self.border.T.copy()

    def product(self, x: np.ndarray) -> np.ndarray:
        """x A."""
        return np.concatenate([self._inner_transposed @ x, self.border @ x])

    def adjoint(self, y: np.ndarray) -> np.ndarray:
        """A y."""
        return self.inner @ y[: self.size] + self._border_transposed @ y[self.size :]

    def factor(self, weights: np.ndarray, extra: np.ndarray) -> Solve:
        """A solver for Aᵀ diag(weights) A, with `extra`, (m,), added to the constraints' diagonal."""
        scaled = self._inner_transposed.copy()
        scaled.data *= weights[scaled.indices]
        factor = _cholesky(self._band(scaled @ self.inner))
        if not self.border.shape[0]:
            return lambda b: _triangular(factor, _triangular(factor, b, "N"), "T")
        coupling = _forward_by_blocks(factor, _dense(scaled @ self._border_transposed))
        corner = _dense((self.border * weights) @ self._border_transposed)
        diagonal = 1e-15 * corner.diagonal() + np.concatenate([np.zeros(len(corner) - len(extra)), extra])
        schur = lapack.dgetrf(corner - coupling.T @ coupling + np.diag(diagonal))[:2]

        def solve(b: np.ndarray) -> np.ndarray:
            head = _triangular(factor, b[: self.size], "N")
            tail = lapack.dgetrs(*schur, b[self.size :] - head @ coupling)[0]
            return np.concatenate([_triangular(factor, head - coupling @ tail, "T"), tail])

        return solve

    def _band(self, matrix: sparse.csr_array) -> np.ndarray:
        """LAPACK's lower band storage. Entries left of the diagonal are sent to a spare cell."""
        rows = np.repeat(np.arange(self.size), np.diff(matrix.indptr))
        band = np.zeros((self.width + 1) * self.size + 1)
        band[np.where(matrix.indices >= rows, rows * self.width + matrix.indices, -1)] = matrix.data
        return band[:-1].reshape(self.size, -1).T


def _narrowest(pattern: sparse.csr_array) -> tuple[np.ndarray, int]:
    """The better of the given numbering and reverse Cuthill-McKee, and its half bandwidth."""
    if not pattern.shape[1]:
        return np.zeros(0, int), 0
    coupled = (pattern.T @ pattern).tocsr()
    rows, columns = coupled.tocoo().coords
    orders = np.arange(pattern.shape[1]), csgraph.reverse_cuthill_mckee(coupled, symmetric_mode=True)
    widths = [int(np.max(rank[rows] - rank[columns], initial=0)) for rank in map(np.argsort, orders)]
    return orders[np.argmin(widths)], min(widths)


def _cholesky(band: np.ndarray) -> np.ndarray:
    """The matrix is nearly singular close to the optimum, so its diagonal is raised as little as will do."""
    diagonal = band[0] + (band[0] == 0)
    for lift in (0, 1e-14, 1e-12, 1e-9):
        band[0] = diagonal * (1 + lift)
        factor, failed = lapack.dpbtrf(band, lower=1)
        if not failed:
            return factor
    raise np.linalg.LinAlgError("the normal equations are not positive definite")


def _triangular(factor: np.ndarray, b: np.ndarray, transpose: str) -> np.ndarray:
    return lapack.dtbtrs(factor, b, uplo="L", trans=transpose)[0]


def _forward_by_blocks(factor: np.ndarray, b: np.ndarray) -> np.ndarray:
    """L⁻¹ b for many columns. LAPACK takes them one by one; blocks as wide as the band are far quicker."""
    width, size = factor.shape[0] - 1, factor.shape[1]
    if width < 10 or width * b.shape[1] < 500:
        return _triangular(factor, b, "N")
    # Band storage is the full matrix with a shorter stride. Only what lies in the band is used.
    lower = np.lib.stride_tricks.as_strided(factor, (size, size), (8, 8 * width), writeable=False)
    for first in range(0, size, width):
        here, before = slice(first, first + width), slice(first - width, first)
        if first:
            b[here] -= np.triu(lower[here, before]) @ b[before]
        b[here] = blas.dtrsm(1, lower[here, here], b[here].T, side=1, lower=1, trans_a=1).T
    return b


def _dense(matrix: np.ndarray | sparse.sparray) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
