"""HiGHS's simplex method on the flow equations: the quickest way for small models."""

from collections.abc import Iterator

import numpy as np

from tabular.methods import highs
from tabular.methods.flows import Flows, flows
from tabular.program import Program, Proposal

# HiGHS's tolerances are absolute. Magnifying flows and rewards brings them down to rounding error.
MAGNIFY = 1024.0


def propose(program: Program, tolerance: float) -> Iterator[Proposal]:
    lp = flows(program)
    # Near a discount of 1, flows and values are large already.
    magnify = min(MAGNIFY, 1e5 * (1 - program.discount)) if program.discount < 1 else MAGNIFY
    if found := vertex(lp, program.limits, program.elastic, magnify):
        yield lp.proposal(*found)


def vertex(
    lp: Flows, limits: np.ndarray, elastic: bool = False, magnify: float = MAGNIFY
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """An optimal x, the duals of the flow equations, and those of the limits. None if there is no optimum."""
    solver, matrix, (count, equations) = highs.new_solver(), lp.matrix, lp.matrix.shape
    highs.add_empty_rows(solver, magnify * lp.source, magnify * lp.source)
    bounds = np.zeros(count), np.full(count, np.inf)
    solver.addCols(
        count, magnify * lp.payoffs[0], *bounds, matrix.nnz, matrix.indptr, matrix.indices, matrix.data
    )
    rows, charged = np.nonzero(lp.payoffs[1:])
    begins, lower = np.searchsorted(rows, np.arange(len(limits))), np.full(len(limits), -np.inf)
    solver.addRows(
        len(limits), lower, magnify * limits, len(rows), begins, charged, lp.payoffs[1 + rows, charged]
    )
    for row in range(len(limits) * elastic):
        solver.addCol(-magnify, 0, np.inf, 1, np.array([equations + row]), np.array([-1.0]))
    if (found := highs.optimum(solver)) is None:
        return None
    x, duals = found[0] / magnify, found[1] / magnify
    return x[:count], duals[:equations], duals[equations:]
