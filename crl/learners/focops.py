"""First-order constrained optimisation in policy space (Zhang, Vuong and Ross, 2020)."""

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.distributions import Distribution, kl_divergence

from crl.learners.batch import Batch
from crl.learners.ppo import FirstOrderSettings, PPOLagrangian


def focops_gain(
    log_ratios: Tensor, advantages: Tensor, kls: Tensor, temperature: float, max_kl: float
) -> Tensor:
    """mean (ρ·A/τ − KL(new‖old))·1[KL ≤ δ], whose maximiser is π_old·exp(A/τ). All are (N,).

    Each step is masked by its own KL; OmniSafe pairs every mask with every advantage.
    """
    return torch.where(kls <= max_kl, log_ratios.exp() * advantages / temperature - kls, 0).mean()


class FOCOPS(PPOLagrangian):
    """Move towards the best policy within the trust region, by first-order steps."""

    class Settings(FirstOrderSettings):
        temperature: PositiveFloat = 1.5
        """τ: the higher, the nearer the target policy is to the old one."""

    def gain(self, batch: Batch, distribution: Distribution) -> Tensor:
        kls = kl_divergence(distribution, self.policy.actor.unpack(batch.old))
        return focops_gain(
            batch.log_ratios(distribution),
            batch.advantages,
            kls,
            self.settings.temperature,
            self.settings.max_kl,
        )
