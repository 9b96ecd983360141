"""Pick methods, and return the first answer that earns a certificate."""

from dataclasses import replace

import numpy as np

from crl.core.errors import InputError, RunError
from crl.core.problem import Problem
from tabular.certificate import certify, dual_bound
from tabular.evaluation import choice_occupation, signal_values
from tabular.methods import lp
from tabular.model import Model
from tabular.program import formulate
from tabular.recovery import markov_policies, switching_policies
from tabular.solution import Solution


def solve(model: Model, problem: Problem | None = None, *, tolerance: float = 1e-8) -> Solution:
    """The optimum of a problem on a finite model, with its certificate."""
    problem = problem or model.problem
    if problem is None:
        raise InputError("this model has no default problem; give a crl.Problem")
    base = formulate(model, problem)
    for program in (base, base.relaxed()):
        for recover in (markov_policies, switching_policies):
            for solver in ("HIGHS", "CLARABEL"):
                if (proposal := lp.propose(program, solver)) is None:
                    continue
                proposal = replace(proposal, multipliers=np.maximum(proposal.multipliers, 0))
                bound = dual_bound(program, proposal)
                for policy in recover(model, program, proposal):
                    uses = choice_occupation(model, policy, program.criterion)
                    certificate = certify(program, uses[program.kept], bound)
                    if not certificate.holds(tolerance):
                        continue
                    values = signal_values(model, uses)
                    if not program.elastic:
                        prices = proposal.multipliers * np.abs(program.units[0] / program.units[1:])
                        named = dict(zip(problem.names, prices.tolist(), strict=True))
                        return Solution(
                            "optimal", problem, "lp", policy, values, named, model.table(uses), certificate
                        )
                    if bound < -1e-10:
                        return Solution("infeasible", problem, "lp", policy, values)
    raise RunError("no method found an answer that could be certified")
