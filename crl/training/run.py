"""A run on disk, and what can be asked of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.core.registry import is_installed
from crl.core.task import FiniteTask
from crl.dual.controller import Controller
from crl.learners.policy import Policy
from crl.training.agents import Agent, load_policy, policy_of
from crl.training.course import stream
from crl.training.evaluation import play
from crl.training.folder import SUMMARY, TIMING, RunFolder
from crl.training.plan import KINDS, Plan, make_plan, nest
from crl.training.process import thread_limits
from crl.training.verdicts import summarise


class Run:
    """A finished run. It reads from its folder."""

    def __init__(self, path: str | Path, plan: Plan) -> None:
        self.folder, self.plan = RunFolder(path), plan
        self.path = self.folder.path

    @property
    def summary(self) -> dict[str, Any]:
        return self.folder.read_json(SUMMARY)

    @property
    def seconds(self) -> dict[str, float]:
        """The wall time of each part of the loop."""
        return self.folder.read_json(TIMING)

    @property
    def policy(self) -> Any:
        """A fresh `Policy`, or a `Controller` if the run was augmented."""
        return load_policy(self.path, multiplier=self.plan.components["multiplier"].source)

    def table(self, name: str = "metrics") -> Any:
        """ "metrics", "episodes" or "curriculum", as a pandas DataFrame."""
        import pandas as pd

        return pd.read_csv(self.path / f"{name}.csv")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"


def stored_plan(folder: RunFolder, settings: Mapping[str, Any], again: Mapping[str, Any]) -> Plan:
    """The plan in a run's settings. It imports only installed components, and those that are given again."""
    layer = nest(settings)
    for kind in KINDS:
        name = str(layer.get(kind, {}).get("name"))
        if again.get(kind) is not None:
            choice = again[kind]
        elif is_installed(kind, name):
            choice = name
        elif kind == "task" and name == Path(name).name and ":" not in name and folder.has(name):
            choice = folder.path / name
        else:
            raise InputError(
                f"this run's {kind} is {name!r}, which is not installed and which a run folder may not"
                f" import; if you trust it, give it again: --{kind} on the command line, {kind}= in Python"
            )
        layer[kind] = layer.get(kind, {}) | {"name": choice}
    return make_plan(layer, recommended=False)


def judge(
    plan: Plan, agent: Agent, episodes: int, contexts: np.ndarray | None = None, deterministic: bool = False
) -> dict[str, Any]:
    """The verdicts on an agent: on fresh target contexts, or on the given ones in turn."""
    task, problem, policy = plan.task, plan.problem, policy_of(agent)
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
    summary = summarise(played, problem, exact) | {"actions": "deterministic" if deterministic else "sampled"}
    if isinstance(agent, Controller):
        summary["left_trained_range"] = agent.left_range
    if isinstance(task, FiniteTask):
        optimum = task.optimum(problem)
        gap = None if optimum is None else problem.sense * (optimum - summary["objective"])
        summary |= {"values_are": "sampled" if exact is None else "exact", "optimum": optimum, "gap": gap}
    return summary


def _exact_values(
    task: FiniteTask, policy: Policy, problem: Problem, deterministic: bool
) -> np.ndarray | None:
    """None where a total diverges: then the cut episodes are all there is to report."""

    def probabilities(observations: np.ndarray) -> np.ndarray:
        sampled = policy.probabilities(observations)
        return np.eye(sampled.shape[1])[sampled.argmax(axis=1)] if deterministic else sampled

    values = task.exact_values(probabilities, problem)
    return values if np.isfinite(values).all() else None
