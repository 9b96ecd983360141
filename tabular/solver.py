"""Try methods until one's answer earns a certificate."""

from dataclasses import replace

import numpy as np

from crl.core.criteria import Average, Total
from crl.core.errors import InputError, RunError, unknown
from crl.core.problem import Problem
from tabular import endless
from tabular.answers import Answer, verify
from tabular.certificate import measure, proves_infeasible
from tabular.evaluation import signal_values
from tabular.methods.choice import METHODS, proposals, ranking
from tabular.model import Model
from tabular.policies import Switching
from tabular.program import Program, formulate
from tabular.solution import Solution

HINTS: dict[type, str] = {
    Total: "; the best total may be approached but never attained",
    Average: "; the best policy may take too long to mix for floating point, so try a discount",
}


def solve(
    model: Model, problem: Problem | None = None, *, method: str = "auto", tolerance: float = 1e-8
) -> Solution:
    """The optimum of a problem, by default the model's own, and a policy that attains it from the start.

    Args:
        method: "simplex", "columns", "interior" or "lp" (cvxpy) to use only that one.
        tolerance: the largest relative gap between the policy's value and the dual bound. A constraint may
            be broken by a tenth of it.

    Raises:
        RunError: if no answer could be certified. An uncertified one is never returned.
    """
    problem = problem or model.problem
    if not isinstance(problem, Problem):
        raise InputError(f"expected a crl.Problem, not {problem!r}")
    if method not in ("auto", *METHODS):
        raise unknown("method", method, ("auto", *METHODS))
    if not 0 < tolerance < 1:
        raise InputError(f"the tolerance must lie between 0 and 1, not {tolerance}")
    program = formulate(model, problem)
    if isinstance(problem.criterion, Total):
        if endless.is_unbounded(program):
            return Solution("unbounded", problem, "simplex")
        program = endless.without_traps(program)
    methods = ranking(program) if method == "auto" else [method]
    return _first_certified(model, problem, program, methods, tolerance)


def _first_certified(
    model: Model, problem: Problem, program: Program, methods: list[str], tolerance: float
) -> Solution:
    is_feasible = not problem.constraints
    for method in methods:
        if answer := _answer(model, program, method, tolerance):
            # Memory may only be needed at this vertex. An interior optimum has the widest support of all.
            if isinstance(answer.policy, Switching) and method != "interior" and "interior" in methods:
                inner = _answer(model, program, "interior", tolerance)
                if inner and not isinstance(inner.policy, Switching):
                    return _optimal(model, problem, program, "interior", inner)
            return _optimal(model, problem, program, method, answer)
        if not is_feasible and (answer := _answer(model, relaxed := program.relaxed(), method, tolerance)):
            if proves_infeasible(relaxed, answer.uses[program.kept], answer.multipliers, answer.certificate):
                return _infeasible(model, problem, program, method, answer)
            is_feasible = answer.certificate.value == 0
    hint = HINTS.get(type(problem.criterion), "; if a limit leaves almost no slack, raise the tolerance")
    raise RunError(f"no answer could be certified to {tolerance:g} (tried {', '.join(methods)}){hint}")


def _answer(model: Model, program: Program, method: str, tolerance: float) -> Answer | None:
    proposed = False
    for proposal in proposals(method, program, tolerance):
        proposed = True
        if answer := verify(model, program, proposal, tolerance):
            return answer
    if proposed and isinstance(program.criterion, Average) and program.communicating:
        # The optimum may split into classes that no stationary policy reaches in the right shares.
        return _answer(model, replace(program, multichain=True), method, tolerance)
    return None


def _optimal(model: Model, problem: Problem, program: Program, method: str, answer: Answer) -> Solution:
    prices = answer.multipliers * np.abs(program.units[0] / program.units[1:])
    return replace(
        _with_policy(model, Solution("optimal", problem, method), answer),
        multipliers=dict(zip(problem.names, prices.tolist(), strict=True)),
        certificate=answer.certificate,
    )


def _infeasible(model: Model, problem: Problem, program: Program, method: str, answer: Answer) -> Solution:
    values, _ = measure(program, answer.uses[program.kept])
    excess = values[1:] - program.limits
    amounts = np.where(excess > 1e-12 * np.abs(program.limits), excess * np.abs(program.units[1:]), 0)
    return replace(
        _with_policy(model, Solution("infeasible", problem, method), answer),
        clash=tuple(
            name for name, weight in zip(problem.names, answer.multipliers, strict=True) if weight > 1e-9
        ),
        relaxation={name: x for name, x in zip(problem.names, amounts.tolist(), strict=True) if x > 0},
    )


def _with_policy(model: Model, solution: Solution, answer: Answer) -> Solution:
    values, occupation = signal_values(model, answer.uses), model.table(answer.uses)
    return replace(solution, policy=answer.policy, values=values, occupation=occupation)
