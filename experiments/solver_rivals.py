"""The other solvers, each set up as its users would. Setting up returns the call that is timed."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import crl
import tabular

Timed = Callable[[], float]  # gives the optimum


def occupation_lp(model: tabular.Model) -> tuple[np.ndarray, sparse.csr_array, np.ndarray, np.ndarray]:
    """The signals (1 + m, n), and the flow equations A x = b, and the limits. All limits are upper bounds."""
    problem, out, moves = model.problem, model.dynamics.leaving.T, model.dynamics.transitions.T
    signals, source = np.array([model.payoffs[name] for name in problem.signals]), model.initial
    match problem.criterion:
        case crl.Discounted(discount):
            flows = out - discount * moves
        case crl.Horizon(steps):
            flows = sparse.kron(sparse.eye_array(steps), out) - sparse.kron(
                sparse.eye_array(steps, k=-1), moves
            )
            signals, source = np.tile(signals, steps), np.pad(source, (0, (steps - 1) * len(source)))
        case _:
            flows, source = sparse.vstack([out - moves, np.ones((1, out.shape[1]))]), np.append(0 * source, 1)
    return signals, sparse.csr_array(flows), source, problem.bounds


def plain_cvxpy(model: tabular.Model, factorisation: str) -> Timed:
    """Its default solver, Clarabel, at its default precision of 1e-8. "auto" is its default factorisation."""
    (signals, flows, source, limits), sense = occupation_lp(model), model.problem.sense

    def run() -> float:
        x = cp.Variable(signals.shape[1], nonneg=True)
        lp = cp.Problem(cp.Maximize(sense * signals[0] @ x), [flows @ x == source, signals[1:] @ x <= limits])
        return sense * lp.solve(cp.CLARABEL, direct_solve_method=factorisation)

    return run


def highs(model: tabular.Model, method: str) -> Timed:
    (signals, flows, source, limits), sense = occupation_lp(model), model.problem.sense
    options = {"primal_feasibility_tolerance": 1e-8, "dual_feasibility_tolerance": 1e-8}
    return lambda: (
        -sense
        * linprog(-sense * signals[0], signals[1:], limits, flows, source, method=method, options=options).fun
    )


def storm(model: tabular.Model, precision: float) -> Timed:
    """A multi-objective query on totals, with the discount as a chance to stop. Loading is not timed."""
    import stormpy

    with TemporaryDirectory() as folder:
        (path := Path(folder, "model.drn")).write_text(drn(model))
        mdp = stormpy.build_model_from_drn(str(path))
    (goal, *costs), limits = model.problem.signals, model.problem.bounds
    negative = model.payoffs[goal].min() < 0  # Storm takes rewards of one sign, so `drn` writes their sizes
    parts = [f'R{{"{name}"}}<={limit:.17g} [C]' for name, limit in zip(costs, limits, strict=True)]
    query = stormpy.parse_property(
        f'multi(R{{"{goal}"}}{"min" if negative else "max"}=? [C], {", ".join(parts)})'
    )
    environment = stormpy.Environment()
    environment.modelchecker().multi().precision = stormpy.Rational(precision)
    return lambda: (
        (-1) ** negative
        * float(
            stormpy.model_checking(mdp, query, only_initial_states=True, environment=environment).get_value(0)
        )
    )


def drn(model: tabular.Model) -> str:
    """State 0 draws the start, and state 1 is where the discount stops the process."""
    dynamics, moves, names = model.dynamics, model.dynamics.transitions.copy(), model.problem.signals
    moves.sum_duplicates()
    discount, nothing = model.problem.criterion.discount, [0] * len(names)
    rewards = np.abs([model.payoffs[name] for name in names]).T.tolist()
    lines = [
        "@type: MDP",
        "@parameters",
        "",
        "@reward_models",
        " ".join(names),
        "@nr_states",
        str(len(model.states) + 2),
    ]
    lines += [
        "@nr_choices",
        str(dynamics.choice_count + 2),
        "@model",
        "state 0 init",
        f"\taction 0 {nothing}",
    ]
    lines += [f"\t\t{state + 2} : {model.initial[state]}" for state in np.flatnonzero(model.initial)]
    lines += ["state 1", f"\taction 0 {nothing}", "\t\t1 : 1"]
    for choice, state in enumerate(dynamics.owner.tolist()):
        position, row = choice - dynamics.starts[state], slice(*moves.indptr[choice : choice + 2])
        lines += [f"state {state + 2}"] * int(position == 0) + [
            f"\taction {position} {rewards[choice]}",
            f"\t\t1 : {1 - discount}",
        ]
        lines += [
            f"\t\t{to + 2} : {discount * p}"
            for to, p in zip(moves.indices[row].tolist(), moves.data[row].tolist(), strict=True)
        ]
    return "\n".join(lines) + "\n"
