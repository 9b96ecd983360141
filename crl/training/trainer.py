"""The one training loop: a curriculum picks contexts, environments play them, a learner updates."""

import contextlib
import time
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crl.core.criteria import Average
from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from crl.core.errors import RunError
from crl.core.task import FiniteTask
from crl.dual.controller import Controller, MultiplierRangeWarning
from crl.dual.rules import MultiplierRule
from crl.envs.augmented import AugmentedTask
from crl.learners.learner import Brief, Learner, Rollout
from crl.training.agents import Agent, LearnedMaximiser, policy_of, restore
from crl.training.evaluation import make_player, play
from crl.training.plan import Plan
from crl.training.regret import Regret

STREAMS = ("curriculum", "learner", "environments", "monitoring", "verdict")


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Each part of a run has its own generator, so that changing one leaves the others as they were."""
    return np.random.default_rng([seed, STREAMS.index(purpose)])


@dataclass(frozen=True)
class Update:
    """What one turn of the loop has to tell. Nothing in it feeds back into learning."""

    steps: int
    episodes: Episodes
    ended_at: np.ndarray  # the step count at the end of each episode
    smoothed: np.ndarray  # (m,): the values that the multipliers saw
    multipliers: np.ndarray
    regret: Mapping[str, float]
    learner: Mapping[str, float]
    curriculum: Mapping[str, float]
    target: Episodes | None  # an evaluation, when one was due
    support: np.ndarray | None  # the curriculum's distribution, at the same times


class Trainer:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.config, self.problem = plan, plan.config, plan.problem
        self.count = min(self.config.rollout.environments, self.config.steps)
        self.total_steps = self.config.steps - self.config.steps % self.count
        self.rngs = {purpose: stream(self.config.seed, purpose) for purpose in STREAMS[:3]}
        # Under augmentation the learner sees only the Lagrangian, while the logs still speak of the problem.
        self.augmented = (
            AugmentedTask(plan.task, plan.problem, self.config.augmentation) if self.config.augment else None
        )
        self.task = task = self.augmented or plan.task
        learned = self.augmented.problem if self.augmented else plan.problem
        self.player = make_player(plan, task, self.count, learned.signals if self.augmented else ())
        self.learned_columns = slice(-len(learned.signals), None)
        envs, available = self.player.envs, plan.task.available if isinstance(plan.task, FiniteTask) else None
        brief = Brief(
            envs.single_observation_space, envs.single_action_space, learned, available, self.config.device
        )
        self.learner: Learner = plan.build("learner", brief, rng=self.rngs["learner"])
        self.curriculum: Curriculum = plan.build(
            "curriculum", task.contexts, plan.problem, rng=self.rngs["curriculum"]
        )
        self.rule: MultiplierRule = plan.build("multiplier", len(learned.constraints))
        self.regret = Regret(self.problem, self.config.regret_block, len(task.contexts))
        self.recent = Episodes.none(self.problem, len(task.contexts))
        self.seconds: Counter[str] = Counter()
        self.restarts = 0
        self._start_all()

    @property
    def steps(self) -> int:
        return self.player.steps

    def update(self) -> Update:
        """Collect a rollout, move the multipliers, improve the policy, and evaluate if it is time."""
        before = self.steps
        with self._timed("rollout"):
            rollout, episodes, ended_at = self._collect()
        with self._timed("learner"):
            smoothed = self._move_multipliers(episodes)
            seen = replace(rollout, signals=rollout.signals[..., self.learned_columns])
            figures = self.learner.update(seen, self.rule.multipliers, before / self.total_steps)
        if not all(parameter.isfinite().all() for parameter in self.learner.policy.actor.parameters()):
            raise RunError(f"the policy's weights stopped being finite at step {self.steps}")
        self.regret.add(episodes, ended_at, rollout.signals)
        every = self.config.evaluation.every
        due = before == 0 or self.steps // every > before // every or self.steps == self.total_steps
        with self._timed("evaluation"):
            target = self._evaluate() if due and before and self.config.evaluation.episodes else None
        return Update(
            self.steps, episodes, ended_at, smoothed, self.rule.multipliers, self.regret.report(), figures,
            self.curriculum.report(), target, self.curriculum.support() if due else None,
        )  # fmt: skip

    def agent(self) -> Agent:
        """What a user would deploy now."""
        if not self.augmented:
            return self.learner.policy
        space = self.player.envs.env.single_observation_space  # type: ignore[attr-defined]
        maximiser = LearnedMaximiser(self.learner.policy, space, self.augmented.ceilings)
        return Controller(maximiser, self.problem, self.rule, self.config.augmentation.epoch)

    def close(self) -> None:
        self.player.envs.close()

    def _collect(self) -> tuple[Rollout, Episodes, np.ndarray]:
        player, policy = self.player, self.learner.policy
        length = max(1, min(self.config.rollout.steps, self.total_steps - self.steps) // self.count)
        continuing = isinstance(self.problem.criterion, Average)
        steps, finished, ended_at = [], [self.recent[:0]], []
        for step in range(1, length + 1):
            observations = player.observations
            draws = policy.draw(observations, policy.rng)
            signals, terminated, truncated = player.step(policy.actor.to_space(draws))
            steps.append((observations, draws, signals, player.observations, terminated, truncated))
            ended = terminated | truncated
            # A continuing task is told in batches, one a rollout, and its environments run on.
            closed = ended | (continuing and step == length)
            if closed.any():
                finished.append(player.ledger.episodes(closed))
                ended_at += [self.steps] * len(finished[-1])
                player.ledger.open(closed, finished[-1].contexts)
                with self._timed("curriculum"):
                    self.curriculum.hear(finished[-1])
            if ended.any():
                self._start(ended)
        rollout = Rollout(*(np.stack(column) for column in zip(*steps, strict=True)))
        return rollout, Episodes.join(finished), np.array(ended_at, dtype=np.int64)

    def _start(self, mask: np.ndarray, seed: int | None = None) -> None:
        with self._timed("curriculum"):
            contexts = self.curriculum.sample(int(mask.sum()))
        self.player.start(mask, contexts, seed)

    def _start_all(self) -> None:
        self._start(np.ones(self.count, dtype=bool), int(self.rngs["environments"].integers(2**31)))

    def _move_multipliers(self, episodes: Episodes) -> np.ndarray:
        """They hold still if no episode has ended. Returns the values that they saw, (m,)."""
        feedback = self.config.feedback
        if not len(episodes) or self.augmented:
            return np.full(len(self.rule.multipliers), np.nan)
        self.recent = Episodes.join([self.recent, episodes])[-(feedback.window or len(episodes)) :]
        means = self.recent.totals.mean(axis=0) if feedback.undiscounted else self.recent.mean(self.problem)
        self.rule.update(self.problem.violations(means[1:]))
        return means[1:]

    def _evaluate(self) -> Episodes:
        """On a copy of the agent, with the same draws every time, so that it cannot disturb training."""
        rng = stream(self.config.seed, "monitoring")
        agent = restore(self.agent().state_dict(), type(self.rule))
        policy_of(agent).rng = rng
        contexts = self.plan.task.contexts.target.sample(self.config.evaluation.episodes, rng)
        with warnings.catch_warnings(action="ignore", category=MultiplierRangeWarning):
            return play(self.plan, agent, contexts, int(rng.integers(2**31)))

    @contextlib.contextmanager
    def _timed(self, part: str) -> Iterator[None]:
        """Time spent in a nested part counts there alone."""
        start, counted = time.perf_counter(), self.seconds.total()
        yield
        self.seconds[part] += time.perf_counter() - start - (self.seconds.total() - counted)  # type: ignore[assignment]

    def _stateful(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("player", "learner", "curriculum", "rule", "regret")}

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._stateful().items()} | {
            "rngs": {purpose: rng.bit_generator.state for purpose, rng in self.rngs.items()},
            "recent": vars(self.recent),
            "seconds": dict(self.seconds),
            "restarts": self.restarts,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, part in self._stateful().items():
            part.load_state_dict(state[name])
        for purpose, rng in self.rngs.items():
            rng.bit_generator.state = state["rngs"][purpose]
        self.recent, self.seconds = Episodes(**state["recent"]), Counter(state["seconds"])
        self.restarts = state["restarts"]
        if state["player"]["envs"] is None:
            self.restarts += 1
            self._start_all()
