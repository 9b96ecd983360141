"""The policy's side of a primal-dual method: oracles that take one step for each call.

Each answers with its current policy, so that policy and multipliers move at the same time.
"""

import numpy as np

from crl.core.criteria import Horizon
from crl.core.errors import InputError, RunError
from crl.core.problem import Problem
from crl.dual.descent import Response
from tabular.duality.action_values import ActionValues
from tabular.duality.variants import problem_for
from tabular.model import Model
from tabular.policies import Stationary, TimeDependent


def log_softmax(logits: np.ndarray) -> np.ndarray:
    """Along the last axis. SciPy's takes as long as a whole step on a small model."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def onto_simplex(points: np.ndarray) -> np.ndarray:
    """The nearest distribution to each row: [x − θ]₊, with θ = max_k (sum of the k largest − 1) / k."""
    sums = np.sort(points, axis=-1)[..., ::-1].cumsum(axis=-1)
    threshold = ((sums - 1) / np.arange(1, points.shape[-1] + 1)).max(axis=-1, keepdims=True)
    return np.maximum(points - threshold, 0)


def advantages(policy: np.ndarray, q: np.ndarray) -> np.ndarray:
    """A = Q − Σ_a π Q."""
    return q - (policy * q).sum(axis=-1, keepdims=True)


class Player:
    """Starts from the uniform policy. A subclass writes `step`."""

    def __init__(self, model: Model, problem: Problem | None, rate: float) -> None:
        if not 0 < rate < np.inf:
            raise InputError(f"the rate must be a positive number, not {rate}")
        self.model, self.problem, self.rate = model, problem_for(model, problem), rate
        self.assess = ActionValues(model, self.problem)
        self.kind = TimeDependent if isinstance(self.problem.criterion, Horizon) else Stationary
        self.barred = np.where(model.available, 0, -np.inf)
        self.logits = np.zeros(self.assess.shape) + self.barred
        self.climb(np.zeros(self.assess.shape))

    def __call__(self, multipliers: np.ndarray) -> Response:
        policy = self.policy
        visits, q = self.assess(policy, self.rewards(multipliers))
        if not np.isfinite(q).all():
            raise RunError("the action values stopped being finite; try a smaller rate")
        self.step(visits, q)
        return Response(self.kind(policy), self.assess.values(policy, visits))

    def rewards(self, multipliers: np.ndarray) -> np.ndarray:
        return self.assess.rewards(multipliers)

    def step(self, visits: np.ndarray, q: np.ndarray) -> None:
        raise NotImplementedError

    def climb(self, direction: np.ndarray) -> None:
        """π ∝ π·exp(η·direction)."""
        self.logits = log_softmax(self.logits + self.rate * direction)
        self.policy = np.exp(self.logits)


class GradientPlayer(Player):
    """θ ← θ + η·∇L/H for a softmax over θ, where ∂L/∂θ(s, a) = d(s)·π(a | s)·A(s, a)."""

    def step(self, visits: np.ndarray, q: np.ndarray) -> None:
        self.climb(visits[..., None] * self.policy * advantages(self.policy, q) / self.assess.weight)


class NaturalPlayer(Player):
    """π ∝ π·exp(ηQ), where Q is the action value of r_λ − τ·log π."""

    def __init__(self, model: Model, problem: Problem | None, rate: float, entropy: float = 0.0) -> None:
        super().__init__(model, problem, rate)
        if not 0 <= entropy < np.inf:
            raise InputError(f"the regularisation must be at least 0, not {entropy}")
        self.entropy = entropy

    def rewards(self, multipliers: np.ndarray) -> np.ndarray:
        bonus = self.entropy and -self.entropy * np.where(self.model.available, self.logits, 0)
        return super().rewards(multipliers) + bonus

    def step(self, visits: np.ndarray, q: np.ndarray) -> None:
        self.climb(q)


class OptimisticPlayer(Player):
    """π̂ ← Proj(π̂ + ηQ) and π = Proj(π̂ + ηQ): one step ahead of an anchor, within the simplex."""

    def __init__(self, model: Model, problem: Problem | None, rate: float) -> None:
        super().__init__(model, problem, rate)
        self.anchor = self.policy

    def step(self, visits: np.ndarray, q: np.ndarray) -> None:
        # The projection ignores a shift, but large numbers would round the probabilities away.
        offered = q + self.barred
        stride = self.rate * (offered - offered.max(axis=-1, keepdims=True))
        self.anchor = onto_simplex(self.anchor + stride)
        self.policy = onto_simplex(self.anchor + stride)


class ReLOADPlayer(Player):
    """π ∝ π·exp(η·(2Q − the previous Q)). The first step is a plain one."""

    previous: np.ndarray | None = None

    def step(self, visits: np.ndarray, q: np.ndarray) -> None:
        self.climb(q if self.previous is None else 2 * q - self.previous)
        self.previous = q
