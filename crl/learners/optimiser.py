"""Adam for small networks, where the cost is the number of tensors and not their size."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.optim.adam import adam

from crl.core.adam import FIRST_DECAY, SECOND_DECAY
from crl.learners.networks import to_arrays


def trainable(network: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def flatten_weights(parameters: Sequence[nn.Parameter]) -> torch.Tensor:
    """One vector, of which the parameters become views."""
    weights = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(weights, parameters)
    return weights


class FlatAdam:
    """Makes the networks' weights and gradients views of one vector each, and steps with torch's Adam."""

    def __init__(self, networks: Sequence[nn.Module], max_gradient: float | None, decay: float = 0.0) -> None:
        self.max_gradient, self.decay = max_gradient, decay
        groups = [trainable(network) for network in networks]
        parameters = [parameter for group in groups for parameter in group]
        self.weights = flatten_weights(parameters)
        self.gradient, sizes = torch.zeros_like(self.weights), [parameter.numel() for parameter in parameters]
        for parameter, gradient in zip(parameters, self.gradient.split(sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)
        self.by_network = self.gradient.split([sum(p.numel() for p in group) for group in groups])
        self.state = {name: torch.zeros_like(self.weights) for name in ("first", "second")}
        self.state["steps"] = self.weights.new_zeros(())

    def step(self, rate: float) -> None:
        """Use up the gradient, after adding that of decay·Σθ² and limiting each network's norm."""
        if self.decay:
            self.gradient.add_(self.weights, alpha=2 * self.decay)
        for gradient in self.by_network if self.max_gradient else ():
            if (norm := torch.linalg.vector_norm(gradient).item()) > self.max_gradient:
                gradient *= self.max_gradient / norm
        first, second, steps = ([tensor] for tensor in self.state.values())
        adam(
            [self.weights], [self.gradient], first, second, [], steps, fused=True, lr=rate,
            beta1=FIRST_DECAY, beta2=SECOND_DECAY, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
        )  # fmt: skip
        self.gradient.zero_()

    def state_dict(self) -> dict[str, Any]:
        return to_arrays(self.state)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(torch.tensor(state[name]))
