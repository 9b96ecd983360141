"""Action distributions: Gaussian for a Box, categorical for Discrete actions."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import distributions, nn

from crl.learners.networks import bounded_entries


def _gaussian(mean: torch.Tensor, deviation: torch.Tensor) -> distributions.Distribution:
    normal = distributions.Normal(mean, deviation, validate_args=False)
    return distributions.Independent(normal, 1, validate_args=False)


class GaussianActor(nn.Module):
    """An unsquashed Gaussian with a learned, state-independent deviation. [−1, 1] spans a bounded action."""

    def __init__(self, network: nn.Module, space: spaces.Box, deviation: float) -> None:
        super().__init__()
        self.network, self.space = network, space
        self.log_deviation = nn.Parameter(torch.full((space.low.size,), float(np.log(deviation))))
        bounded = bounded_entries(space)
        low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
        self.bounded = np.flatnonzero(bounded).tolist()
        self.centre, self.radius = low / 2 + high / 2, high / 2 - low / 2

    def forward(self, features: torch.Tensor) -> distributions.Distribution:
        return _gaussian(self.network(features), self.log_deviation.exp())

    def pack(self, distribution: Any) -> torch.Tensor:
        """N distributions as the N rows of a tensor."""
        return torch.cat([distribution.mean, distribution.base_dist.scale], dim=1)

    def unpack(self, rows: torch.Tensor) -> distributions.Distribution:
        return _gaussian(*rows.chunk(2, dim=1))

    def draw(self, features: torch.Tensor, rng: np.random.Generator | None) -> np.ndarray:
        """A sample, or the mode where there is no generator."""
        mean = self.network(features).numpy(force=True)
        if rng is None:
            return mean
        return mean + np.exp(self.log_deviation.numpy(force=True)) * rng.standard_normal(
            mean.shape, np.float32
        )

    def overshoot(self, distribution: distributions.Distribution) -> torch.Tensor | float:
        """mean Σ_j [|μ_j| − 1]₊² over the bounded actions.

        Far beyond a bound every sample is clipped alike, so no advantage could ever bring the mean back.
        """
        return (distribution.mean[:, self.bounded].abs() - 1).relu().square().sum(dim=1).mean()

    def to_space(self, draws: np.ndarray) -> np.ndarray:
        actions = self.centre + self.radius * draws.reshape(len(draws), *self.space.shape)
        return actions.clip(self.space.low, self.space.high).astype(self.space.dtype, copy=False)


class SquashedActor(GaussianActor):
    """tanh of a Gaussian whose mean and log deviation are the network's halves, as in SAC. It only acts."""

    def draw(self, features: torch.Tensor, rng: np.random.Generator | None) -> np.ndarray:
        mean, log_deviation = np.split(self.network(features).numpy(force=True), 2, axis=1)
        noise = 0 if rng is None else rng.standard_normal(mean.shape, np.float32)
        return np.tanh(mean + np.exp(log_deviation.clip(-20, 2)) * noise)


class CategoricalActor(nn.Module):
    """A softmax. `available`, (S, A), bars actions by the state that leads the features: index or one-hot."""

    barred: torch.Tensor | None

    def __init__(self, network: nn.Module, space: spaces.Discrete, available: np.ndarray | None) -> None:
        super().__init__()
        self.network, self.space = network, space
        self.register_buffer(
            "barred", None if available is None else torch.tensor(~available), persistent=False
        )

    def logits(self, features: torch.Tensor) -> torch.Tensor:
        logits = self.network(features)
        if self.barred is None:
            return logits
        states = (
            features[:, : len(self.barred)].argmax(dim=1) if features.is_floating_point() else features[:, 0]
        )
        # Finite, so that 0·log 0 has a gradient; exp() of it is still exactly 0.
        return logits.masked_fill(self.barred[states], -1e9)

    def forward(self, features: torch.Tensor) -> distributions.Distribution:
        return self.unpack(self.logits(features))

    def pack(self, distribution: Any) -> torch.Tensor:
        return distribution.logits

    def unpack(self, rows: torch.Tensor) -> distributions.Distribution:
        return distributions.Categorical(logits=rows, validate_args=False)

    def draw(self, features: torch.Tensor, rng: np.random.Generator | None) -> np.ndarray:
        """A sample by the Gumbel-max trick, or the mode where there is no generator."""
        logits = self.logits(features).numpy(force=True)
        return (logits if rng is None else logits + rng.gumbel(size=logits.shape)).argmax(axis=1)

    def overshoot(self, distribution: distributions.Distribution) -> torch.Tensor | float:
        return 0.0

    def to_space(self, draws: np.ndarray) -> np.ndarray:
        return draws + self.space.start
