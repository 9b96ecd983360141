"""Any task with time-average constraints, with the multipliers as further context."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from crl.core.contexts import Box, Contexts
from crl.core.criteria import Average
from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.core.task import Task
from crl.dual import augmentation
from crl.dual.augmentation import AugmentationSettings, WithMultipliers
from crl.envs.limits import state_of

LAGRANGIAN = "lagrangian"
STATE = ("context", "elapsed", "draws", "sensed")


class AugmentedTask(Task):
    """Emits the signal "lagrangian" beside the task's own. Its problem is to maximise that, unconstrained."""

    problem: Problem = Problem(Average(), maximize=LAGRANGIAN)
    max_steps: int

    def __init__(self, base: Task, constrained: Problem, settings: AugmentationSettings) -> None:
        augmentation.require_time_averages(constrained)
        self.base, self.constrained, self.ceilings = base, constrained, settings.ceilings(constrained)
        if LAGRANGIAN in constrained.signals:
            raise InputError(
                f"state augmentation keeps the name {LAGRANGIAN!r} for itself; rename that signal"
            )
        self.signals, self.max_steps, own = (*base.signals, LAGRANGIAN), settings.episode_steps, base.contexts
        # A task's own context takes effect only at a restart.
        self.restart_every = 1 if own else settings.restart_every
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


class AugmentedEnvs(VectorWrapper):
    """An episode is the time under one draw of the multipliers, and always ends by truncation.

    The task's own episodes restart within it, as they do in deployment. A learner that saw them terminate
    would hasten or delay the end for the sake of the sum, which a time average does not reward.
    """

    def __init__(self, envs: VectorEnv, task: AugmentedTask) -> None:
        super().__init__(envs)
        self.task, self.split, self.own_space = task, len(task.base.contexts), envs.single_observation_space
        self.single_observation_space = augmentation.augmented_space(self.own_space, task.ceilings)
        self.observation_space = batch_space(self.single_observation_space, envs.num_envs)
        self.context = np.zeros((envs.num_envs, len(task.contexts)))
        self.elapsed, self.draws = np.zeros((2, envs.num_envs), dtype=np.int64)
        self.sensed = np.empty(0)  # the task's own observations

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """The options must hold "reset_mask" and "context"."""
        mask, context = (options or {})["reset_mask"], (options or {})["context"]
        self.context[mask], self.elapsed[mask] = context[mask], 0
        # Staggered, so that every rollout holds environments of every age.
        due = (self.draws + np.arange(self.num_envs)) % self.task.restart_every == 0
        self._restart(mask & (due | (self.draws == 0) | (seed is not None)), seed)
        self.draws += mask
        return self._observe(), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self.sensed, rewards, terminated, truncated, info = self.env.step(actions)
        problem, multipliers = self.task.constrained, self.context[:, self.split :]
        named = {name: np.array(info[name]) for name in (*problem.signals, "success") if name in info}
        named["reward"] = rewards = np.array(rewards)
        signals = np.column_stack([named.get(name, np.nan + rewards) for name in problem.signals])
        named[LAGRANGIAN] = augmentation.lagrangian_reward(problem, signals, multipliers)
        self._restart(terminated | truncated)
        self.elapsed += 1
        return self._observe(), rewards, np.zeros_like(terminated), self.elapsed >= self.task.max_steps, named

    def state_dict(self) -> dict[str, Any] | None:
        inner = state_of(self.env)
        return inner and {"inner": inner} | {name: getattr(self, name).copy() for name in STATE}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.env.load_state_dict(state["inner"])  # type: ignore[attr-defined]
        vars(self).update({name: state[name].copy() for name in STATE})

    def _restart(self, mask: np.ndarray, seed: int | None = None) -> None:
        if mask.any():
            options = {"reset_mask": mask} | (
                {"context": self.context[:, : self.split]} if self.split else {}
            )
            self.sensed = self.env.reset(seed=seed, options=options)[0]

    def _observe(self) -> np.ndarray:
        return augmentation.augment(self.sensed, self.own_space, self.context[:, self.split :])
