"""A least-squares GAN on the unit cube that also learns from negative examples."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import mse_loss

from crl.learners.networks import to_arrays, to_tensors

GENERATOR_WIDTH, DISCRIMINATOR_WIDTH, BATCH, RATE = 256, 128, 64, 1e-3


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Networks this small gain nothing from more, and the result must not depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class Network(nn.Sequential):
    """Two hidden layers, and their own optimiser."""

    def __init__(self, inputs: int, width: int, outputs: int, activation: nn.Module) -> None:
        first, second, last = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, outputs)
        super().__init__(first, activation, second, activation, last)
        self.optimiser = torch.optim.RMSprop(self.parameters(), RATE)

    def descend(self, loss: torch.Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward(inputs=list(self.parameters()))
        self.optimiser.step()

    def arrays(self) -> dict[str, Any]:
        moments = self.optimiser.state_dict()["state"].values()
        return {"weights": to_arrays(self.state_dict()), "moments": [to_arrays(each) for each in moments]}

    def load_arrays(self, state: Mapping[str, Any]) -> None:
        self.load_state_dict(to_tensors(state["weights"]))
        moments = dict(enumerate(map(to_tensors, state["moments"])))
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})


class LeastSquaresGAN:
    """D minimises E(D(x) − y)² + E(D(G(z)) + 1)² for labels y = ±1, and G minimises E(D(G(z)) − 1)².

    Inside, the cube is [−1, 1]^k: exactly the range of G's tanh, where the released code spans twice the box.
    """

    def __init__(self, dimensions: int, rng: np.random.Generator) -> None:
        self.dimensions = dimensions
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**31)))
            self.generator = Network(dimensions, GENERATOR_WIDTH, dimensions, nn.ReLU())
            self.discriminator = Network(dimensions, DISCRIMINATOR_WIDTH, 1, nn.LeakyReLU(0.2))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, k)."""
        with one_thread(), torch.no_grad():
            return (self._generate(count, rng).double().numpy() + 1) / 2

    def train(self, points: np.ndarray, positive: np.ndarray, steps: int, rng: np.random.Generator) -> None:
        """Points are (n, k), and whether each is one to imitate, (n,)."""
        real, labels = (torch.tensor(2.0 * part - 1, dtype=torch.float32) for part in (points, positive))
        with one_thread(), torch.enable_grad():
            for rows in torch.from_numpy(rng.integers(len(points), size=(steps, BATCH))):
                self._step(real[rows], labels[rows], self._generate(BATCH, rng))

    def state_dict(self) -> dict[str, Any]:
        return {"generator": self.generator.arrays(), "discriminator": self.discriminator.arrays()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.generator.load_arrays(state["generator"])
        self.discriminator.load_arrays(state["discriminator"])

    def _step(self, real: torch.Tensor, labels: torch.Tensor, generated: torch.Tensor) -> None:
        ones = torch.ones(len(generated))
        judged = self.discriminator(torch.cat([real, generated.detach()]))[:, 0]
        self.discriminator.descend(mse_loss(judged, torch.cat([labels, -ones])))
        self.generator.descend(mse_loss(self.discriminator(generated)[:, 0], ones))

    def _generate(self, count: int, rng: np.random.Generator) -> torch.Tensor:
        noise = rng.standard_normal((count, self.dimensions), dtype=np.float32)
        return self.generator(torch.from_numpy(noise)).tanh()
