"""The flow equations of `tabular.methods.lp` as one matrix, for the solvers that are called directly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from crl.core.criteria import Discounted, Horizon, Total
from tabular.program import Program, Proposal


@dataclass(frozen=True)
class Flows:
    """Maximise payoffs[0]·x over x ≥ 0, with x·matrix = source and payoffs[1:]·x ≤ limits."""

    matrix: sparse.csr_array  # (variables, equations)
    source: np.ndarray  # (equations,)
    payoffs: np.ndarray  # (1 + m, variables)
    # From x and the equations' duals to the parts of a proposal:
    name: Callable[[np.ndarray, np.ndarray], dict[str, Any]] = lambda x, v: {"uses": x, "potentials": v}

    def proposal(self, x: np.ndarray, duals: np.ndarray, multipliers: np.ndarray) -> Proposal:
        return Proposal(multipliers=multipliers, **self.name(x, duals))


def flows(program: Program) -> Flows:
    match program.criterion:
        case Discounted(discount):
            return _discounted(program, discount)
        case Horizon(steps):
            return _horizon(program, steps)
        case Total():
            return _total(program)
        case _:
            return _unichain(program) if program.communicating else _multichain(program)


def net_outflow(program: Program, discount: float = 1) -> sparse.csr_array:
    """(N, S): E − γ P."""
    return program.dynamics.leaving - discount * program.dynamics.transitions


def _discounted(program: Program, discount: float) -> Flows:
    matrix, start = net_outflow(program, discount), program.dynamics.initial
    return Flows(matrix, start, program.payoffs)


def _horizon(program: Program, steps: int) -> Flows:
    dynamics = program.dynamics
    now, following = sparse.eye_array(steps), sparse.eye_array(steps, k=1)
    matrix = sparse.kron(now, dynamics.leaving, "csr") - sparse.kron(following, dynamics.transitions, "csr")
    source = _padded(dynamics.initial, steps * dynamics.state_count)
    return Flows(matrix, source, np.tile(program.payoffs, steps), lambda x, v: {"uses": x.reshape(steps, -1)})


def _total(program: Program) -> Flows:
    dynamics, count = program.dynamics, program.dynamics.choice_count
    matrix, idlers = net_outflow(program), np.flatnonzero(dynamics.max_by_state(program.idle))
    if len(idlers):
        matrix = sparse.vstack([matrix, dynamics.leaving[dynamics.starts[idlers]]], format="csr")

    def name(x: np.ndarray, v: np.ndarray) -> dict[str, Any]:
        return {"uses": x[:count], "resting": _placed(x[count:], idlers, len(v)), "potentials": v}

    return Flows(matrix, dynamics.initial, _padded(program.payoffs, matrix.shape[0]), name)


def _unichain(program: Program) -> Flows:
    """Only recurrent choices get a variable. Σ x = 1 replaces one equation, which the rest imply."""
    dynamics, choices = program.dynamics, np.flatnonzero(program.recurrent)
    states = np.unique(dynamics.owner[choices])[1:]
    whole = sparse.csr_array(np.ones((len(choices), 1)))
    matrix = sparse.hstack([whole, net_outflow(program)[choices][:, states]], format="csr")

    def name(x: np.ndarray, duals: np.ndarray) -> dict[str, Any]:
        bias = _placed(duals[1:], states, dynamics.state_count)
        return {"uses": _placed(x, choices, dynamics.choice_count), "potentials": bias}

    return Flows(matrix, _padded(np.ones(1), 1 + len(states)), program.payoffs[:, choices], name)


def _multichain(program: Program) -> Flows:
    dynamics, choices = program.dynamics, np.flatnonzero(program.recurrent)
    net, size, count = net_outflow(program), dynamics.state_count, len(choices)
    matrix = sparse.block_array([[dynamics.leaving[choices], net[choices]], [net, None]], format="csr")

    def name(x: np.ndarray, duals: np.ndarray) -> dict[str, Any]:
        uses = _placed(x[:count], choices, dynamics.choice_count)
        return {"uses": uses, "transient": x[count:], "gains": duals[:size], "potentials": duals[size:]}

    return Flows(
        matrix,
        _padded(dynamics.initial, 2 * size),
        _padded(program.payoffs[:, choices], matrix.shape[0]),
        name,
    )


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    return _placed(array, slice(array.shape[-1]), length)


def _placed(values: np.ndarray, places: np.ndarray | slice, length: int) -> np.ndarray:
    array = np.zeros((*values.shape[:-1], length))
    array[..., places] = values
    return array
