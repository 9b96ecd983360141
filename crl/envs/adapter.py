"""A factory of plain Gymnasium environments as a task."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from crl.core.errors import InputError
from crl.core.task import Task
from crl.envs.batched import BatchedEnv


class GymnasiumTask(Task):
    """The signals are the reward and every number in `info` on a first, trial step."""

    def __init__(self, factory: Callable[[], gymnasium.Env]) -> None:
        self.factory = factory
        with factory() as env:
            env.reset(seed=0)
            env.action_space.seed(0)
            info = env.step(env.action_space.sample())[-1]
            self.max_steps = env.spec.max_episode_steps if env.spec else None
        self.signals = (
            "reward",
            *(name for name, value in info.items() if _is_number(value) and name != "reward"),
        )

    def make(self, count: int, threads: int = 1) -> "GymnasiumEnvs":
        return GymnasiumEnvs([self.factory() for _ in range(count)], self.signals)


class GymnasiumEnvs(BatchedEnv):
    """Steps plain environments in turn. Observations other than Discrete ones are flattened."""

    def __init__(self, envs: list[gymnasium.Env], signals: tuple[str, ...]) -> None:
        if len({id(env.unwrapped) for env in envs}) < len(envs):
            raise InputError("the factory must make a new environment on every call")
        if not isinstance(envs[0].observation_space, spaces.Discrete):
            envs = [gymnasium.wrappers.FlattenObservation(env) for env in envs]
        space = envs[0].observation_space
        super().__init__(len(envs), space, envs[0].action_space)
        self.envs, self.signals = envs, signals
        self.observations = np.zeros((len(envs), *(space.shape or ())), space.dtype)
        self.timed_out = np.zeros(len(envs), dtype=bool)

    def restart(self, rows: np.ndarray) -> None:
        for row in rows:
            self.observations[row], _ = self.envs[row].reset(seed=int(self.np_random.integers(2**31)))

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        signals = {name: np.zeros(self.num_envs) for name in self.signals}
        terminated = np.zeros(self.num_envs, dtype=bool)
        for row in np.flatnonzero(self.running):
            step = self.envs[row].step(actions[row])
            self.observations[row], reward, terminated[row], self.timed_out[row], info = step
            for name, column in signals.items():
                column[row] = reward if name == "reward" else info.get(name, np.nan)
        return signals, terminated

    def sense(self) -> np.ndarray:
        return self.observations

    def out_of_time(self) -> np.ndarray:
        return self.timed_out

    def state_dict(self) -> None:  # type: ignore[override]
        """Plain environments cannot save their state."""

    def close_extras(self, **kwargs: Any) -> None:
        for env in self.envs:
            env.close()


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.bool_)
