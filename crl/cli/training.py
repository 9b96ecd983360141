"""`crl train`, `crl resume` and `crl eval`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import crl
from crl.cli.flags import NO_PROBLEM_FLAGS, JsonFlag, ProblemFlags
from crl.cli.summary import print_summary
from crl.core.errors import InputError


def train(
    task: str | None = None,
    /,
    *,
    out: Path | None = None,
    curriculum: str | None = None,
    learner: str | None = None,
    network: str | None = None,
    start_from: Path | None = None,
    augment: bool | None = None,
    seed: int | None = None,
    steps: int | None = None,
    preset: str | None = None,
    threads: int | None = None,
    device: str | None = None,
    config: Path | None = None,
    assignments: Annotated[list[str] | None, Parameter(name="--set")] = None,
    overwrite: bool = False,
    problem: ProblemFlags = NO_PROBLEM_FLAGS,
    json: JsonFlag = False,
) -> None:
    """Train a policy. Whatever is not given comes from the task's recipe.

    Args:
        task: A name from `crl list`, a layout or model file, or module:factory.
        out: The folder for the run; by default a new one under runs/.
        curriculum: A name from `crl list`, or module:Class.
        learner: A name from `crl list`, or module:Class.
        network: Your own, as module:function, from the numbers of inputs and outputs to a torch module.
        start_from: A run folder or saved policy to begin from.
        augment: Condition the policy on the multipliers, for time-average constraints.
        seed: Fixes the whole run.
        steps: Training steps.
        preset: "paper" takes the settings of the SCG paper.
        threads: Threads for the physics and for large networks.
        device: A torch device, such as cuda.
        config: A TOML file of settings; a run's config.toml is one.
        assignments: One setting, such as learner.passes=8. Repeat the flag for more.
        overwrite: Replace a run that is already in the folder.
    """
    run = crl.train(
        task, problem.changes(), out=out, config=config, settings=dict(map(_assignment, assignments or [])),
        overwrite=overwrite, curriculum=curriculum, learner=learner, augment=augment, seed=seed, steps=steps,
        preset=preset, threads=threads, device=device, network=network, start_from=start_from,
    )  # fmt: skip
    _present(run, json)


def resume(
    folder: Path,
    /,
    *,
    task: str | None = None,
    curriculum: str | None = None,
    learner: str | None = None,
    multiplier: str | None = None,
    network: str | None = None,
    json: JsonFlag = False,
) -> None:
    """Continue an interrupted run.

    Args:
        folder: The run's folder.
        task: The run's module:factory, if it had one. A folder cannot import code by itself.
        curriculum: The run's module:Class, if it had one.
        learner: The run's module:Class, if it had one.
        multiplier: The run's module:Class, if it had one.
        network: The run's module:function, if it had one.
    """
    run = crl.resume(
        folder, task=task, curriculum=curriculum, learner=learner, multiplier=multiplier, network=network
    )
    _present(run, json)


def evaluate(
    folder: Path,
    /,
    *,
    task: str | None = None,
    network: str | None = None,
    multiplier: str | None = None,
    contexts: Path | None = None,
    episodes: int | None = None,
    deterministic: bool = False,
    seed: int | None = None,
    problem: ProblemFlags = NO_PROBLEM_FLAGS,
    json: JsonFlag = False,
) -> None:
    """Judge a run's policy against its constraints.

    Args:
        folder: The run's folder.
        task: Evaluate here instead of on the run's own task.
        network: The run's module:function, if it had one.
        multiplier: The module:Class of an augmented run's rule, if it had one.
        contexts: A CSV file of contexts to play instead of target ones.
        episodes: How many episodes to play.
        deterministic: Take the most likely actions, although training constrained the sampled ones.
        seed: Fixes the contexts, starts and actions; by default the run's.
    """
    summary = crl.evaluate(
        folder, task=task, problem=problem.changes(), contexts=contexts, episodes=episodes,
        deterministic=deterministic, seed=seed, network=network, multiplier=multiplier,
    )  # fmt: skip
    print_summary(summary, json)


def _assignment(text: str) -> tuple[str, Any]:
    """The value is TOML; anything else is a word, and "none" unsets."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set needs key=value, not {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, None if value.lower() == "none" else value


def _present(run: "crl.Run", as_json: bool) -> None:
    from crl.studies.overview import draw_overview

    print_summary(run.summary, as_json, draw_overview(run))
