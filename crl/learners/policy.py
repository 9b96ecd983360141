"""The policy: what acts, is saved, and is handed to users."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import ArrayLike
from pydantic import PositiveFloat

from crl.core.errors import InputError
from crl.core.registry import name_of
from crl.core.settings import validate
from crl.learners.actors import CategoricalActor, GaussianActor, SquashedActor
from crl.learners.networks import (
    Network,
    NetworkSettings,
    encoder_for,
    own_network,
    perceptron,
    to_arrays,
    to_tensors,
)


class PolicySettings(NetworkSettings):
    deviation: PositiveFloat = 1.0
    """The Gaussian's first standard deviation, where a bounded action spans [−1, 1]."""
    scaling: Literal["running", "bounds", "none"] = "running"
    """Standardise observations by their running moments, by their bounds where they have some, or not."""


class Policy:
    """Maps raw observations, (n, d), to actions within their space, sampled unless `deterministic`."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        settings: PolicySettings,
        rng: np.random.Generator,
        available: np.ndarray | None = None,
        device: str = "cpu",
        network: Network | None = None,
        head: str = "gaussian",
    ) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.settings, self.rng, self.available, self.device = settings, rng, available, torch.device(device)
        self.encoder = encoder_for(observation_space, settings.scaling)
        self.network, self.head = network, head
        self.actor: GaussianActor | CategoricalActor
        if isinstance(action_space, spaces.Box):
            self.actor = self._box_actor(action_space)
        elif isinstance(action_space, spaces.Discrete):
            self.actor = CategoricalActor(self.new_network(int(action_space.n), rng), action_space, available)
        else:
            raise InputError(f"actions must be Box or Discrete, not {action_space}")
        self.actor.to(self.device)

    def __call__(
        self, observations: ArrayLike, deterministic: bool = False, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """One observation without the batch axis gives one action."""
        batch = np.asarray(observations)
        if batch.shape == self.encoder.shape:
            return self(batch[None], deterministic, rng)[0]
        return self.actor.to_space(
            self.draw(self._checked(batch), None if deterministic else rng or self.rng)
        )

    def probabilities(self, observations: ArrayLike) -> np.ndarray:
        """(n, A), for Discrete actions."""
        if not isinstance(self.actor, CategoricalActor):
            raise InputError("only a policy over Discrete actions has probabilities")
        logits = self.actor.logits(self.features(self._checked(np.asarray(observations))))
        return logits.double().softmax(dim=1).numpy(force=True)

    def new_network(self, outputs: int, rng: np.random.Generator) -> torch.nn.Sequential:
        """An untrained network on this policy's features."""
        if self.network:
            return own_network(self.network, self.encoder, outputs, rng)
        return perceptron(self.encoder, self.settings, outputs, rng)

    def features(self, observations: np.ndarray) -> torch.Tensor:
        """The networks' input. Acting, bootstrapping, updating and evaluating all come through here."""
        return torch.from_numpy(self.encoder(observations)).to(self.device)

    @torch.no_grad()
    def draw(self, observations: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """The distribution's own samples, which `actor.to_space` turns into actions."""
        return self.actor.draw(self.features(observations), rng)

    def state_dict(self) -> dict[str, Any]:
        """All that `from_state_dict` needs."""
        return {
            "observation_space": describe_space(self.observation_space),
            "action_space": describe_space(self.action_space),
            "settings": self.settings.model_dump(include=set(PolicySettings.model_fields)),
            "network": self.network and name_of(self.network),
            "head": self.head,
            "available": self.available,
            "encoder": self.encoder.state_dict(),
            "actor": to_arrays(self.actor.state_dict()),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.encoder.load_state_dict(state["encoder"])
        try:
            self.actor.load_state_dict(to_tensors(state["actor"]))
        except RuntimeError as error:
            raise InputError(f"the saved weights do not fit the network: {error}") from None

    @classmethod
    def from_state_dict(cls, state: Mapping[str, Any], network: Network | None = None) -> "Policy":
        if state["network"] and not network:
            raise InputError(
                f"this policy's network is {state['network']!r}, which a saved policy may not import; if you"
                " trust it, give it again: --network on the command line, network= in Python"
            )
        observed, acted = space_from(state["observation_space"]), space_from(state["action_space"])
        settings = validate(PolicySettings, state["settings"])
        rng = np.random.default_rng()
        policy = cls(observed, acted, settings, rng, state["available"], network=network, head=state["head"])
        policy.load_state_dict(state)
        return policy

    def _box_actor(self, space: spaces.Box) -> GaussianActor:
        """Our learners train the "gaussian" head; "bounded mean" and "squashed" are DDPG's and SAC's."""
        squashed = self.head == "squashed"
        network = self.new_network(space.low.size * (2 if squashed else 1), self.rng)
        if self.head == "bounded mean":
            network.append(torch.nn.Tanh())
        return (SquashedActor if squashed else GaussianActor)(network, space, self.settings.deviation)

    def _checked(self, observations: np.ndarray) -> np.ndarray:
        if observations.ndim == 0 or observations.shape[1:] != self.encoder.shape:
            expected = ", ".join(["n", *map(str, self.encoder.shape or ())])
            raise InputError(f"expected observations of shape ({expected}), not {observations.shape}")
        if not np.isfinite(observations).all():
            raise InputError("the observations hold NaN or infinity")
        return observations


def describe_space(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Box):
        return {"low": space.low, "high": space.high}
    return {"sizes": space.n if isinstance(space, spaces.Discrete) else space.nvec, "start": space.start}


def space_from(description: Mapping[str, Any]) -> spaces.Space:
    if "low" in description:
        return spaces.Box(description["low"], description["high"], dtype=description["low"].dtype.type)
    kind: Any = spaces.MultiDiscrete if np.ndim(description["sizes"]) else spaces.Discrete
    return kind(description["sizes"], start=description["start"])
