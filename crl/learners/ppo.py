"""PPO-Lagrangian: proximal policy optimisation (Schulman et al., 2017) on the Lagrangian's advantage."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch.distributions import kl_divergence
from torch.nn.functional import mse_loss

from crl.learners.advantages import lagrangian_advantage, omnisafe_advantage
from crl.learners.critic import Critic, CriticSettings
from crl.learners.learner import Brief, Rollout, flatten
from crl.learners.optimiser import FlatAdam
from crl.learners.policy import Policy

ADVANTAGES = {"lagrangian": lagrangian_advantage, "omnisafe": omnisafe_advantage}
STATEFUL = ("policy", "critic", "actor_optimiser", "critic_optimiser")


def clipped_surrogate(log_ratios: torch.Tensor, advantages: torch.Tensor, clip: float) -> torch.Tensor:
    """mean min(ρ·A, clip(ρ, 1−ε, 1+ε)·A), with ρ = π(a|s) / π_old(a|s). Both inputs are (N,)."""
    ratios = log_ratios.exp()
    return torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages).mean()


class PPOLagrangian:
    """PPO on the objective minus the costs, each priced by its multiplier."""

    class Settings(CriticSettings):
        passes: PositiveInt = 4
        """Passes over each rollout."""
        minibatch: PositiveInt = 500
        """Steps in each gradient step."""
        actor_rate: PositiveFloat = 1e-3
        """Adam's rate for the actor, which falls linearly to 0 over the run."""
        critic_rate: PositiveFloat = 1e-3
        """Adam's rate for the critics."""
        critic_decay: NonNegativeFloat = 0.0
        """The weight of Σθ² in the critics' loss."""
        clip: PositiveFloat = 0.2
        """ε of the clipped surrogate."""
        entropy: NonNegativeFloat = 0.0
        """The weight of the entropy bonus, which falls linearly to 0 over the run."""
        overshoot: NonNegativeFloat = 0.0
        """The weight of a penalty on Gaussian means beyond the action bounds."""
        max_kl: PositiveFloat = 0.02
        """No further pass starts once the mean KL(old‖new) exceeds this."""
        max_gradient: PositiveFloat | None = None
        """A limit on each network's gradient norm."""
        advantage: Literal["lagrangian", "omnisafe"] = "lagrangian"
        """How the advantages are combined: see `crl.learners.advantages`."""

    def __init__(self, brief: Brief, settings: Settings, rng: np.random.Generator) -> None:
        self.settings, self.rng = settings, rng
        self.policy = Policy(
            brief.observation_space, brief.action_space, settings, rng, brief.available, brief.device
        )
        self.critic = Critic(self.policy, brief.problem, settings, rng)
        self.actor_optimiser = FlatAdam([self.policy.actor], settings.max_gradient)
        self.critic_optimiser = FlatAdam(
            list(self.critic.networks), settings.max_gradient, settings.critic_decay
        )

    def update(self, rollout: Rollout, multipliers: np.ndarray, progress: float) -> dict[str, float]:
        settings, policy = self.settings, self.policy
        observations = flatten(rollout.observations)
        features, draws = (
            policy.features(observations),
            torch.from_numpy(flatten(rollout.draws)).to(policy.device),
        )
        with torch.no_grad():
            old = policy.actor(features)
        advantages, targets = self.critic.assess(rollout, features)
        advantage = ADVANTAGES[settings.advantage](advantages, multipliers)
        estimates = (
            torch.tensor(array, dtype=torch.float32, device=policy.device) for array in (advantage, targets)
        )
        batch = (features, draws, old.log_prob(draws), *estimates)

        passes, kl = 0, 0.0
        while passes < settings.passes and kl <= settings.max_kl:
            critic_loss = self._pass(batch, 1 - progress)
            with torch.no_grad():
                passes, kl = passes + 1, kl_divergence(old, policy.actor(features)).mean().item()
        policy.encoder.adapt(observations)
        return {
            "passes": passes,
            "kl": kl,
            "entropy": old.entropy().mean().item(),
            "critic_loss": critic_loss,
        }

    def _pass(self, batch: tuple[torch.Tensor, ...], remaining: float) -> float:
        """One gradient step on each minibatch of a shuffle. Returns the critics' last loss."""
        settings, order = self.settings, torch.from_numpy(self.rng.permutation(len(batch[0])))
        count = max(1, round(len(order) / settings.minibatch))
        minibatches = zip(*(column[order].tensor_split(count) for column in batch), strict=True)
        for features, draws, old_log_probabilities, advantages, targets in minibatches:
            distribution = self.policy.actor(features)
            gain = clipped_surrogate(
                distribution.log_prob(draws) - old_log_probabilities, advantages, settings.clip
            )
            if settings.entropy:
                gain = gain + settings.entropy * remaining * distribution.entropy().mean()
            if settings.overshoot:
                gain = gain - settings.overshoot * self.policy.actor.overshoot(distribution)
            critic_loss = mse_loss(self.critic.outputs(features), targets, reduction="sum") / len(targets)
            (critic_loss - gain).backward()
            self.actor_optimiser.step(settings.actor_rate * remaining)
            self.critic_optimiser.step(settings.critic_rate)
        return critic_loss.item()

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name).state_dict() for name in STATEFUL}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in STATEFUL:
            getattr(self, name).load_state_dict(state[name])
