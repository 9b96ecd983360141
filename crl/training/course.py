"""A run as seen from outside the learner: environments under a curriculum, and how they went."""

import contextlib
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from crl.core.errors import InputError, RunError
from crl.core.task import Task
from crl.core.trajectories import Recorder, Trajectory
from crl.dual.controller import MultiplierRangeWarning
from crl.training.agents import Agent, policy_of, restore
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


class Course:
    """Whoever learns calls `step` for every action and `report` after every update."""

    resumable = True
    sees_critic = False  # a learner that brings its own loop keeps its critic to itself

    def __init__(self, plan: Plan, task: Task, count: int, extra_signals: Sequence[str] = ()) -> None:
        self.plan, self.config, self.problem, self.task = plan, plan.config, plan.problem, task
        self.count, self.total_steps = count, self.config.steps - self.config.steps % count
        self.rngs = {purpose: stream(self.config.seed, purpose) for purpose in STREAMS[:3]}
        self.seconds: dict[str, float] = {}
        with self.timed("curriculum"):
            self.curriculum: Curriculum = plan.build(
                "curriculum", task.contexts, plan.problem, rng=self.rngs["curriculum"]
            )
        if not self.sees_critic:
            self.do_without_critic()
        self.recorder = Recorder() if getattr(self.curriculum, "needs_steps", False) else None
        self.player = make_player(plan, task, count, extra_signals)
        self.regret = Regret(self.problem, self.config.regret_block, len(task.contexts))
        self.restarts = 0
        self._begin_update()
        self.start_all()

    def run(self, after_update: Callable[[Update], None]) -> None:
        """Train to the last step."""
        raise NotImplementedError

    def agent(self) -> Agent:
        """What a user would deploy now."""
        raise NotImplementedError

    def trajectory(self, observations: np.ndarray, signals: np.ndarray) -> Trajectory:
        """The steps of one episode, as a teacher hears them."""
        rewards, columns = self.problem.sense * signals[:, 0], signals[:, : len(self.problem.signals)]
        return Trajectory(rewards, observations=observations, signals=columns)

    def do_without_critic(self) -> None:
        if getattr(self.curriculum, "needs_critic", False):
            teacher, learner = (self.plan.components[kind].name for kind in ("curriculum", "learner"))
            raise InputError(
                f"the curriculum {teacher!r} needs the learner's critic, and {learner!r} has none that it can"
                " use; choose another curriculum, or a learner from `crl list`"
            )

    @property
    def steps(self) -> int:
        return self.player.steps

    def start_all(self) -> None:
        self._start(np.ones(self.count, dtype=bool), int(self.rngs["environments"].integers(2**31)))

    def step(self, actions: np.ndarray, ends_batch: bool = False) -> tuple[np.ndarray, ...]:
        """Returns the signals, the observations before any reset, and who terminated and who was truncated.

        A continuing task is told in batches: `ends_batch` closes every episode's sums, and they run on.
        """
        player, observations = self.player, self.player.observations
        signals, terminated, truncated = player.step(actions)
        following, ended = player.observations, terminated | truncated
        self._signals.append(signals)
        if self.recorder:
            with self.timed("curriculum"):
                self.recorder.record(player.ledger.lengths - 1, observations=observations, signals=signals)
        if (closed := ended | ends_batch).any():
            self._close(closed)
        if ended.any():
            self._start(ended)
        return signals, following, terminated, truncated

    def finished(self) -> Episodes:
        """The episodes that have ended since the last report."""
        return Episodes.join(self._finished)

    def begun(self) -> np.ndarray:
        """The contexts of the episodes that took their first step since the last report, (n, d)."""
        ledger, ended, now = self.player.ledger, self.finished(), len(self._signals)
        ends = now - (self.steps - np.array(self._ended_at)) // self.count  # in steps since that report
        running = (ledger.lengths > 0) & (ledger.lengths <= now)
        return np.concatenate([ended.contexts[ended.lengths <= ends], ledger.contexts[running]])

    def report(self, smoothed: np.ndarray, multipliers: np.ndarray, figures: Mapping[str, float]) -> Update:
        """Count the regret since the last report, and evaluate if it is time."""
        if not all(parameter.isfinite().all() for parameter in policy_of(self.agent()).actor.parameters()):
            raise RunError(f"the policy's weights stopped being finite at step {self.steps}")
        episodes, ended_at = self.finished(), np.array(self._ended_at, dtype=np.int64)
        self.regret.add(episodes, ended_at, np.array(self._signals))
        before, evaluation = self.steps - self.count * len(self._signals), self.config.evaluation
        due = self.steps // evaluation.every > before // evaluation.every or self.steps == self.total_steps
        self._begin_update()
        with self.timed("evaluation"):
            target = self._evaluate() if due and evaluation.episodes else None
        support = self.curriculum.support() if due or before == 0 else None
        return Update(
            self.steps, episodes, ended_at, smoothed, multipliers, self.regret.report(), figures,
            self.curriculum.report(), target, support,
        )  # fmt: skip

    def close(self) -> None:
        self.player.envs.close()

    @contextlib.contextmanager
    def timed(self, part: str) -> Iterator[None]:
        """Time spent in a nested part counts there alone."""
        start, counted = time.perf_counter(), sum(self.seconds.values())
        yield
        nested = sum(self.seconds.values()) - counted
        self.seconds[part] = self.seconds.get(part, 0) + time.perf_counter() - start - nested

    def _begin_update(self) -> None:
        self._finished = [Episodes.none(self.problem, len(self.task.contexts))]
        self._ended_at: list[int] = []
        self._signals: list[np.ndarray] = []

    def _close(self, mask: np.ndarray) -> None:
        """Count these environments' episodes, and tell the teacher."""
        episodes = self.player.ledger.episodes(mask)
        self.player.ledger.open(mask, episodes.contexts)
        self._finished.append(episodes)
        self._ended_at += [self.steps] * len(episodes)
        with self.timed("curriculum"):
            if self.recorder:
                replays = map(self.recorder.replay, np.flatnonzero(mask).tolist(), episodes.lengths)
                self.curriculum.hear_steps(episodes, [self.trajectory(**fields) for fields in replays])
            self.curriculum.hear(episodes)

    def _start(self, mask: np.ndarray, seed: int | None = None) -> None:
        with self.timed("curriculum"):
            contexts = np.asarray(self.curriculum.sample(int(mask.sum())))
        if contexts.shape != (shape := (int(mask.sum()), len(self.task.contexts))):
            raise InputError(f"the curriculum's sample() must give the shape {shape}, not {contexts.shape}")
        self.player.start(mask, contexts, seed)

    def _evaluate(self) -> Episodes:
        """On a copy of the agent, with the same draws every time, so that it cannot disturb training."""
        rng = stream(self.config.seed, "monitoring")
        agent = restore(self.agent().state_dict(), **self.plan.agent_parts)
        policy_of(agent).rng = rng
        contexts = self.plan.task.contexts.target.sample(self.config.evaluation.episodes, rng)
        with warnings.catch_warnings(action="ignore", category=MultiplierRangeWarning):
            return play(self.plan, agent, contexts, int(rng.integers(2**31)))

    def state_dict(self) -> dict[str, Any]:
        """Whole only between updates."""
        return {name: getattr(self, name).state_dict() for name in ("player", "curriculum", "regret")} | {
            "rngs": {purpose: rng.bit_generator.state for purpose, rng in self.rngs.items()},
            "seconds": dict(self.seconds),
            "restarts": self.restarts,
            "steps": self.recorder.state_dict() if self.recorder else {},
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in ("player", "curriculum", "regret"):
            getattr(self, name).load_state_dict(state[name])
        if self.recorder:
            self.recorder.load_state_dict(state["steps"])
        for purpose, rng in self.rngs.items():
            rng.bit_generator.state = state["rngs"][purpose]
        self.seconds, self.restarts = dict(state["seconds"]), state["restarts"]
        if state["player"]["envs"] is None:
            self.restarts += 1
            self.start_all()
