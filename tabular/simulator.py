"""Many copies of a model, stepped as arrays."""

import numpy as np
from gymnasium import spaces

from crl.core.errors import InputError
from crl.envs.batched import BatchedEnv
from tabular.model import Model


class Simulator(BatchedEnv):
    """Observations are state indices. A step emits the expected signals of its state and action.

    An episode terminates on an ending transition, and on entering a state where nothing more can happen.
    """

    state_arrays = ("state",)

    def __init__(self, model: Model, count: int) -> None:
        super().__init__(count, spaces.Discrete(len(model.states)), spaces.Discrete(len(model.actions)))
        self.model, self.final = model, model.final
        self.state = np.zeros(count, dtype=np.int64)
        self.choices = np.where(
            model.available, np.cumsum(model.available).reshape(model.available.shape) - 1, -1
        )
        self.start_edges = np.cumsum(model.initial)
        # Row i of the transitions covers the stretch edges[indptr[i]] to edges[indptr[i + 1]].
        self.edges = np.concatenate([[0], np.cumsum(model.dynamics.transitions.data)])
        self.successors = np.append(model.dynamics.transitions.indices, 0)

    def restart(self, rows: np.ndarray) -> None:
        draws = self.np_random.random(len(rows)) * self.start_edges[-1]
        self.state[rows] = np.searchsorted(self.start_edges, draws, side="right")

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        dynamics, choices = self.model.dynamics, self._chosen(actions)
        first, last = dynamics.transitions.indptr[choices], dynamics.transitions.indptr[choices + 1] - 1
        draws = self.np_random.random(self.num_envs) - dynamics.ending[choices]
        entries = np.minimum(np.searchsorted(self.edges, self.edges[first] + draws, side="right") - 1, last)
        self.state = np.where(draws < 0, self.state, self.successors[entries])
        return self._signals(choices), (draws < 0) | self.final[self.state]

    def sense(self) -> np.ndarray:
        return self.state

    def _chosen(self, actions: np.ndarray) -> np.ndarray:
        known = np.clip(actions, 0, self.choices.shape[1] - 1).astype(np.int64)
        choices = np.where(known == actions, self.choices[self.state, known], -1)
        if choices.min() < 0:
            row = int(np.argmin(choices))
            raise InputError(
                f"state {self.model.states[self.state[row]]!r} does not offer action {actions[row]}"
            )
        return choices

    def _signals(self, choices: np.ndarray) -> dict[str, np.ndarray]:
        signals = {name: payoff[choices] for name, payoff in self.model.payoffs.items()}
        signals.setdefault("reward", np.zeros(self.num_envs))
        if "success" in signals:
            # It is also read as a flag, where a chance of 0.1 would count as certain. Round without bias.
            signals["success"] = np.floor(signals["success"] + self.np_random.random(self.num_envs))
        return signals
