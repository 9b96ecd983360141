"""Our tasks under Gymnasium's `crl/` namespace, for other libraries to use."""

import re
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from crl.core.errors import unknown
from crl.core.registry import find, registered
from crl.core.settings import Settings, validate
from crl.core.task import PlanarTask, Task


def register_environments() -> None:
    """`crl/NAME-v0` for every installed task. Nothing is imported until one is made."""
    for name in registered("task"):
        versioned = name if re.search(r"-v\d+$", name) else f"{name}-v0"
        gymnasium.register(
            f"crl/{versioned}",
            f"{__name__}:SingleEnv",
            vector_entry_point=f"{__name__}:make_batch",
            kwargs={"task": name},
        )


def make_batch(task: str, num_envs: int = 1, threads: int = 1, **settings: Any) -> VectorEnv:
    return _make_task(task, settings).make(num_envs, threads)


def _make_task(name: str, settings: dict[str, Any]) -> Task:
    source = find("task", name)
    checked = validate(getattr(source, "Settings", Settings), settings)
    return source(checked) if hasattr(source, "Settings") else source()


class SingleEnv(gymnasium.Env):
    """A batch of one. `reset(options={"context": ...})` picks the context; otherwise it is a target one.

    A task with a map can be made with `render_mode="rgb_array"`, and is then drawn from above.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 25}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None, **settings: Any) -> None:
        made = _make_task(task, settings)
        self.batch, self.render_mode = made.make(1), render_mode
        self.observation_space = self.batch.single_observation_space
        self.action_space = self.batch.single_action_space
        if not (isinstance(made, PlanarTask) or hasattr(self.batch, "draw_map")):
            self.metadata = {"render_modes": []}
        if render_mode not in (None, "rgb_array"):
            raise unknown("render mode", render_mode, ["rgb_array"])
        if render_mode:
            from crl.envs.camera import Camera

            self.camera = Camera(made, self.batch)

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

    def render(self) -> Any:
        return self.camera.picture() if self.render_mode else None

    def close(self) -> None:
        self.batch.close()
