"""A final policy across its target contexts, one by one."""

from pathlib import Path

import numpy as np
import pandas as pd

from crl.core import archive
from crl.core.contexts import Box, Distribution
from crl.training.agents import Agent, policy_of
from crl.training.evaluation import play
from crl.training.folder import SURVEY
from crl.training.plan import Plan
from crl.training.process import thread_limits
from crl.training.run import Run

CELLS = (25, 5)


def survey_contexts(target: Distribution) -> np.ndarray:
    """(n, d): the centres of 25 × 5 cells over a box's first two entries, with the others at their least.

    For a goal that is the smallest tolerance. Any other distribution gives a fixed sample.
    """
    if not isinstance(target, Box):
        return np.unique(target.sample(CELLS[0] * CELLS[1], np.random.default_rng(0)), axis=0)
    shares = [(np.arange(count) + 0.5) / count for count in CELLS] + [np.zeros(1)] * len(target.low)
    points = np.stack(np.meshgrid(*shares[: len(target.low)]), axis=-1).reshape(-1, len(target.low))
    return np.unique(target.low + points * target.sides, axis=0)


def survey(plan: Plan, agent: Agent) -> pd.DataFrame:
    """One episode in each of those contexts, with sampled actions."""
    space, policy = plan.task.contexts, policy_of(agent)
    policy.rng = np.random.default_rng(plan.config.seed)
    with thread_limits(plan.config.threads, policy.actor):
        episodes = play(plan, agent, survey_contexts(space.target), int(policy.rng.integers(2**31)))
    columns = [
        *(f"context/{name}" for name in space.names),
        "success",
        "objective",
        *(f"value/{name}" for name in plan.problem.names),
    ]
    return pd.DataFrame(np.c_[episodes.contexts, episodes.success, episodes.values], columns=columns)


def save_survey(run: Run) -> None:
    """A sweep does this beside the training, so that a report need not play a hundred policies."""
    if run.plan.task.contexts:
        table = survey(run.plan, run.policy)
        with archive.atomically(Path(run.path, SURVEY)) as file:
            table.to_csv(file, index=False)
