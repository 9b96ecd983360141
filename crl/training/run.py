"""A run on disk, and what can be asked of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from crl.core.errors import InputError
from crl.core.registry import registered
from crl.core.task import FiniteTask
from crl.learners.policy import Policy
from crl.training.evaluation import play
from crl.training.folder import SUMMARY, TIMING, RunFolder
from crl.training.plan import KINDS, Plan, make_plan, nest
from crl.training.process import thread_limits
from crl.training.trainer import stream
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
    def policy(self) -> Policy:
        return load_policy(self.path)

    def table(self, name: str = "metrics") -> Any:
        """ "metrics", "episodes" or "curriculum", as a pandas DataFrame."""
        import pandas as pd

        return pd.read_csv(self.path / f"{name}.csv", float_precision="round_trip")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"


def load_policy(path: str | Path, seed: int | None = None) -> Policy:
    """The latest policy of a run, on the CPU. The seed fixes its samples."""
    return Policy.from_state_dict(RunFolder(path).load_policy(), seed)


def stored_plan(folder: RunFolder, settings: Mapping[str, Any], again: Mapping[str, Any]) -> Plan:
    """The plan in a run's settings. It imports only installed components, and those that are given again."""
    layer = nest(settings)
    for kind in KINDS:
        name = str(layer.get(kind, {}).get("name"))
        if again.get(kind) is not None:
            choice = again[kind]
        elif name in registered(kind):
            choice = name
        elif kind == "task" and name == Path(name).name and ":" not in name and folder.has(name):
            choice = folder.path / name
        else:
            raise InputError(
                f"this run's {kind} is {name!r}, which is not installed and which a run folder may not import;"
                f" if you trust it, give it again: --{kind} on the command line, {kind}= in Python"
            )
        layer[kind] = layer.get(kind, {}) | {"name": choice}
    return make_plan(layer, recommended=False)


def judge(
    plan: Plan, policy: Policy, episodes: int, contexts: np.ndarray | None = None, deterministic: bool = False
) -> dict[str, Any]:
    """The verdicts on a policy: on fresh target contexts, or on the given ones in turn."""
    task, problem, rng = plan.task, plan.problem, stream(plan.config.seed, "verdict")
    chosen = (
        task.contexts.target.sample(episodes, rng)
        if contexts is None
        else contexts[np.arange(episodes) % len(contexts)]
    )
    with thread_limits(plan.config.threads, policy.actor):
        played = play(plan, lambda seen: policy(seen, deterministic, rng), chosen, int(rng.integers(2**31)))
    actions = {"actions": "deterministic" if deterministic else "sampled"}
    if not isinstance(task, FiniteTask):
        return summarise(played, problem) | actions

    def probabilities(observations: np.ndarray) -> np.ndarray:
        sampled = policy.probabilities(observations)
        return np.eye(sampled.shape[1])[sampled.argmax(axis=1)] if deterministic else sampled

    values, optimum = task.exact_values(probabilities, problem), task.optimum(problem)
    if not np.isfinite(values).all():  # a total that diverges: the cut episodes are all there is to report
        return summarise(played, problem) | actions | {"optimum": optimum, "gap": None}
    gap = None if optimum is None else problem.sense * (optimum - float(values[0]))
    return summarise(played, problem, values) | actions | {"optimum": optimum, "gap": gap}
