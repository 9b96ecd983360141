"""What a policy gradient is made of: ∂V/∂π(a | s) = d(s)·Q(s, a), with visits d and action values Q."""

import numpy as np
from scipy import sparse

from crl.core.chance import total_weight
from crl.core.criteria import Discounted, Horizon, Total
from crl.core.errors import InputError
from crl.core.problem import Problem
from tabular import chains, graphs
from tabular.duality.variants import gains, transition_rows
from tabular.limits import require_within
from tabular.model import Model

DENSE_STATES = 64  # up to here, building a sparse chain costs more than inverting a dense one


class ActionValues:
    """Evaluates policies of shape `shape`: (S, A), or (T, S, A) under a horizon."""

    def __init__(self, model: Model, problem: Problem) -> None:
        if isinstance(problem.criterion, Total):
            raise InputError("policy gradients cannot take a total; use another criterion, or dual_descent")
        self.model, self.criterion, self.weight = model, problem.criterion, total_weight(problem.criterion)
        self.shape: tuple[int, ...] = model.available.shape
        if isinstance(self.criterion, Horizon):
            self.shape = (self.criterion.steps, *self.shape)
            require_within("step-state-action triples", self.criterion.steps * model.available.size)
        self.signals = np.array([model.signal(name).ravel() for name in problem.signals])
        self.gains = model.table(gains(model, problem)).reshape(self.signals.shape)
        self.dense = len(model.states) <= DENSE_STATES
        self.rows = transition_rows(model).toarray() if self.dense else transition_rows(model)

    def rewards(self, multipliers: np.ndarray) -> np.ndarray:
        """r_λ, (S, A)."""
        return (self.gains[0] + multipliers @ self.gains[1:]).reshape(self.shape[-2:])

    def values(self, policy: np.ndarray, visits: np.ndarray) -> np.ndarray:
        """(1 + m,)."""
        uses = (visits[..., None] * policy).reshape(-1, self.signals.shape[1])
        return self.signals @ uses.sum(axis=0)

    def __call__(self, policy: np.ndarray, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The visits d, of shape `shape[:-1]`, and the rewards' plain action values Q, of shape `shape`."""
        if isinstance(self.criterion, Discounted):
            return self._discounted(policy, rewards, self.criterion.discount)
        if isinstance(self.criterion, Horizon):
            return self._timed(policy, np.broadcast_to(rewards, self.shape))
        return self._average(policy, rewards)

    def _ahead(self, values: np.ndarray) -> np.ndarray:
        """P v: (S,) → (S, A)."""
        return (self.rows @ values).reshape(self.shape[-2:])

    def _discounted(
        self, policy: np.ndarray, rewards: np.ndarray, discount: float
    ) -> tuple[np.ndarray, np.ndarray]:
        earned, start = (policy * rewards).sum(axis=1), self.model.initial
        if self.dense:
            chain = (policy[:, None, :] @ self.rows.reshape(*policy.shape, -1))[:, 0]
            inverse = np.linalg.inv(np.eye(len(start)) - discount * chain)
            visits, values = start @ inverse, inverse @ earned
        else:
            flow = chains.Flow(self.model.dynamics.chain(discount * policy[self.model.available]))
            visits, values = flow.visits(start), flow.values(earned)
        return visits, rewards + discount * self._ahead(values)

    def _timed(self, policy: np.ndarray, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        visits, q, backwards = np.empty(self.shape[:-1]), rewards.copy(), self.rows.T
        visits[0] = self.model.initial
        for t in range(1, len(policy)):
            visits[t] = backwards @ (visits[t - 1, :, None] * policy[t - 1]).ravel()
            q[-t - 1] += self._ahead((policy[-t] * q[-t]).sum(axis=1))
        return visits, q

    def _average(self, policy: np.ndarray, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Q = r + P(g + h). It gives the exact gradient where the policy has one recurrent class."""
        dynamics, weights = self.model.dynamics, policy[self.model.available]
        limit = Limit(dynamics.chain(weights), dynamics.sum_by_state(weights * dynamics.ending) > 0)
        gain, bias = limit.gain_and_bias((policy * rewards).sum(axis=1))
        return limit.shares(dynamics.initial), rewards + self._ahead(gain + bias)


class Limit:
    """The long run of a chain P, (S, S), with any number of recurrent classes. P* is its limiting matrix."""

    def __init__(self, chain: sparse.csr_array, leaks: np.ndarray) -> None:
        self.chain, self.classes = chain, graphs.closed_classes(chain, leaks)
        recurrent = self.classes.max() >= 0
        self.laws = chains.stationary(chain, self.classes) if recurrent else np.zeros(len(leaks))
        busiest_first = np.lexsort((-self.laws, self.classes))
        labels, firsts = np.unique(self.classes[busiest_first], return_index=True)
        self.anchors = busiest_first[firsts[labels >= 0]]
        self.until_anchor = chains.Flow(chains.cut_at(chain, self.anchors))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """P* v: each class's mean of v, weighted by the chance of ending up there. (S,) → (S,)."""
        at_anchors = np.zeros(len(values))
        at_anchors[self.anchors] = np.bincount(self.classes + 1, self.laws * values)[1:]
        return self.until_anchor.values(self.chain @ at_anchors)

    def shares(self, start: np.ndarray) -> np.ndarray:
        """μ P*: (S,) → (S,)."""
        arrivals = (self.until_anchor.visits(start) @ self.chain)[self.anchors]
        return self.laws * np.append(0, arrivals)[self.classes + 1]

    def gain_and_bias(self, rewards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """g = P* r, and the h with g + h = r + P h and P* h = 0. All are (S,)."""
        gain = self.mean(rewards)
        relative = self.until_anchor.values(rewards - gain)
        return gain, relative - self.mean(relative)
