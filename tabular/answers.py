"""Turn a method's proposal into a policy whose own evaluation meets the dual bound."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from tabular.certificate import Certificate, certify, dual_bound
from tabular.evaluation import choice_occupation
from tabular.model import Model
from tabular.policies import Policy
from tabular.program import Program, Proposal
from tabular.recovery import markov_policies, switching_policies


@dataclass(frozen=True, eq=False)
class Answer:
    """A certified optimum of a program."""

    policy: Policy
    uses: np.ndarray  # the policy's evaluated occupation measure, over all of the model's choices
    multipliers: np.ndarray
    certificate: Certificate


def verify(model: Model, program: Program, proposal: Proposal, tolerance: float) -> Answer | None:
    """The simplest certified policy that the proposal leads to, if there is one."""
    multipliers = np.clip(proposal.multipliers, 0, 1 if program.elastic else np.inf)
    proposal = replace(proposal, multipliers=multipliers)
    with np.errstate(all="ignore"):  # a wild proposal overflows, and is then simply not certified
        bound = dual_bound(program, proposal)
        if not np.isfinite(bound):
            return None
        for policy in _policies(model, program, proposal):
            uses = choice_occupation(model, policy, program.criterion, _guess(model, program, proposal))
            certificate = certify(program, uses if program.kept.all() else uses[program.kept], bound)
            if certificate.holds(tolerance):
                return Answer(policy, uses, multipliers, certificate)
    return None


def _policies(model: Model, program: Program, proposal: Proposal) -> Iterable[Policy]:
    yield from markov_policies(model, program, proposal)
    yield from switching_policies(model, program, proposal)


def _guess(model: Model, program: Program, proposal: Proposal) -> np.ndarray | None:
    """(S,): the proposal's visits to each of the model's states, which may save the evaluation a solve."""
    if proposal.noisy or proposal.uses.ndim > 1:
        return None
    guess = np.zeros(len(model.states))
    guess[model.dynamics.max_by_state(program.kept)] = program.dynamics.sum_by_state(proposal.uses)
    return guess
