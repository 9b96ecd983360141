"""The occupation-measure LPs, written in cvxpy as they are on paper.

x(s, a) ≥ 0 is the use of a choice. With E the matrix that sums over a state's actions, x E is the flow out
of each state, and x P the flow into it. Every criterion maximises r·x subject to C x ≤ limits and its own
flow equations. The duals of those equations are the potentials that certify the answer.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from crl.core.criteria import Average, Discounted, Horizon, Total
from tabular.methods.highs import pivot_limit
from tabular.program import Program, Proposal

# A formulation gives the uses that the signals weigh, the flow equations, and a reader of their solution.
Formulation = tuple[cp.Expression, list[cp.Constraint], Callable[[], dict[str, Any]]]

SOLVERS: dict[str, dict[str, Any]] = {
    "CLARABEL": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-11, "tol_feas": 1e-12},
    "HIGHS": {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
}


def discounted(program: Program, criterion: Discounted) -> Formulation:
    """x E = μ + γ x P."""
    E, P, mu = _matrices(program)
    x = cp.Variable(P.shape[0], nonneg=True)
    flow = x @ E == mu + criterion.discount * (x @ P)
    return x, [flow], lambda: {"uses": x.value, "potentials": flow.dual_value}


def horizon(program: Program, criterion: Horizon) -> Formulation:
    """x_0 E = μ and x_{t+1} E = x_t P, for t < T − 1."""
    E, P, mu = _matrices(program)
    x = cp.Variable((criterion.steps, P.shape[0]), nonneg=True)
    later = [x[1:] @ E == x[:-1] @ P] if criterion.steps > 1 else []
    return cp.sum(x, axis=0), [x[0] @ E == mu, *later], lambda: {"uses": x.value}


def total(program: Program, criterion: Total) -> Formulation:
    """x E + z = μ + x P, where z ≥ 0 is the mass that settles where it can idle for ever without a signal."""
    E, P, mu = _matrices(program)
    can_idle = program.dynamics.max_by_state(program.idle).astype(float)
    x, z = cp.Variable(P.shape[0], nonneg=True), cp.Variable(P.shape[1], nonneg=True)
    flow = x @ E + cp.multiply(can_idle, z) == mu + x @ P
    return x, [flow], lambda: {"uses": x.value, "resting": can_idle * z.value, "potentials": flow.dual_value}


def unichain(program: Program, criterion: Average) -> Formulation:
    """x E = x P and Σ x = 1."""
    E, P, _ = _matrices(program)
    x = cp.Variable(P.shape[0], nonneg=True)
    flow, whole = x @ E == x @ P, cp.sum(x) == 1
    return x, [flow, whole], lambda: {"uses": x.value, "potentials": flow.dual_value}


def multichain(program: Program, criterion: Average) -> Formulation:
    """x E = x P and x E + y E = μ + y P, where y ≥ 0 carries the start to where x stays."""
    E, P, mu = _matrices(program)
    x, y = cp.Variable(P.shape[0], nonneg=True), cp.Variable(P.shape[0], nonneg=True)
    flow, arrival = x @ E == x @ P, x @ E + y @ E == mu + y @ P
    return (
        x,
        [flow, arrival],
        lambda: {
            "uses": x.value,
            "transient": y.value,
            "potentials": flow.dual_value,
            "gains": arrival.dual_value,
        },
    )


def propose(program: Program, tolerance: float) -> Iterator[Proposal]:
    """Clarabel's optimum lies inside the optimal face, as a stationary policy needs. HiGHS's is sharper."""
    return filter(None, (_solved(program, solver) for solver in SOLVERS))


def _solved(program: Program, solver: str) -> Proposal | None:
    x, flow, read = _formulate(program)
    rows = np.vstack([program.costs, np.zeros_like(program.reward)])  # cvxpy needs at least one row
    excess = cp.Variable(len(rows), nonneg=True) if program.elastic else np.zeros(len(rows))
    limits = rows @ x <= np.append(program.limits, 1) + excess
    problem = cp.Problem(cp.Maximize(program.reward @ x - cp.sum(excess)), [limits, *flow])
    size = problem.size_metrics.num_scalar_variables + problem.size_metrics.num_scalar_eq_constr
    pivots = {"simplex_iteration_limit": pivot_limit(int(size))} if solver == "HIGHS" else {}
    try:
        with warnings.catch_warnings(action="ignore"):  # the certificate is the judge of accuracy
            problem.solve(solver, **SOLVERS[solver], **pivots)
    except (cp.SolverError, ValueError):
        return None
    return (
        None
        if limits.dual_value is None or x.value is None
        else Proposal(multipliers=limits.dual_value[:-1], **read())
    )


def _formulate(program: Program) -> Formulation:
    match program.criterion:
        case Discounted() as criterion:
            return discounted(program, criterion)
        case Horizon() as criterion:
            return horizon(program, criterion)
        case Total() as criterion:
            return total(program, criterion)
        case criterion:
            return (unichain if program.communicating else multichain)(program, criterion)


def _matrices(program: Program) -> tuple[Any, Any, np.ndarray]:
    return program.dynamics.leaving, program.dynamics.transitions, program.dynamics.initial
