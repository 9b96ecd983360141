"""The study file: settings at the top, lists to cross in [grid], and named variants in [methods]."""

import difflib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crl.core.errors import InputError, unknown
from crl.core.registry import is_installed
from crl.core.settings import read_toml, validate
from crl.studies.folder import ReportSettings
from crl.studies.names import file_name, flatten, label, spell
from crl.training.plan import Layer, merge, nest

SECTIONS = ("grid", "methods", "report")
MOST_RUNS = 10_000


@dataclass(frozen=True)
class Cell:
    """One method on one task, with one seed."""

    task: str
    method: str
    place: str  # the method's folder, which stays the same as lists grow
    choices: dict[str, Any]
    layers: tuple[Layer, ...]


def read_study(path: Path) -> tuple[list[Cell], ReportSettings]:
    """The cells go task by task and then seed by seed, so that a sweep cut short has every method."""
    common = read_toml(path)
    grid, methods, report = (_section(common, name) for name in SECTIONS)
    _require_no_misspelt_section(common)
    axes = _axes(grid)
    _require_methods(methods, axes)
    tasks = axes.pop("task", None) or [nest(common).get("task", {})]
    seeds = [{"seed": seed} for seed in axes.pop("seed", [])] or [{}]
    variants = list(itertools.islice(_variants(methods, axes), MOST_RUNS + 1))
    if len(tasks) * len(seeds) * len(variants) > MOST_RUNS:
        raise InputError(f"the study has more than {MOST_RUNS:,} runs; split it")
    cells = [
        Cell(label({"task": task}), name, place, flatten(merge(own)), (common, located, *own, seed))
        for task in tasks
        for located in [_beside(path, task)]
        for seed in seeds
        for name, place, own in variants
    ]
    return cells, validate(ReportSettings, report, "report.")


def _section(content: dict[str, Any], name: str) -> dict[str, Any]:
    section = content.pop(name, {})
    if not isinstance(section, dict):
        raise InputError(f"{name} must be a table, headed [{name}]")
    return section


def _require_no_misspelt_section(common: Layer) -> None:
    for key in common:
        if difflib.get_close_matches(key.lower(), SECTIONS, cutoff=0.75):
            raise unknown("section", key, SECTIONS)


def _axes(grid: Layer) -> dict[str, list[Any]]:
    axes = flatten(grid)
    for key, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(
                f"grid.{key} must be a list of at least one value, not {values!r};"
                " a setting for all runs goes above [grid]"
            )
        spelled = [spell(value) for value in values]
        if repeated := [text for text in spelled if spelled.count(text) > 1]:
            raise InputError(f"grid.{key} lists {repeated[0]} twice")
    return axes


def _require_methods(methods: Layer, axes: Layer) -> None:
    for name, settings in methods.items():
        if not isinstance(settings, dict) or not name.strip():
            raise InputError(f"the method {name!r} must be a table of settings, headed [methods.NAME]")
        for key in flatten(settings):
            if key in ("task", "seed", *axes):
                raise InputError(f"the method {name!r} sets {key}, which is for the grid to choose")


def _variants(methods: Layer, axes: Mapping[str, list[Any]]) -> Iterator[tuple[str, str, list[Layer]]]:
    """Each method's label, folder and layers. Lists of one value stay out of the label, if others remain."""
    for name, *values in itertools.product(methods or [""], *axes.values()):
        point = dict(zip(axes, values, strict=True))
        varying = {key: value for key, value in point.items() if len(axes[key]) > 1}
        whole = ", ".join(filter(None, (name, label(point)))) or "recipe"
        short = ", ".join(filter(None, (name, label(varying))))
        yield short or whole, file_name(whole), [nest(methods.get(name, {})), nest(point)]


def _beside(study: Path, task: Any) -> Layer:
    """The task as a layer. A file is sought beside the study before the working directory."""
    layer = nest({"task": task})
    name = layer["task"].get("name")
    if isinstance(name, str) and not is_installed("task", name) and (study.parent / name).is_file():
        return merge([layer, {"task": {"name": str(study.parent / name)}}])
    return layer
