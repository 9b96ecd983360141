"""How often a Markov chain visits its states. Rows may sum to less than 1: the rest ends the process."""

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from tabular.graphs import closed_classes, reachable

DENSE_STATES = 200
RESIDUAL = 1e-15  # of the flow equations, relative to the visits: a few roundings


def visits(chain: sparse.csr_array, start: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray:
    """The d, (n,), with d = start + d·chain, for a chain (n, n) that ends with probability 1.

    A guess is returned only if it satisfies these equations to rounding error.
    """
    if len(start) <= DENSE_STATES:
        return np.linalg.solve(np.eye(len(start)) - chain.toarray().T, start)
    if guess is not None and _is_exact(start + guess @ chain - guess, guess):
        return guess
    system = (sparse.eye_array(len(start), format="csr") - chain).T
    solution = None if _is_banded(chain) else _iterate(system, start)
    return linalg.splu(system).solve(start) if solution is None else solution


def _is_exact(residual: np.ndarray, solution: np.ndarray) -> bool:
    return bool(np.abs(residual).sum() <= RESIDUAL * (100 + np.abs(solution).sum()))


def _is_banded(chain: sparse.csr_array) -> bool:
    """Whether nearly all moves stay close in the numbering, as on a line or a grid. Factors are then cheap."""
    size = chain.shape[0]
    jumps = np.abs(np.repeat(np.arange(size), np.diff(chain.indptr)) - chain.indices)
    return np.count_nonzero(jumps > 2 * size**0.5) <= size**0.5


def _iterate(system: sparse.csc_array, start: np.ndarray) -> np.ndarray | None:
    """Krylov steps, which suit the well-mixed chains whose factors fill in. None if they stall."""
    solution, residual = np.zeros(len(start)), start
    while not _is_exact(residual, solution):
        size = np.linalg.norm(residual)
        solution += size * linalg.gmres(system, residual / size, rtol=1e-9, restart=30, maxiter=2)[0]
        residual = start - system @ solution
        if not (np.linalg.norm(residual) < size / 2 or _is_exact(residual, solution)):
            return None
    return solution


def long_run(chain: sparse.csr_array, leaks: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The expected visits to each state, infinite for recurrent ones, and its long-run share of the time.

    `leaks` marks the states in which the process may end. All arrays are (n,).
    """
    labels = closed_classes(chain, leaks)
    reached = reachable(chain, start > 0)
    passing, staying = reached & (labels < 0), reached & (labels >= 0)
    counts, shares = np.zeros(len(start)), np.zeros(len(start))
    if passing.any():
        counts[passing] = visits(_within(chain, passing), start[passing])
    if staying.any():
        _, classes = np.unique(labels[staying], return_inverse=True)
        mass = np.bincount(classes, (start + counts @ chain)[staying])
        if not leaks[passing].any():
            mass /= mass.sum()
        shares[staying] = mass[classes] * stationary(_within(chain, staying), classes)
        counts[staying] = np.inf
    return counts, shares


def stationary(chain: sparse.csr_array, classes: np.ndarray) -> np.ndarray:
    """(n,): the stationary law of each recurrent class, as the visits between two returns to one anchor."""
    # A rarely seen anchor would make the system singular in floating point, so look for a busy one first.
    busy = visits(chain * (1 - 1e-9), np.ones(len(classes)))
    order = np.lexsort((-busy, classes))
    anchors = np.zeros(len(classes))
    anchors[order[np.unique(classes[order], return_index=True)[1]]] = 1
    cut = sparse.csr_array(
        (chain.data * (1 - anchors[chain.indices]), chain.indices, chain.indptr), chain.shape
    )
    between = visits(cut, anchors)
    return between / np.bincount(classes, between)[classes]


def _within(chain: sparse.csr_array, states: np.ndarray) -> sparse.csr_array:
    return chain if states.all() else chain[states][:, states]
