"""Our tasks under Gymnasium's `crl/` namespace, for other libraries to use."""

import re
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from crl.core.registry import find, registered
from crl.core.task import Task


def register_environments() -> None:
    """`crl/NAME-v0` for every installed task. Nothing is imported until one is made."""
    for name in registered("task"):
        versioned = name if re.search(r"-v\d+$", name) else f"{name}-v0"
        gymnasium.register(f"crl/{versioned}", SingleEnv, vector_entry_point=make_batch, kwargs={"task": name})


def make_batch(task: str, num_envs: int = 1, threads: int = 1, **settings: Any) -> VectorEnv:
    source = find("task", task)
    made: Task = source(source.Settings(**settings)) if settings else source()
    return made.make(num_envs, threads)


class SingleEnv(gymnasium.Env):
    """A batch of one. `reset(options={"context": ...})` picks the context; otherwise it is a target one."""

    def __init__(self, task: str, render_mode: None = None, **settings: Any) -> None:
        self.batch = make_batch(task, **settings)
        self.observation_space, self.action_space = (
            self.batch.single_observation_space,
            self.batch.single_action_space,
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.batch.np_random = self.np_random
        return self.batch.reset(options=options)[0][0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.batch.step(np.asarray(action)[None])
        signals = {name: values[0].item() for name, values in info.items()}
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), signals

    def close(self) -> None:
        self.batch.close()
