"""`crl.evaluate`: the verdicts on a trained agent."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crl.core.contexts import Samples, as_rows
from crl.core.criteria import Total
from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.core.task import FiniteTask
from crl.dual.controller import Controller
from crl.learners.policy import Policy
from crl.training.agents import Agent, load_policy, policy_of
from crl.training.context_file import read_contexts
from crl.training.course import stream
from crl.training.evaluation import make_player, play
from crl.training.folder import RunFolder
from crl.training.plan import Plan
from crl.training.process import thread_limits
from crl.training.stored import STAND_INS, stored_plan, without_none
from crl.training.target import retarget
from crl.training.verdicts import summarise


def evaluate(
    path: str | Path,
    *,
    task: Any = None,
    network: Any = None,
    multiplier: Any = None,
    problem: Problem | Mapping[str, Any] | None = None,
    contexts: ArrayLike | str | Path | None = None,
    episodes: int | None = None,
    deterministic: bool = False,
    seed: int | None = None,
) -> dict[str, Any]:
    """The verdicts on a run's policy: by default on its own task, target contexts and problem.

    `contexts` is an array (n, d) or a CSV file. Each is played equally often, so `episodes` is rounded up.
    """
    policy = load_policy(path, network=network, multiplier=multiplier)
    plan = evaluation_plan(RunFolder(path), policy, task=task, problem=problem, seed=seed, episodes=episodes)
    count = plan.config.evaluation.final_episodes
    if contexts is None:
        return judge(plan, policy, count, deterministic=deterministic)
    names = plan.task.contexts.names
    points = read_contexts(Path(contexts), names) if isinstance(contexts, str | Path) else as_rows(contexts)
    if not len(points):
        raise InputError("give at least one context")
    plan.task.contexts.require_inside(points)
    return judge(plan, policy, -(-count // len(points)) * len(points), points, deterministic)


def evaluation_plan(
    folder: RunFolder,
    policy: Any,
    *,
    task: Any = None,
    problem: Any = None,
    seed: int | None = None,
    episodes: int | None = None,
) -> Plan:
    """The run's plan with these changes, if its policy fits them. A controller takes on the new levels."""
    if episodes is not None and episodes < 2:
        raise InputError(f"an interval needs at least 2 episodes, not {episodes}")
    changes = {"task": task, "problem": problem, "seed": seed, "evaluation.final_episodes": episodes}
    stored = {key: value for key, value in folder.settings().items() if key != "network"}
    plan = stored_plan(folder.path, stored | STAND_INS, without_none(changes))
    _require_same_spaces(plan, policy)
    if isinstance(policy, Controller):
        _retarget(policy, plan.problem)
    return plan


def _require_same_spaces(plan: Plan, policy: Any) -> None:
    with contextlib.closing(make_player(plan, plan.task, 1).envs) as envs:
        offered = (envs.single_observation_space, envs.single_action_space)
    trained = (getattr(policy, "maximiser", policy).observation_space, policy_of(policy).action_space)
    for own, other in zip(trained, offered, strict=True):
        if own.shape != other.shape or getattr(own, "n", None) != getattr(other, "n", None):
            raise InputError(f"the policy was trained for {own}, but this task has {other}")


def _retarget(controller: Controller, problem: Problem) -> None:
    own = controller.problem
    if (own.signals, own.criteria, own.sense, *own.signs) != (
        problem.signals,
        problem.criteria,
        problem.sense,
        *problem.signs,
    ):
        raise InputError(
            f"a controller takes new levels, but no other change to its problem, {own.to_dict()}"
        )
    controller.require(dict(zip(problem.names, problem.bounds, strict=True)))


def judge(
    plan: Plan, agent: Agent, episodes: int, contexts: np.ndarray | None = None, deterministic: bool = False
) -> dict[str, Any]:
    """The verdicts on an agent: on fresh target contexts, or on the given ones in turn."""
    task, problem, policy = plan.task, plan.problem, policy_of(agent)
    if contexts is not None and isinstance(task, FiniteTask):  # exact values are means over the target
        task, _ = retarget(task, Samples(contexts))
    policy.rng = rng = stream(plan.config.seed, "verdict")
    chosen = (
        task.contexts.target.sample(episodes, rng)
        if contexts is None
        else contexts[np.arange(episodes) % len(contexts)]
    )
    with thread_limits(plan.config.threads, policy.actor):
        played = play(plan, agent, chosen, int(rng.integers(2**31)), deterministic)
        # A controller has memory, so only its episodes can tell its values.
        exact = (
            _exact_values(task, policy, problem, deterministic)
            if isinstance(task, FiniteTask) and agent is policy
            else None
        )
    summary = summarise(played, problem, exact)
    summary["actions"] = "deterministic" if deterministic else "sampled"
    if exact is None and task.max_steps is None:
        _doubt_cut_totals(summary, played.lengths >= plan.config.rollout.episode_limit)
    if isinstance(agent, Controller):
        summary["left_trained_range"] = agent.left_range
    if isinstance(task, FiniteTask):
        optimum = task.optimum(problem)
        gap = None if optimum is None else problem.sense * (optimum - summary["objective"])
        summary |= {"values_are": "sampled" if exact is None else "exact", "optimum": optimum, "gap": gap}
    return summary


def _doubt_cut_totals(summary: dict[str, Any], cut: np.ndarray) -> None:
    """The total of an episode that we cut short is unknown."""
    totals = [row for row in summary["constraints"] if row["criterion"] == str(Total())]
    if totals and cut.any():
        summary["episodes_cut"] = int(cut.sum())
        for row in totals:
            row["verdict"] = "undecided"


def _exact_values(
    task: FiniteTask, policy: Policy, problem: Problem, deterministic: bool
) -> np.ndarray | None:
    """None where a total diverges: then the cut episodes are all there is to report."""

    def probabilities(observations: np.ndarray) -> np.ndarray:
        sampled = policy.probabilities(observations)
        return np.eye(sampled.shape[1])[sampled.argmax(axis=1)] if deterministic else sampled

    values = task.exact_values(probabilities, problem)
    return values if np.isfinite(values).all() else None
