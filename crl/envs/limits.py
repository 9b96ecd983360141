"""What a problem's criteria do to the length of an episode."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from crl.core.criteria import Average, Criterion, Discounted, Horizon
from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.core.task import Task

NEGLIGIBLE_DISCOUNT = 1e-4


def steps_needed(criterion: Criterion, otherwise: int) -> int:
    """After this many steps, nothing more counts under the criterion."""
    if isinstance(criterion, Horizon):
        return criterion.steps
    if isinstance(criterion, Discounted):
        return math.floor(math.log(NEGLIGIBLE_DISCOUNT, criterion.discount)) + 1 if criterion.discount else 1
    return otherwise


def make_envs(task: Task, problem: Problem, count: int, threads: int, episode_limit: int) -> VectorEnv:
    """The task's environments, with episodes that last as long as the problem needs."""
    if isinstance(problem.criterion, Average) and set(problem.criteria) != {Average()}:
        raise InputError(
            "an average problem has no episodes to sum over, so its constraints must be averages too"
        )
    envs = task.make(count, threads)
    if isinstance(problem.criterion, Horizon):
        if any(isinstance(own, Horizon) and own.steps > problem.criterion.steps for own in problem.criteria):
            raise InputError(
                f"a constraint's horizon cannot be longer than the problem's, {problem.criterion}"
            )
        return FiniteHorizon(envs, problem.criterion.steps, len(task.contexts))
    if task.max_steps is not None or isinstance(problem.criterion, Average):
        return envs
    return TimeLimit(envs, max(steps_needed(criterion, episode_limit) for criterion in problem.criteria))


class TimeLimit(VectorWrapper):
    """Truncates episodes, so that learners bootstrap."""

    def __init__(self, envs: VectorEnv, limit: int) -> None:
        super().__init__(envs)
        self.limit, self.elapsed = limit, np.zeros(envs.num_envs, dtype=np.int64)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.elapsed[(options or {}).get("reset_mask", slice(None))] = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        self.elapsed += 1
        return observations, rewards, terminated, truncated | (self.elapsed >= self.limit) & ~terminated, info

    def state_dict(self) -> dict[str, Any] | None:
        inner = state_of(self.env)
        return inner and {"inner": inner, "elapsed": self.elapsed.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.env.load_state_dict(state["inner"])  # type: ignore[attr-defined]
        self.elapsed[:] = state["elapsed"]


class FiniteHorizon(TimeLimit):
    """Terminates after T steps, and adds the time so far to the observation, just before the context."""

    def __init__(self, envs: VectorEnv, horizon: int, context_size: int) -> None:
        super().__init__(envs, horizon)
        space = envs.single_observation_space
        if isinstance(space, spaces.Discrete):
            self.place = 1
            self.single_observation_space = spaces.MultiDiscrete(
                [space.n, horizon + 1], start=[space.start, 0]
            )
        elif isinstance(space, spaces.Box):
            self.place = space.low.size - context_size
            low, high = np.insert(space.low, self.place, 0), np.insert(space.high, self.place, horizon)
            self.single_observation_space = spaces.Box(low, high, dtype=low.dtype.type)
        else:
            raise InputError(f"a horizon needs Box or Discrete observations, not {space}")
        self.observation_space = batch_space(self.single_observation_space, envs.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, info = super().reset(seed=seed, options=options)
        return self._timed(observations), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = super().step(actions)
        over = self.elapsed >= self.limit
        return self._timed(observations), rewards, terminated | over, truncated & ~over, info

    def _timed(self, observations: np.ndarray) -> np.ndarray:
        time = np.minimum(self.elapsed, self.limit)
        return np.insert(observations.reshape(self.num_envs, -1), self.place, time, axis=1)


def state_of(envs: VectorEnv) -> dict[str, Any] | None:
    """The environments' state, or None if they cannot save it."""
    return envs.state_dict() if hasattr(envs, "state_dict") else None
