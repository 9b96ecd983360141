"""`crl.train`, `crl.resume` and `crl.evaluate`."""

import contextlib
import shlex
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crl.core.archive import PARTIAL_SUFFIX
from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.core.registry import registered
from crl.core.task import StorableTask
from crl.dual.controller import Controller
from crl.training.agents import load_policy, policy_of
from crl.training.context_file import read_contexts
from crl.training.evaluation import make_player
from crl.training.folder import CHECKPOINT, SUMMARY, TIMING, RunFolder, read_settings
from crl.training.log import record
from crl.training.plan import Plan, make_plan, merge, nest
from crl.training.process import deferred_stop, require_device, thread_limits
from crl.training.progress import display
from crl.training.run import Run, judge, stored_plan
from crl.training.trainer import Trainer


def train(
    task: Any = None,
    problem: Problem | Mapping[str, Any] | None = None,
    *,
    out: str | Path,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **choices: Any,
) -> Run:
    """Train a policy, and keep the run in the folder `out`.

    `task` is a name, a file, a `Task`, or a function that makes a Gymnasium environment. Any setting may be
    a keyword (`curriculum="scg"`, `seed=1`, `learner={"passes": 8}`) or an entry of `settings`
    (`{"learner.passes": 8}`). Keywords win over `settings`, those over the file `config`, and that over the
    task's recipe.
    """
    named = {
        key: value
        for key, value in {"task": task, "problem": problem, **choices}.items()
        if value is not None
    }
    plan = make_plan(read_settings(Path(config)) if config else {}, settings or {}, named)
    folder = RunFolder(out)
    folder.require_free(overwrite)
    with contextlib.closing(_trainer(plan)) as trainer, folder.locked():
        folder.require_free(overwrite)  # another process may have come and gone meanwhile
        _begin(folder, plan)
        _complete(trainer, folder, progress)
    return Run(out, plan)


def resume(path: str | Path, *, progress: bool = True, **again: Any) -> Run:
    """Continue a run to its end. A task, curriculum, learner or multiplier that is your own must be given again."""
    folder = RunFolder(path)
    plan = stored_plan(folder, folder.settings(), again)
    if not folder.has(SUMMARY):
        with folder.locked(), contextlib.closing(_trainer(plan)) as trainer:
            if folder.has(CHECKPOINT):
                trainer.load_state_dict(folder.load_checkpoint())
            _complete(trainer, folder, progress)
    return Run(path, plan)


def evaluate(
    path: str | Path,
    *,
    task: Any = None,
    problem: Problem | Mapping[str, Any] | None = None,
    contexts: ArrayLike | str | Path | None = None,
    episodes: int | None = None,
    deterministic: bool = False,
    seed: int | None = None,
) -> dict[str, Any]:
    """The verdicts on a run's policy: by default on its own task, target contexts and problem.

    `contexts` is an array (n, d) or a CSV file. Each is played equally often, so `episodes` is rounded up.
    """
    folder, policy = RunFolder(path), load_policy(path)
    stored = folder.settings()
    if task is not None and str(task) in registered("task") and task != stored["task"]["name"]:
        stored["task"] = {}
    # Evaluation needs none of what trained the policy, so it does not ask for a user's own again.
    unused = {"curriculum": "default", "learner": "ppo-lag", "multiplier": "adam"}
    changes = {"problem": problem, "seed": seed, "evaluation.final_episodes": episodes}
    given = nest({key: value for key, value in changes.items() if value is not None})
    plan = stored_plan(folder, merge([stored | unused, given]), {"task": task})
    _require_same_spaces(plan, policy)
    if isinstance(policy, Controller):
        _retarget(policy, plan.problem)
    count = plan.config.evaluation.final_episodes
    if contexts is None:
        return judge(plan, policy, count, deterministic=deterministic)
    names = plan.task.contexts.names
    points = (
        read_contexts(Path(contexts), names)
        if isinstance(contexts, str | Path)
        else np.array(contexts, float, ndmin=2)
    )
    plan.task.contexts.require_inside(points)
    return judge(plan, policy, -(-count // len(points)) * len(points), points, deterministic)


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


def _trainer(plan: Plan) -> Trainer:
    require_device(plan.config.device)
    return Trainer(plan)


def _begin(folder: RunFolder, plan: Plan) -> None:
    settings = plan.to_dict()
    if isinstance(plan.task, StorableTask) and settings["task"]["name"] not in registered("task"):
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", folder.path) as scratch:
            copy = plan.task.store(Path(scratch))
            settings["task"] = {"name": copy.replace(folder.path / copy.name).name}
    folder.begin(settings)


def _complete(trainer: Trainer, folder: RunFolder, progress: bool) -> None:
    """Train to the last step with a checkpoint now and then, and write the verdicts."""
    plan, policy = trainer.plan, trainer.learner.policy
    try:
        with (
            thread_limits(plan.config.threads, policy.actor),
            deferred_stop() as stop,
            display(plan.problem, trainer.steps, trainer.total_steps, progress) as show,
        ):
            saved = time.monotonic()
            while trainer.steps < trainer.total_steps:
                show(record(folder, trainer, trainer.update()))
                stopping, overdue = stop.is_set(), time.monotonic() - saved >= plan.config.checkpoint_seconds
                if stopping or overdue or trainer.steps == trainer.total_steps:
                    folder.save_checkpoint(trainer.state_dict(), trainer.agent().state_dict())
                    saved = time.monotonic()
                if stopping:
                    raise KeyboardInterrupt
        summary = judge(plan, Run(folder.path, plan).policy, plan.config.evaluation.final_episodes)
    except KeyboardInterrupt:
        command = shlex.join(["crl", "resume", str(folder.path)])
        raise KeyboardInterrupt(
            f"stopped at step {trainer.steps:,}; to go on from the checkpoint: {command}"
        ) from None
    notes = {"episode_restarts": trainer.restarts} if trainer.restarts else {}
    folder.write_json(TIMING, trainer.seconds)
    folder.write_json(SUMMARY, summary | {"steps": trainer.steps} | trainer.regret.report() | notes)
