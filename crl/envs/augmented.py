"""Any task with time-average constraints, with the multipliers as further context."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from crl.core.contexts import Box, Contexts
from crl.core.criteria import Average
from crl.core.problem import Problem
from crl.core.task import Task
from crl.dual import augmentation
from crl.dual.augmentation import AugmentationSettings, WithMultipliers
from crl.envs.limits import TimeLimit

LAGRANGIAN = "lagrangian"


class AugmentedTask(Task):
    """Emits the signal "lagrangian" beside the task's own. Its problem is to maximise that, unconstrained."""

    problem: Problem = Problem(Average(), maximize=LAGRANGIAN)

    def __init__(self, base: Task, constrained: Problem, settings: AugmentationSettings) -> None:
        augmentation.require_time_averages(constrained)
        self.base, self.constrained, self.ceilings = base, constrained, settings.ceilings(constrained)
        self.signals, self.max_steps, own = (*base.signals, LAGRANGIAN), settings.episode_steps, base.contexts
        self.contexts = Contexts(
            (*own.names, *(f"multiplier {name}" for name in constrained.names)),
            Box(np.append(own.bounds.low, 0 * self.ceilings), np.append(own.bounds.high, self.ceilings)),
            *(
                WithMultipliers(part, self.ceilings, settings.zero_share)
                for part in (own.initial, own.target)
            ),
        )

    def make(self, count: int, threads: int = 1) -> VectorEnv:
        return AugmentedEnvs(self.base.make(count, threads), self)


class AugmentedEnvs(TimeLimit):
    def __init__(self, envs: VectorEnv, task: AugmentedTask) -> None:
        super().__init__(envs, task.max_steps or 1)
        self.problem, self.split = task.constrained, len(task.base.contexts)
        self.multipliers = np.zeros((envs.num_envs, len(task.ceilings)))
        self.single_observation_space = augmentation.augmented_space(
            envs.single_observation_space, task.ceilings
        )
        self.observation_space = batch_space(self.single_observation_space, envs.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """The options must hold "reset_mask" and "context"."""
        mask, context = (options or {})["reset_mask"], (options or {})["context"]
        self.multipliers[mask] = context[mask, self.split :]
        inner = {"reset_mask": mask} | ({"context": context[:, : self.split]} if self.split else {})
        observations, info = super().reset(seed=seed, options=inner)
        return augmentation.augment(observations, self.env.single_observation_space, self.multipliers), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = super().step(actions)
        signals = np.column_stack(
            [rewards if name == "reward" else info[name] for name in self.problem.signals]
        )
        info = info | {LAGRANGIAN: augmentation.lagrangian_reward(self.problem, signals, self.multipliers)}
        augmented = augmentation.augment(observations, self.env.single_observation_space, self.multipliers)
        return augmented, rewards, terminated, truncated, info

    def state_dict(self) -> dict[str, Any] | None:
        state = super().state_dict()
        return state and state | {"multipliers": self.multipliers.copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.multipliers[:] = state["multipliers"]
