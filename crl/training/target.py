"""The setting `target`: other target contexts than the task's. A run keeps all of it, samples too."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat

from crl.core.contexts import Box, Contexts, Distribution, Gaussian, Mixture, Samples
from crl.core.errors import InputError
from crl.core.settings import Settings, validate
from crl.core.task import Task
from crl.training.context_file import format_contexts, parse_contexts, read_contexts

Vector = list[float] | float


class TargetTable(Settings):
    low: Vector | None = None
    """With `high`, a box."""
    high: Vector | None = None
    mean: Vector | None = None
    """With `deviation`, a Gaussian, cut off at `low` and `high` or else at the task's bounds."""
    deviation: Vector | None = None
    file: Path | None = None
    """A CSV file of contexts."""
    samples: str | list[list[float]] | None = None
    """The text of such a file, or rows of numbers."""
    mixture: list[dict[str, Any]] | None = None
    """Tables like this one."""
    weight: PositiveFloat = 1.0
    """Of a part of a mixture."""


def retarget(task: Task, given: Any) -> tuple[Task, dict[str, Any]]:
    """A copy of the task with this target, and the target as a table that needs no other file."""
    if not task.contexts:
        raise InputError("this task has no contexts, so it takes no target")
    if isinstance(given, str | Path):
        given = {"file": given}
    target = from_table(given, task.contexts) if isinstance(given, Mapping) else given
    changed, contexts = copy.copy(task), replace(task.contexts, target=target)
    try:
        changed.contexts = contexts
    except AttributeError:
        raise InputError("this task's contexts cannot be assigned, so it takes no other target") from None
    return changed, to_table(target)


def from_table(table: Mapping[str, Any], contexts: Contexts) -> Distribution:
    given: Any = validate(TargetTable, table, "target.")
    keys = sorted(key for key, value in given if value is not None and key != "weight")
    match keys:
        case ["high", "low"]:
            return Box(given.low, given.high)
        case ["deviation", "mean"]:
            return Gaussian(given.mean, given.deviation, contexts.bounds)
        case ["deviation", "high", "low", "mean"]:
            return Gaussian(given.mean, given.deviation, Box(given.low, given.high))
        case ["file"]:
            return Samples(read_contexts(given.file, contexts.names))
        case ["samples"] if isinstance(given.samples, str):
            return Samples(parse_contexts(given.samples, contexts.names, "target.samples"))
        case ["samples"]:
            return Samples(given.samples)
        case ["mixture"]:
            parts = [from_table(part, contexts) for part in given.mixture]
            return Mixture(parts, [part.get("weight", 1) for part in given.mixture])
    raise InputError(
        f"a target needs low and high, or mean and deviation, or one of file, samples and mixture, not {keys}"
    )


def to_table(target: Distribution) -> dict[str, Any]:
    """The inverse of `from_table`."""
    match target:
        case Box():
            return {"low": target.low.tolist(), "high": target.high.tolist()}
        case Gaussian():
            moments = {"mean": target.mean.tolist(), "deviation": target.deviation.tolist()}
            return moments | to_table(target.within)
        case Samples():
            return {"samples": format_contexts(target.points)}
        case Mixture():
            parts = zip(target.weights.tolist(), target.parts, strict=True)
            return {"mixture": [{"weight": weight} | to_table(part) for weight, part in parts]}
    raise InputError(
        f"a run cannot record a target of the class {type(target).__name__}; give crl.Samples drawn from it"
    )
