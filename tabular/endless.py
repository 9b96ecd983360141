"""Under the total, a policy may never end. This module finds what that does to the problem."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from crl.core.errors import InputError, RunError
from tabular import graphs
from tabular.methods import simplex
from tabular.methods.flows import Flows, flows, net_outflow
from tabular.program import Program

POSITIVE = 1e-9  # in typical steps


def is_unbounded(program: Program) -> bool:
    """Whether a policy within the limits can reach cycles that pay, and that use up no limit.

    False also covers the case that no policy is within the limits.
    """
    cycling = _paying_cycles(program)
    if cycling is None:
        return False
    chain = program.dynamics.chain(cycling)
    classes = graphs.closed_classes(chain, np.diff(chain.indptr) == 0)
    entries = [
        _can_enter(program, classes == label, classes.max() == 0) for label in range(classes.max() + 1)
    ]
    if entries and all(entries):
        return True
    if None in entries:
        return False
    raise RunError("a cycle pays without end, but the limits seem to keep policies from it; try a discount")


def without_traps(program: Program) -> Program:
    """Drop the choices that risk a place where the signals never stop, as some total would diverge."""
    dynamics, safe = program.dynamics, np.ones(program.dynamics.choice_count, bool)
    while True:
        stops = dynamics.max_by_state(safe & (program.idle | (dynamics.ending > 0)))
        can_stop = graphs.reachable(dynamics.chain(safe.astype(float)).T.tocsr(), stops)
        if dynamics.initial[~can_stop].any():
            raise InputError(
                "no policy has finite totals, as signals go on for ever; use a discount or the average"
            )
        risky = safe & (dynamics.transitions @ ~can_stop > 0)
        if not risky.any():
            return program.restricted(safe & can_stop[dynamics.owner])
        safe &= ~risky


def _paying_cycles(program: Program) -> np.ndarray | None:
    """(N,): a flow d ≥ 0 with d E = d P, Σ d = 1, costs·d ≤ 0 and reward·d > 0, if there is one."""
    paying = (program.reward > 0) & (program.dynamics.ending == 0)
    if not paying.any() or not (paying & program.recurrent).any():
        return None
    choices = np.flatnonzero(program.recurrent)
    matrix = sparse.hstack([net_outflow(program)[choices], np.ones((len(choices), 1))], format="csr")
    source = np.append(np.zeros(program.dynamics.state_count), 1)
    found = simplex.vertex(Flows(matrix, source, program.payoffs[:, choices]), 0 * program.limits)
    if found is None or found[0] @ program.reward[choices] <= POSITIVE:
        return None
    return np.bincount(choices, found[0] * (found[0] > 1e-14), program.dynamics.choice_count)


def _can_enter(program: Program, inside: np.ndarray, may_stay: bool) -> bool | None:
    """Whether a flow within the limits enters these states. None if no flow is within the limits."""
    dynamics, lp = program.dynamics, flows(program)
    stays = dynamics.leaving[dynamics.starts[:-1][inside & may_stay]]
    matrix = sparse.vstack([lp.matrix, stays], format="csr")
    entering = (dynamics.transitions @ inside) * ~inside[dynamics.owner]
    payoffs = np.pad(
        np.vstack([entering, entering, program.costs]), ((0, 0), (0, matrix.shape[0] - len(entering)))
    )
    found = simplex.vertex(replace(lp, matrix=matrix, payoffs=payoffs), np.append(1e6, program.limits))
    if found is None:
        return None
    used = found[0][: len(entering)] > POSITIVE
    return bool(graphs.reachable(dynamics.chain(used.astype(float)), dynamics.initial > 0)[inside].any())
