"""The one training loop: a curriculum picks contexts, environments play them, a learner updates."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from crl.core.criteria import Average
from crl.core.episodes import Episodes, averaged, horizons
from crl.core.task import FiniteContextualTask, FiniteTask
from crl.core.trajectories import Trajectory
from crl.dual.controller import Controller
from crl.dual.rules import MultiplierRule
from crl.envs.augmented import AugmentedTask
from crl.learners.learner import Brief, Learner, Rollout, Standing
from crl.training.agents import Agent, LearnedMaximiser
from crl.training.course import Course, Update
from crl.training.plan import Plan


class Trainer(Course):
    sees_critic = True

    def __init__(self, plan: Plan) -> None:
        config, task = plan.config, plan.task
        # Under augmentation the learner sees only the Lagrangian, while the logs still speak of the problem.
        self.augmented = AugmentedTask(task, plan.problem, config.augmentation) if config.augment else None
        self.learned = learned = self.augmented.problem if self.augmented else plan.problem
        count = min(config.rollout.environments, config.steps)
        super().__init__(plan, self.augmented or task, count, learned.signals if self.augmented else ())
        envs, available = self.player.envs, task.available if isinstance(task, FiniteTask) else None
        brief = Brief(
            envs.single_observation_space, envs.single_action_space, learned, available, config.device,
            plan.agent_parts.get("network"),
        )  # fmt: skip
        self.learner: Learner = plan.build("learner", brief, rng=self.rngs["learner"])
        self.critic: Any = getattr(self.learner, "critic", None)
        if self.critic is None:
            self.do_without_critic()
        self.rule: MultiplierRule = plan.build("multiplier", len(learned.constraints) * self.learner.priced)
        self.recent = self.finished()

    def run(self, after_update: Callable[[Update], None]) -> None:
        while self.steps < self.total_steps:
            after_update(self.update())

    def update(self) -> Update:
        """Collect a rollout, move the multipliers, improve the policy."""
        remaining = 1 - self.steps / self.total_steps
        with self.timed("rollout"):
            rollout = self._collect()
        with self.timed("evaluation"):
            self._count_exact_regret()
        with self.timed("learner"):
            smoothed = self._move_multipliers(self.finished())
            figures = self.learner.update(rollout, self._standing(remaining))
        return self.report(smoothed, self.rule.multipliers, figures)

    def _collect(self) -> Rollout:
        policy, continuing, steps = self.learner.policy, isinstance(self.problem.criterion, Average), []
        length = max(1, min(self.config.rollout.steps, self.total_steps - self.steps) // self.count)
        for step in range(1, length + 1):
            observations, times = self.player.observations, self.player.ledger.lengths.copy()
            draws = policy.draw(observations, policy.rng)
            signals, following, terminated, truncated = self.step(
                policy.actor.to_space(draws), ends_batch=continuing and step == length
            )
            if continuing:  # a time average runs on through the restart, so ending an episode gains nothing
                following = following.copy()
                following[terminated] = self.player.observations[terminated]
                terminated = np.zeros_like(terminated)
            outcome = (following, terminated, truncated, times)
            steps.append((observations, draws, signals[:, -1 - len(self.learned.constraints) :], *outcome))
        return Rollout(*(np.stack(column) for column in zip(*steps, strict=True)))

    def trajectory(self, observations: np.ndarray, signals: np.ndarray) -> Trajectory:
        rewards = self.learned.sense * signals[:, -len(self.learned.signals)]
        steps = replace(super().trajectory(observations, signals), rewards=rewards)
        if self.critic is None:
            return steps
        values = self.critic.values(self.learner.policy.features(observations))
        return replace(steps, values=values[:, 0], discount=self.critic.discounts[0])

    def _count_exact_regret(self) -> None:
        """Of the policy that played the rollout, so before it changes."""
        if isinstance(self.task, FiniteContextualTask):
            values = self.task.context_values(self.learner.policy.probabilities, self.begun(), self.problem)
            if len(values) and np.isfinite(values).all():
                self.regret.add_exact(values)

    def _move_multipliers(self, episodes: Episodes) -> np.ndarray:
        """They hold still if no episode has ended. Returns the values that they saw, (m,)."""
        feedback = self.config.feedback
        if not len(episodes) or self.augmented:
            return np.full(len(self.learned.constraints), np.nan)
        self.recent = Episodes.join([self.recent, episodes])[-(feedback.window or len(episodes)) :]
        values = self._recent_values()
        if self.learner.priced:
            self.rule.update(self.problem.violations(values))
        return values

    def _recent_values(self) -> np.ndarray:
        means = self.recent.mean(self.problem)
        if self.config.feedback.undiscounted:
            means = np.where(averaged(self.problem), means, self.recent.totals.mean(axis=0))
        return means[1:]

    def _standing(self, remaining: float) -> Standing:
        zeros = np.zeros(len(self.learned.constraints))
        multipliers = self.rule.multipliers if self.learner.priced else zeros
        if not len(self.recent):
            return Standing(remaining, multipliers, zeros, zeros + 1)
        violations = self.problem.violations(self._recent_values())
        steps = horizons(self.recent, self.problem.criteria[1:])
        return Standing(remaining, multipliers, violations, steps)

    def agent(self) -> Agent:
        if not self.augmented:
            return self.learner.policy
        space = self.player.envs.env.single_observation_space  # type: ignore[attr-defined]
        maximiser = LearnedMaximiser(self.learner.policy, space, self.augmented.ceilings)
        return Controller(maximiser, self.problem, self.rule, self.config.augmentation.epoch)

    def state_dict(self) -> dict[str, Any]:
        own = {
            "learner": self.learner.state_dict(),
            "rule": self.rule.state_dict(),
            "recent": vars(self.recent),
        }
        return super().state_dict() | own

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self.learner.load_state_dict(state["learner"])
        self.rule.load_state_dict(state["rule"])
        self.recent = Episodes(**state["recent"])
