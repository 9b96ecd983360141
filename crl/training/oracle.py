"""A learner as the oracle of dual descent."""

import contextlib
from typing import Any

import numpy as np

from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.core.task import FiniteTask
from crl.dual.descent import Response
from crl.dual.rules import Fixed
from crl.learners.policy import Policy
from crl.training.evaluation import play
from crl.training.plan import make_plan
from crl.training.process import thread_limits
from crl.training.trainer import Trainer


class LearnerOracle:
    """Each call trains a new learner for `steps` steps at fixed multipliers, in the usual training loop.

    The task and the keywords are those of `crl.train`. A finite task's values are exact, and any other's
    are the means of `evaluation.final_episodes` episodes.
    """

    def __init__(
        self, task: Any, problem: Problem | None = None, *, steps: int = 20_000, **settings: Any
    ) -> None:
        own = {"task": task, "steps": steps, "multiplier": Fixed, "augment": False, "evaluation.episodes": 0}
        self.plan = make_plan(settings, own | ({"problem": problem} if problem else {}))
        self.problem, self.rng = self.plan.problem, np.random.default_rng(self.plan.config.seed)
        if not getattr(self.plan.components["learner"].source, "priced", False):
            raise InputError(
                f"{self.plan.components['learner'].name} takes no multipliers, so it is no oracle"
            )

    def __call__(self, multipliers: np.ndarray) -> Response:
        trainer = Trainer(self.plan)
        trainer.rule.multipliers = np.array(multipliers, dtype=float)
        policy = trainer.learner.policy
        with contextlib.closing(trainer), thread_limits(self.plan.config.threads, policy.actor):
            while trainer.steps < trainer.total_steps:
                trainer.update()
            return Response(policy, self._values(policy))

    def _values(self, policy: Policy) -> np.ndarray:
        task = self.plan.task
        if isinstance(task, FiniteTask):
            return task.exact_values(policy.probabilities, self.problem)
        contexts = task.contexts.target.sample(self.plan.config.evaluation.final_episodes, self.rng)
        return play(self.plan, policy, contexts, int(self.rng.integers(2**31))).mean(self.problem)
