"""The policy gradient, estimated from episodes alone."""

from dataclasses import replace
from numbers import Integral

import numpy as np
from gymnasium.vector import VectorEnv

from crl.core.criteria import Discounted, Horizon
from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.dual.descent import Response
from crl.envs.limits import steps_needed
from tabular.duality.players import Player
from tabular.limits import require_within
from tabular.model import Model


def draw_actions(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n, A) → (n,)."""
    edges = probabilities.cumsum(axis=1)
    return (edges > rng.random((len(edges), 1)) * edges[:, -1:]).argmax(axis=1)


def later_returns(rewards: np.ndarray) -> np.ndarray:
    """G_t = Σ_{u≥t} r_u, less the mean G_t of the other episodes, which adds no bias. (T, n) → (T, n)."""
    returns, count = rewards[::-1].cumsum(axis=0)[::-1], rewards.shape[1]
    return (returns - returns.mean(axis=1, keepdims=True)) * count / (count - 1)


class SampledPlayer(Player):
    """θ ← θ + η/H · mean over episodes of Σ_t G_t·∇log π(a_t | s_t), with G_t = Σ_{u≥t} γ^u·r_λ.

    Scoring only the first action would leave out the gradient of every later one. The multipliers see the
    episodes' means, while the trace records the exact values.
    """

    def __init__(self, model: Model, problem: Problem | None, rate: float, episodes: int, seed: int) -> None:
        super().__init__(model, problem, rate)
        criterion = self.problem.criterion
        if not isinstance(criterion, Discounted | Horizon):
            raise InputError("sampled gradients need a discount or a horizon; crl.train learns an average")
        if not isinstance(episodes, Integral) or episodes < 2:
            raise InputError(f"a sampled gradient needs at least 2 episodes, not {episodes!r}")
        require_within(
            "step-state-action triples", steps_needed(criterion, 0) * episodes * len(model.actions)
        )
        self.weights: np.ndarray = criterion.weights(np.arange(steps_needed(criterion, 0)))
        self.envs: VectorEnv = model.make(episodes)
        self.rng: np.random.Generator = np.random.default_rng(seed)

    def __call__(self, multipliers: np.ndarray) -> Response:
        self.gradient, estimates = self.estimate(multipliers)
        return replace(super().__call__(multipliers), estimates=estimates)

    def step(self, visits: np.ndarray, q: np.ndarray) -> None:
        self.climb(self.gradient / self.assess.weight)

    def estimate(self, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """∇L, in the policy's shape, and the values, (1 + m,), from one batch of episodes."""
        pairs, weights = self._play()
        size = self.model.available.size
        scores = later_returns(weights * self.rewards(multipliers).ravel()[pairs % size]) * (weights > 0)
        scored = np.bincount(pairs.ravel(), scores.ravel(), self.policy.size).reshape(self.policy.shape)
        gradient = scored - self.policy * scored.sum(axis=-1, keepdims=True)
        uses = np.bincount(pairs.ravel() % size, weights.ravel(), size)
        return gradient / self.envs.num_envs, self.assess.signals @ uses / self.envs.num_envs

    def _play(self) -> tuple[np.ndarray, np.ndarray]:
        """Each step's place in the flattened policy, and its weight, 0 after the end. Both are (T, n)."""
        states, _ = self.envs.reset(seed=int(self.rng.integers(2**31)))
        rows, running = self.policy.reshape(-1, len(self.model.actions)), np.ones(len(states), bool)
        stride = len(self.model.states) if self.policy.ndim == 3 else 0
        pairs, weights = [], []
        for t, weight in enumerate(self.weights):
            row = t * stride + states
            actions = draw_actions(rows[row], self.rng)
            pairs.append(row * rows.shape[1] + actions)
            weights.append(weight * running)
            states, _, terminated, _, _ = self.envs.step(actions)
            if not (running := running & ~terminated).any():
                break
        return np.array(pairs), np.array(weights)
