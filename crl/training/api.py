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
from crl.core.registry import is_installed
from crl.core.task import StorableTask
from crl.dual.controller import Controller
from crl.training.agents import load_policy, policy_of
from crl.training.context_file import read_contexts
from crl.training.course import Course, Update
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
    with contextlib.closing(_course(plan)) as course, folder.locked():
        folder.require_free(overwrite)  # another process may have come and gone meanwhile
        _begin(folder, plan)
        _complete(course, folder, progress)
    return Run(out, plan)


def resume(path: str | Path, *, progress: bool = True, **again: Any) -> Run:
    """Continue a run to its end. Your own task, curriculum, learner or multiplier must be given again."""
    folder = RunFolder(path)
    plan = stored_plan(folder, folder.settings(), again)
    if not folder.has(SUMMARY):
        with folder.locked(), contextlib.closing(_course(plan)) as course:
            if not course.resumable:
                raise InputError(f"the learner {plan.components['learner'].name} cannot resume; train again")
            if folder.has(CHECKPOINT):
                course.load_state_dict(folder.load_checkpoint())
            _complete(course, folder, progress)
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
    policy = load_policy(path)
    plan = evaluation_plan(RunFolder(path), policy, task=task, problem=problem, seed=seed, episodes=episodes)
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
    stored = folder.settings()
    if task is not None and is_installed("task", str(task)) and task != stored["task"]["name"]:
        stored["task"] = {}
    # Evaluation needs none of what trained the policy, so it does not ask for a user's own again.
    unused = {"curriculum": "default", "learner": "ppo-lag", "multiplier": "adam"}
    changes = {"problem": problem, "seed": seed, "evaluation.final_episodes": episodes}
    given = nest({key: value for key, value in changes.items() if value is not None})
    plan = stored_plan(folder, merge([stored | unused, given]), {"task": task})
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


def _course(plan: Plan) -> Course:
    """Our loop, unless the learner brings its own."""
    require_device(plan.config.device)
    source = plan.components["learner"].source
    return source(plan) if isinstance(source, type) and issubclass(source, Course) else Trainer(plan)


def _begin(folder: RunFolder, plan: Plan) -> None:
    settings = plan.to_dict()
    if isinstance(plan.task, StorableTask) and not is_installed("task", settings["task"]["name"]):
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", folder.path) as scratch:
            copy = plan.task.store(Path(scratch))
            settings["task"] = {"name": copy.replace(folder.path / copy.name).name}
    folder.begin(settings)


def _complete(course: Course, folder: RunFolder, progress: bool) -> None:
    """Train to the last step, and write the verdicts."""
    plan = course.plan
    try:
        _train_and_save(course, folder, progress)
        summary = judge(plan, Run(folder.path, plan).policy, plan.config.evaluation.final_episodes)
    except KeyboardInterrupt:
        again = [
            f"--{kind}={part.name}"
            for kind, part in plan.components.items()
            if _needs_giving_again(plan, kind)
        ]
        command = shlex.join(["crl", "resume", str(folder.path), *again])
        advice = (
            f"to go on from the checkpoint: {command}" if course.resumable else "this learner cannot resume"
        )
        raise KeyboardInterrupt(f"stopped at step {course.steps:,}; {advice}") from None
    notes = {"episode_restarts": course.restarts} if course.restarts else {}
    folder.write_json(TIMING, course.seconds)
    folder.write_json(SUMMARY, summary | {"steps": course.steps} | course.regret.report() | notes)


def _needs_giving_again(plan: Plan, kind: str) -> bool:
    stored = kind == "task" and isinstance(plan.task, StorableTask)
    return not stored and not is_installed(kind, plan.components[kind].name)


def _train_and_save(course: Course, folder: RunFolder, progress: bool) -> None:
    saved = time.monotonic()

    def after_update(update: Update) -> None:
        nonlocal saved
        show(record(folder, course, update))
        stopping, overdue = stop.is_set(), time.monotonic() - saved >= course.config.checkpoint_seconds
        if stopping or overdue or course.steps == course.total_steps:
            folder.save_results(course.agent().state_dict())
            if course.resumable:
                folder.save_checkpoint(course.state_dict())
            saved = time.monotonic()
        if stopping:
            raise KeyboardInterrupt

    with (
        thread_limits(course.config.threads, policy_of(course.agent()).actor),
        deferred_stop() as stop,
        display(course.problem, course.steps, course.total_steps, progress) as show,
    ):
        course.run(after_update)
