"""Best responses to one reward: the unconstrained problems that column generation poses."""

from typing import Protocol

import numpy as np

from crl.core.criteria import Average, Discounted, Total
from tabular import chains, graphs
from tabular.program import Program

REST = -1  # under the total, in place of a choice: idle here for ever
MAX_IMPROVEMENTS = 500


class Stalled(Exception):
    """This way of responding does not suit the model."""


class Responder(Protocol):
    """A deterministic policy is an array of choices: (S,), or (T, S) under a horizon."""

    potentials: np.ndarray  # the values of the latest response
    is_exact: bool  # whether it ignores the slack and accuracy that it is allowed

    def __init__(self, program: Program) -> None: ...

    def respond(self, rewards: np.ndarray, slack: float, everywhere: bool) -> np.ndarray:
        """A policy within about `slack` of the best: from the start, or provably from every state."""

    def visits(self, policy: np.ndarray, accuracy: float) -> np.ndarray:
        """How much the policy uses each of its entries. The flows may be off by `accuracy` in all."""


class BackwardInduction:
    """Under a horizon: v_t = max_a (r + P v_{t+1})."""

    is_exact = True

    def __init__(self, program: Program) -> None:
        self.dynamics, self.steps = program.dynamics, program.steps
        self.potentials = np.zeros(program.dynamics.state_count)

    def respond(self, rewards: np.ndarray, slack: float, everywhere: bool) -> np.ndarray:
        policy, v = np.empty((self.steps, len(self.potentials)), np.int32), np.zeros_like(self.potentials)
        for step in policy[::-1]:
            scores = rewards + self.dynamics.transitions @ v
            step[:] = self.dynamics.best_choices(scores)
            v = scores[step]
        self.potentials = v
        return policy

    def visits(self, policy: np.ndarray, accuracy: float) -> np.ndarray:
        visits, backwards = np.empty(policy.shape), self.dynamics.transitions.T
        visits[0] = self.dynamics.initial
        for t, step in enumerate(policy[:-1]):
            visits[t + 1] = backwards @ np.bincount(step, visits[t], self.dynamics.choice_count)
        return visits


class PolicyIteration:
    """Howard's method with exact evaluation. However slowly the chain mixes, it takes few rounds.

    It serves the discounted sum, the total while no cycle pays, and the average of a communicating model.
    """

    is_exact = True

    def __init__(self, program: Program) -> None:
        self.dynamics, self.criterion, self.discount = program.dynamics, program.criterion, program.discount
        self.potentials = np.zeros(self.dynamics.state_count)
        self.can_rest = np.zeros(len(self.potentials), bool)
        self.policy = self.dynamics.best_choices(program.reward)
        if isinstance(self.criterion, Total):
            self.can_rest = self.dynamics.max_by_state(program.idle)
            self.policy = np.where(
                self.can_rest, REST, graphs.steering(self.dynamics, self.can_rest, or_end=True)
            )
        self._adopt(self.policy, program.reward)

    def respond(self, rewards: np.ndarray, slack: float, everywhere: bool) -> np.ndarray:
        for _ in range(MAX_IMPROVEMENTS):
            v = self.potentials = self._values(rewards)
            if not np.abs(v).max() <= 1e15 * np.abs(rewards).max():  # the rewards are lost in rounding
                raise Stalled
            scores = rewards + self.dynamics.transitions @ (self.discount * v)
            best = self.dynamics.best_choices(scores)
            best[self.can_rest & (scores[best] < 0)] = REST
            scores = np.append(scores, 0)  # what REST earns
            better = scores[best] - scores[self.policy] > 4e-15 * (1e-3 + np.abs(v).max())
            if not better.any():
                return self.policy
            self._adopt(np.where(better, best, self.policy), rewards)
        raise Stalled

    def visits(self, policy: np.ndarray, accuracy: float) -> np.ndarray:
        if policy is not self.policy:
            self._adopt(policy, np.zeros(self.dynamics.choice_count))
        if isinstance(self.criterion, Average):
            return self.shares
        return self.flow.visits(self.dynamics.initial) * (policy != REST)

    def _values(self, rewards: np.ndarray) -> np.ndarray:
        earned = rewards[self.policy] * (self.policy != REST)
        return self.flow.values(
            earned - self.shares @ earned if isinstance(self.criterion, Average) else earned
        )

    def _adopt(self, policy: np.ndarray, rewards: np.ndarray) -> None:
        chain = self.dynamics.transitions[policy]
        chain.sum_duplicates()  # SciPy's search for strong components never ends on repeated entries
        chain.data *= np.repeat(self.discount * (policy != REST), np.diff(chain.indptr))
        if not isinstance(self.criterion, Discounted):
            chain.eliminate_zeros()
            classes = graphs.closed_classes(chain, (policy == REST) | (self.dynamics.ending[policy] > 0))
            if isinstance(self.criterion, Total) and classes.max() >= 0:
                raise Stalled
        if isinstance(self.criterion, Average):
            self.shares = chains.stationary(chain, classes)
            if classes.max() > 0:
                best = np.argmax(np.bincount(classes + 1, self.shares * rewards[policy])[1:])
                heading = graphs.steering(self.dynamics, classes == best, or_end=False)
                return self._adopt(np.where(classes == best, policy, heading), rewards)
            chain = chains.cut_at(chain, np.argmax(self.shares))
        self.policy, self.flow = policy, chains.Flow(chain)
        return None
