"""Environments in play: the one place where they are stepped, checked and added up."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from crl.core.episodes import Ledger
from crl.core.errors import RunError
from crl.core.problem import Problem
from crl.envs.limits import state_of


class Player:
    """Training and evaluation both step through this."""

    def __init__(
        self, envs: VectorEnv, problem: Problem, dimensions: int, extra_signals: Sequence[str] = ()
    ) -> None:
        self.envs, self.problem, self.signal_names = envs, problem, (*problem.signals, *extra_signals)
        self.ledger = Ledger(problem, envs.num_envs, dimensions)
        self.observations = np.empty(0)
        self.steps = 0  # over all environments

    def start(self, mask: np.ndarray, contexts: np.ndarray, seed: int | None = None) -> None:
        """Begin new episodes in the masked environments, one context each."""
        self.ledger.open(mask, contexts)
        options = {"reset_mask": mask.copy()} | (
            {"context": self.ledger.contexts.copy()} if contexts.size else {}
        )
        self.observations = self._finite("observation", self.envs.reset(seed=seed, options=options)[0])

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the problem's signals and then the extra ones, who terminated, and who was truncated."""
        observations, rewards, terminated, truncated, info = self.envs.step(actions)
        self.steps += len(actions)
        self.observations = self._finite("observation", observations)
        signals = np.empty((len(actions), len(self.signal_names)))
        for column, name in enumerate(self.signal_names):
            if name != "reward" and name not in info:
                raise RunError(f"the environments' info has no {name!r} at step {self.steps}")
            signals[:, column] = self._finite(name, rewards if name == "reward" else info[name])
        self.ledger.record(signals[:, : self.ledger.totals.shape[1]], info.get("success"))
        return signals, np.array(terminated, dtype=bool), np.array(truncated, dtype=bool)

    def state_dict(self) -> dict[str, Any]:
        episodes = {"envs": state_of(self.envs), "ledger": self.ledger.state_dict()}
        return episodes | {"observations": self.observations, "steps": self.steps}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.steps = state["steps"]
        if state["envs"] is not None:
            self.envs.load_state_dict(state["envs"])  # type: ignore[attr-defined]
            self.ledger.load_state_dict(state["ledger"])
            self.observations = state["observations"]

    def _finite(self, field: str, values: np.ndarray) -> np.ndarray:
        """A copy, since environments may reuse their arrays."""
        values = np.array(values)
        if not np.isfinite(values).all():
            where = tuple(np.argwhere(~np.isfinite(values))[0])
            raise RunError(
                f"{field!r} is missing or not finite ({values[where]}) in environment {where[0]}"
                f" at step {self.steps}"
            )
        return values
