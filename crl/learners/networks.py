"""Networks, and the one path from a raw observation to their input."""

import copy
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import torch
from gymnasium import spaces
from pydantic import PositiveInt
from torch import nn

from crl.core.errors import InputError
from crl.core.settings import Settings

CLIP = 5.0  # standard deviations
NO_BOUND = 1e30  # environments often write their dtype's largest number for infinity
ACTIVATIONS = {"relu": nn.ReLU, "silu": nn.SiLU, "tanh": nn.Tanh}
Network = Callable[[int, int], nn.Module]  # from the numbers of inputs and outputs


class NetworkSettings(Settings):
    hidden: tuple[PositiveInt, ...] = (64, 64)
    """The widths of each network's hidden layers."""
    activation: Literal["relu", "silu", "tanh"] = "relu"
    """What follows each hidden layer."""


class Moments:
    """The mean and variance of all the rows seen so far."""

    def __init__(self, size: int) -> None:
        self.count, self.mean, self.variance = 0, np.zeros(size), np.zeros(size)

    def add(self, rows: np.ndarray) -> None:
        """Chan's rule for merging two samples; rows are (n, size)."""
        self.count += len(rows)
        share, shift = len(rows) / self.count, rows.mean(axis=0, dtype=float) - self.mean
        self.mean = self.mean + share * shift
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * rows.var(
            axis=0, dtype=float
        )

    def state_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.count, self.mean, self.variance = state["count"], state["mean"], state["variance"]


def bounded_entries(space: spaces.Box) -> np.ndarray:
    """True where an entry has both bounds, in the space's shape."""
    return (space.low.astype(float) > -NO_BOUND) & (space.high.astype(float) < NO_BOUND)


class Standardiser:
    """Turns Box observations into z-scores. Under "bounds", a bounded entry is scaled as if uniform."""

    def __init__(self, space: spaces.Box, scaling: str) -> None:
        self.shape, self.moments = space.shape, Moments(space.low.size)
        self.size, self.raw = space.low.size, scaling == "none"
        self.fixed = (scaling == "bounds") & bounded_entries(space).ravel()
        low, high = (
            np.where(self.fixed, bound.ravel(), 0).astype(float) for bound in (space.low, space.high)
        )
        self.centre, self.spread = (low + high) / 2, (high - low) / np.sqrt(12)
        self._refresh()

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows = observations.reshape(len(observations), self.size).astype(np.float32, copy=False)
        return rows.copy() if self.raw else ((rows - self.shift) * self.gain).clip(-CLIP, CLIP)

    def first_layer(self, width: int) -> nn.Module:
        return nn.Linear(self.size, width)

    def adapt(self, observations: np.ndarray) -> None:
        self.moments.add(observations.reshape(len(observations), -1))
        self._refresh()

    def state_dict(self) -> dict[str, Any]:
        return self.moments.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.moments.load_state_dict(state)
        self._refresh()

    def _refresh(self) -> None:
        deviation = np.sqrt(self.moments.variance) if self.moments.count else 1.0
        self.shift = np.where(self.fixed, self.centre, self.moments.mean).astype(np.float32)
        self.gain = (1 / np.maximum(np.where(self.fixed, self.spread, deviation), 0.01)).astype(np.float32)


class RowSum(nn.Module):
    """A linear layer on one-hot vectors, given as indices. EmbeddingBag has no second derivative."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(size, width))

    def forward(self, indices: torch.Tensor) -> torch.Tensor:
        return functools.reduce(torch.add, (self.weight.index_select(0, column) for column in indices.T))


class Indexer:
    """Turns Discrete (n,) or MultiDiscrete (n, k) observations into rows of one embedding table."""

    def __init__(self, space: spaces.Discrete | spaces.MultiDiscrete) -> None:
        self.shape, self.start = space.shape, space.start
        self.sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self.size, self.offsets = int(self.sizes.sum()), np.cumsum(self.sizes) - self.sizes

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows = (observations - self.start).reshape(len(observations), len(self.sizes))
        indices = rows.astype(np.int64)
        if ((indices != rows) | (indices < 0) | (indices >= self.sizes)).any():
            raise InputError(f"observations must be whole indices below {self.sizes.tolist()}")
        return indices + self.offsets

    def first_layer(self, width: int) -> nn.Module:
        return RowSum(self.size, width)

    def adapt(self, observations: np.ndarray) -> None:
        return

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        return


Encoder = Standardiser | Indexer


def encoder_for(space: spaces.Space, scaling: str) -> Encoder:
    if isinstance(space, spaces.Box):
        return Standardiser(space, scaling)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return Indexer(space)
    raise InputError(f"observations must be Box, Discrete or MultiDiscrete, not {space}")


def perceptron(
    encoder: Encoder, settings: NetworkSettings, outputs: int, rng: np.random.Generator
) -> nn.Sequential:
    """A network whose weights and biases are uniform in ±1/√fan-in. An embedding's fan-in is 1."""
    widths = [*settings.hidden, outputs]
    with torch.random.fork_rng(devices=[]):  # making layers must not advance the caller's torch generator
        layers = [encoder.first_layer(widths[0])]
        for inputs, width in itertools.pairwise(widths):
            layers += [ACTIVATIONS[settings.activation](), nn.Linear(inputs, width)]
    for layer in layers:
        limit = getattr(layer, "in_features", 1) ** -0.5
        for parameter in layer.parameters():
            parameter.data.copy_(torch.from_numpy(rng.uniform(-limit, limit, parameter.shape)))
    return nn.Sequential(*layers)


class OneHot(nn.Module):
    """Rows of indices, (n, k), as k ones among `size` numbers."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, indices: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(indices), self.size, device=indices.device).scatter_(1, indices, 1.0)


def own_network(make: Network, encoder: Encoder, outputs: int, rng: np.random.Generator) -> nn.Sequential:
    """A user's network, seeded by the run. In evaluation mode it acts just as it is updated."""
    call = f"network({encoder.size}, {outputs})"
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        try:
            network = copy.deepcopy(make(encoder.size, outputs).eval())  # the networks must share no weights
            shape = tuple(network(torch.zeros(3, encoder.size)).shape)
        except (AttributeError, RuntimeError, TypeError) as error:
            raise InputError(
                f"{call} must make a torch module for inputs (n, {encoder.size}): {error}"
            ) from error
    if shape != (3, outputs):
        raise InputError(f"{call} maps 3 observations to the shape {shape}, not {(3, outputs)}")
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise InputError(f"{call} has no weights to train")
    return nn.Sequential(OneHot(encoder.size) if isinstance(encoder, Indexer) else nn.Identity(), network)


def to_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
