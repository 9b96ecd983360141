"""A rollout, as every learner wants it, and the settings that they all have."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.distributions import Distribution

from crl.learners.advantages import lagrangian_advantage, omnisafe_advantage
from crl.learners.critic import Critic, CriticSettings
from crl.learners.learner import Rollout, flatten
from crl.learners.policy import Policy

ADVANTAGES = {"lagrangian": lagrangian_advantage, "omnisafe": omnisafe_advantage}


class LearnerSettings(CriticSettings):
    passes: PositiveInt = 4
    """Passes over each rollout."""
    minibatch: PositiveInt = 500
    """Steps in each gradient step."""
    entropy: NonNegativeFloat = 0.0
    """The weight of the entropy bonus, which falls linearly to 0 over the run."""
    overshoot: NonNegativeFloat = 0.0
    """The weight of a penalty on Gaussian means beyond the action bounds."""
    advantage: Literal["lagrangian", "omnisafe"] = "lagrangian"
    """How the advantages are combined: see `crl.learners.advantages`."""


@dataclass(frozen=True)
class Batch:
    """N steps."""

    features: Tensor
    draws: Tensor
    old: Tensor  # the distribution that was drawn from, as `actor.pack` gives it
    log_probabilities: Tensor  # (N,), under that distribution
    advantages: Tensor  # (N,): the objective's less the priced costs', standardised
    cost_advantages: Tensor  # (N, m), centred, in the signals' units
    targets: Tensor  # (N, 1 + m), for the critics

    def __len__(self) -> int:
        return len(self.features)

    def log_ratios(self, distribution: Distribution) -> Tensor:
        """log π(a|s) − log π_old(a|s), (N,)."""
        return distribution.log_prob(self.draws) - self.log_probabilities

    def shuffled(self, size: int, rng: np.random.Generator) -> Iterator["Batch"]:
        """One pass, in minibatches of about this size."""
        order, count = torch.from_numpy(rng.permutation(len(self))), max(1, round(len(self) / size))
        columns = (column[order].tensor_split(count) for column in vars(self).values())
        return (Batch(*parts) for parts in zip(*columns, strict=True))


def make_batch(rollout: Rollout, policy: Policy, critic: Critic, multipliers: np.ndarray, kind: str) -> Batch:
    features = policy.features(flatten(rollout.observations))
    draws = torch.from_numpy(flatten(rollout.draws)).to(policy.device)
    with torch.no_grad():
        old = policy.actor(features)
    advantages, targets = critic.assess(rollout, features)
    costs = advantages[:, 1:] - advantages[:, 1:].mean(axis=0)
    estimates = (
        torch.tensor(array, dtype=torch.float32, device=policy.device)
        for array in (ADVANTAGES[kind](advantages, multipliers), costs, targets)
    )
    return Batch(features, draws, policy.actor.pack(old), old.log_prob(draws), *estimates)


def regularised(
    gain: Tensor, distribution: Distribution, policy: Policy, settings: LearnerSettings, remaining: float
) -> Tensor:
    """The gain, with the entropy bonus and less the penalty on overshoot."""
    if settings.entropy:
        gain = gain + settings.entropy * remaining * distribution.entropy().mean()
    if settings.overshoot:
        gain = gain - settings.overshoot * policy.actor.overshoot(distribution)
    return gain
