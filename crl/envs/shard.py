"""Some of a user's environments, stepped in turn in one process."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from crl.core.errors import InputError, RunError
from crl.envs.checker import is_number, start, unpack


class Shard:
    """Its arrays cover its own rows. `space` is flat or Discrete; `signals` has the values when absent."""

    def __init__(
        self, factory: Callable[[], gymnasium.Env], rows: range, space: Any, signals: Mapping[str, float]
    ) -> None:
        self.envs, self.rows, self.signals = [factory() for _ in rows], rows, signals
        if len({id(env.unwrapped) for env in self.envs}) < len(rows):
            raise InputError("the factory must make a new environment on every call")
        self.observations = np.zeros((len(rows), *space.shape), space.dtype)

    def reset(self, mask: np.ndarray, seeds: np.ndarray, contexts: np.ndarray) -> np.ndarray:
        for row in np.flatnonzero(mask).tolist():
            with self._blame(row, "reset"):
                self._observe(row, start(self.envs[row], int(seeds[row]), contexts[row]))
        return self.observations

    def step(self, mask: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The observations, the signals (n, k), and whether each terminated and was truncated (n, 2)."""
        signals, ends = np.zeros((len(mask), len(self.signals))), np.zeros((len(mask), 2), dtype=bool)
        for row in np.flatnonzero(mask).tolist():
            with self._blame(row, "step"):
                observation, emitted, *ends[row] = unpack(self.envs[row].step(actions[row].copy()))
                self._observe(row, observation)
                for column, (name, absent) in enumerate(self.signals.items()):
                    value = emitted.get(name, absent)
                    signals[row, column : column + 1] = value if is_number(value) else np.nan
        return self.observations, signals, ends

    def state(self) -> list[Any] | None:
        """Only the outermost environment is asked, since a wrapper may hold state of its own."""
        if not all(hasattr(env, "state_dict") and hasattr(env, "load_state_dict") for env in self.envs):
            return None
        return [[env.state_dict(), env.np_random.bit_generator.state] for env in self.envs]  # type: ignore[attr-defined]

    def restore(self, states: list[Any], observations: np.ndarray) -> None:
        self.observations[:] = observations
        for env, (state, rng) in zip(self.envs, states, strict=True):
            env.load_state_dict(state)  # type: ignore[attr-defined]
            env.np_random.bit_generator.state = rng

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _observe(self, row: int, observation: Any) -> None:
        indexed = self.observations.ndim == 1
        self.observations[row] = (
            observation if indexed else spaces.flatten(self.envs[row].observation_space, observation)
        )

    @contextlib.contextmanager
    def _blame(self, row: int, method: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise RunError(
                f"environment {self.rows[row]} failed in {method}(): {type(error).__name__}: {error}"
            ) from error
