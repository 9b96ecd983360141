"""The base of our environments: n copies that step as arrays."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from crl.core.contexts import NO_CONTEXTS, Contexts
from crl.core.errors import InputError


class BatchedEnv(VectorEnv):
    """Nothing resets by itself: call `reset(options={"reset_mask": (n,), "context": (n, d)})`.

    Only the masked rows restart. A single context, (d,), serves them all; without one, they draw from the
    target. The context is the tail of the observation. Signals other than the reward, and "success" where
    there is one, come in `info` as (n,) arrays. The time limit is a truncation. An environment whose episode
    has ended may stand still until it is reset.

    A subclass writes `restart`, `advance` and `sense`, and lists the arrays that hold its state.
    """

    state_arrays: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        count: int,
        sensor_space: spaces.Space,
        action_space: spaces.Space,
        contexts: Contexts = NO_CONTEXTS,
        max_steps: int | None = None,
    ) -> None:
        self.num_envs, self.contexts, self.max_steps = count, contexts, max_steps
        self.metadata = {"autoreset_mode": AutoresetMode.DISABLED}
        self.single_observation_space = _with_context(sensor_space, contexts)
        self.single_action_space = action_space
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(action_space, count)
        self.context = np.zeros((count, len(contexts)))
        self.elapsed = np.zeros(count, dtype=np.int64)
        self.running = np.ones(count, dtype=bool)

    def restart(self, rows: np.ndarray) -> None:
        """Put these environments into a start state, using `self.context` and `self.np_random`."""
        raise NotImplementedError

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Take one step. Returns a new dictionary of signals, "reward" among them, and who terminated."""
        raise NotImplementedError

    def sense(self) -> np.ndarray:
        """The observations, without the context."""
        raise NotImplementedError

    def out_of_time(self) -> np.ndarray:
        return self.elapsed >= (self.max_steps or np.inf)

    def observe(self) -> np.ndarray:
        if not self.contexts:
            return np.array(self.sense(), dtype=self.single_observation_space.dtype)
        return np.concatenate([self.sense(), self.context], axis=1, dtype=np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        mask, context = (options or {}).get("reset_mask"), (options or {}).get("context")
        rows = np.arange(self.num_envs) if mask is None else np.flatnonzero(mask)
        if context is None:
            self.context[rows] = self.contexts.target.sample(len(rows), self.np_random)
        else:
            self.context[rows] = self._rows_of(np.asarray(context, dtype=float), rows)
        self.elapsed[rows], self.running[rows] = 0, True
        self.restart(rows)
        return self.observe(), {}

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        actions = np.asarray(actions)
        if actions.shape != self.action_space.shape:
            raise InputError(f"expected actions of shape {self.action_space.shape}, not {actions.shape}")
        signals, terminated = self.advance(actions)
        self.elapsed += 1
        truncated = self.out_of_time() & ~terminated
        self.running &= ~(terminated | truncated)
        return self.observe(), signals.pop("reward"), terminated, truncated, signals

    def state_dict(self) -> dict[str, Any]:
        names = ("context", "elapsed", "running", *self.state_arrays)
        arrays = {name: getattr(self, name).copy() for name in names}
        return {"arrays": arrays, "rng": self.np_random.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, array in state["arrays"].items():
            getattr(self, name)[...] = array
        self.np_random.bit_generator.state = state["rng"]

    def _rows_of(self, context: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if context.ndim == 2 and len(context) not in (self.num_envs, len(rows)):
            raise InputError(
                f"expected a context for each of {self.num_envs} environments, not {len(context)}"
            )
        chosen = (
            context[rows] if context.ndim == 2 and len(context) == self.num_envs else np.atleast_2d(context)
        )
        self.contexts.require_inside(chosen)
        return chosen


def _with_context(sensors: spaces.Space, contexts: Contexts) -> spaces.Space:
    if not contexts:
        return sensors
    if not isinstance(sensors, spaces.Box):
        raise InputError(f"a context can only follow Box observations, not {sensors}")
    low = np.concatenate([sensors.low, contexts.bounds.low], dtype=np.float32)
    return spaces.Box(low, np.concatenate([sensors.high, contexts.bounds.high], dtype=np.float32))
