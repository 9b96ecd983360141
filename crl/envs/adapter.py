"""A factory of plain Gymnasium environments as a task."""

import contextlib
import functools
import itertools
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces

from crl.core.contexts import NO_CONTEXTS, Contexts
from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.core.task import Task
from crl.envs.batched import BatchedEnv
from crl.envs.checker import attempt, check
from crl.envs.recipes import read_recipe
from crl.envs.shard import Shard
from crl.envs.workers import Local, Worker

WORTH_A_PROCESS = 1e-3  # seconds of stepping for each message, about ten times what the message costs


class GymnasiumTask(Task):
    """Making one checks the environment, and raises an `InputError` that names what is wrong.

    Costs come in `info`, or third in a step of six values. With `contexts`, each episode starts with
    `reset(options={"context": x})`, and x is appended to the observation.
    """

    def __init__(
        self,
        factory: Callable[[], gymnasium.Env],
        problem: Problem | None = None,
        contexts: Contexts = NO_CONTEXTS,
    ) -> None:
        if not callable(factory):
            raise InputError(f"give a function that makes a new environment on every call, not {factory!r}")
        self.factory, self.problem, self.contexts = factory, problem, contexts
        env = attempt("the factory", factory)
        findings = check(env, contexts)
        self.signals, self.step_seconds = findings.signals, findings.step_seconds
        self.max_steps = _time_limit(env)
        indexed = isinstance(env.observation_space, spaces.Discrete) and not contexts
        self.sensor_space = env.observation_space if indexed else _flat(env.observation_space)
        self.action_space = env.action_space
        env.close()

    def make(self, count: int, threads: int = 1) -> "GymnasiumEnvs":
        """Slow environments are spread over up to `threads` processes. The result is the same either way."""
        processes = min(threads, count, int(count * self.step_seconds / WORTH_A_PROCESS))
        return GymnasiumEnvs(self, count, processes if processes > 1 and _travels(self.factory) else 1)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_recipe("own", preset)


class GymnasiumEnvs(BatchedEnv):
    def __init__(self, task: GymnasiumTask, count: int, processes: int) -> None:
        super().__init__(count, task.sensor_space, task.action_space, task.contexts)
        self.signals = (*task.signals, *([] if "success" in task.signals else ["success"]))
        # Success is often reported only at the end. Any other gap is NaN, and stops a run that needs it.
        missing = dict.fromkeys(self.signals, np.nan) | (
            {"success": 0.0} if "success" in task.signals else {}
        )
        self.parts = list(itertools.pairwise(count * part // processes for part in range(processes + 1)))
        own, *others = (
            functools.partial(Shard, task.factory, range(*part), task.sensor_space, missing)
            for part in self.parts
        )
        self.shards: list[Local | Worker] = [Worker(cloudpickle.dumps(build)) for build in others]
        self.shards.insert(0, Local(own))
        self.observations, self.timed_out = np.empty(0), np.zeros(count, dtype=bool)

    def restart(self, rows: np.ndarray) -> None:
        seeds = np.full(self.num_envs, -1)
        seeds[rows] = self.np_random.integers(2**31, size=len(rows))
        self.observations = np.concatenate(self._everywhere("reset", seeds >= 0, seeds, self.context))

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        results = self._everywhere("step", self.running, actions)
        self.observations, signals, ends = map(np.concatenate, zip(*results, strict=True))
        self.timed_out = ends[:, 1]
        return dict(zip(self.signals, signals.T, strict=True)), ends[:, 0]

    def sense(self) -> np.ndarray:
        return self.observations

    def out_of_time(self) -> np.ndarray:
        return self.timed_out

    def state_dict(self) -> dict[str, Any] | None:  # type: ignore[override]
        """None unless the environments have `state_dict` and `load_state_dict` themselves."""
        states = self._everywhere("state")
        if None in states:
            return None
        return super().state_dict() | {
            "envs": list(itertools.chain(*states)),
            "observations": self.observations,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.observations = state["observations"]
        self._everywhere("restore", state["envs"], self.observations)

    def close_extras(self, **kwargs: Any) -> None:
        for shard in self.shards:
            shard.close()

    def _everywhere(self, method: str, *by_row: Any) -> list[Any]:
        for shard, (start, stop) in zip(self.shards, self.parts, strict=True):
            shard.ask(method, *(rows[start:stop] for rows in by_row))
        return [shard.result() for shard in self.shards]


def _time_limit(env: Any) -> int | None:
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            return env._max_episode_steps
        env = env.env
    return None


def _flat(space: spaces.Space) -> spaces.Box:
    flat: Any = spaces.flatten_space(space)
    with np.errstate(over="ignore"):  # a bound past float32's range means none
        return spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32))


def _travels(factory: Any) -> bool:
    """Whether another process can be given the factory: it may hold a lock or a connection."""
    with contextlib.suppress(TypeError, pickle.PicklingError):
        return bool(cloudpickle.dumps(factory))
    return False
