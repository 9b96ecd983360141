"""PPO-Lagrangian: proximal policy optimisation (Schulman et al., 2017) on the Lagrangian's advantage."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch.distributions import kl_divergence

from crl.learners.advantages import lagrangian_advantage, omnisafe_advantage
from crl.learners.critic import Critic, CriticSettings
from crl.learners.learner import Brief, Rollout, flatten
from crl.learners.networks import to_arrays, to_tensors
from crl.learners.policy import Policy

ADVANTAGES = {"lagrangian": lagrangian_advantage, "omnisafe": omnisafe_advantage}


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
        self.networks = [list(network.parameters()) for network in (self.policy.actor, *self.critic.networks)]
        critics = {"params": self.critic.networks.parameters(), "weight_decay": 2 * settings.critic_decay}
        self.optimiser = torch.optim.Adam(
            [{"params": self.networks[0]}, critics], settings.critic_rate, fused=True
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

        self.optimiser.param_groups[0]["lr"] = settings.actor_rate * (1 - progress)
        passes, kl = 0, 0.0
        while passes < settings.passes and kl <= settings.max_kl:
            critic_loss = self._pass(batch, settings.entropy * (1 - progress))
            with torch.no_grad():
                passes, kl = passes + 1, kl_divergence(old, policy.actor(features)).mean().item()
        policy.encoder.adapt(observations)
        return {
            "passes": passes,
            "kl": kl,
            "entropy": old.entropy().mean().item(),
            "critic_loss": critic_loss,
        }

    def _pass(self, batch: tuple[torch.Tensor, ...], entropy_weight: float) -> float:
        """One gradient step on each minibatch of a shuffle. Returns the critics' last loss."""
        order = torch.from_numpy(self.rng.permutation(len(batch[0])))
        count = max(1, round(len(order) / self.settings.minibatch))
        minibatches = zip(*(column[order].tensor_split(count) for column in batch), strict=True)
        for features, draws, old_log_probabilities, advantages, targets in minibatches:
            distribution = self.policy.actor(features)
            gain = clipped_surrogate(
                distribution.log_prob(draws) - old_log_probabilities, advantages, self.settings.clip
            )
            if entropy_weight:
                gain = gain + entropy_weight * distribution.entropy().mean()
            critic_loss = (
                torch.nn.functional.mse_loss(self.critic.outputs(features), targets) * targets.shape[1]
            )
            self.optimiser.zero_grad()
            (critic_loss - gain).backward()
            if self.settings.max_gradient:
                for parameters in self.networks:
                    torch.nn.utils.clip_grad_norm_(parameters, self.settings.max_gradient, foreach=True)
            self.optimiser.step()
        return critic_loss.item()

    def state_dict(self) -> dict[str, Any]:
        moments = self.optimiser.state_dict()["state"]
        return {
            "policy": self.policy.state_dict(),
            "critic": self.critic.state_dict(),
            "optimiser": [to_arrays(moments[index]) for index in sorted(moments)],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.policy.load_state_dict(state["policy"])
        self.critic.load_state_dict(state["critic"])
        moments = dict(enumerate(map(to_tensors, state["optimiser"])))
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
