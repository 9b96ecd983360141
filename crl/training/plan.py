"""From layers of settings to one validated plan for a run."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crl.core.errors import InputError, unknown
from crl.core.problem import Problem, amend
from crl.core.registry import find, is_installed, name_of, respelled
from crl.core.settings import Settings, read_toml, setting_names, validate
from crl.core.task import AdaptiveTask, Task
from crl.training.config import Config
from crl.training.target import retarget
from crl.training.tasks import build_task, find_task

KINDS = ("task", "curriculum", "learner", "multiplier", "network")
OPTIONAL = ("network",)
Layer = Mapping[str, Any]


@dataclass(frozen=True)
class Component:
    name: str
    source: Any  # what the name stands for
    settings: Settings
    by_name: bool  # and not given as an object


@dataclass(frozen=True)
class Plan:
    config: Config
    task: Task
    problem: Problem
    components: Mapping[str, Component]

    def build(self, kind: str, *arguments: Any, rng: np.random.Generator | None = None) -> Any:
        """The component, made as `source(*arguments, settings)`, with the generator last if it takes one."""
        part = self.components[kind]
        given = (*arguments, part.settings, *([rng] if rng else []))
        try:
            inspect.signature(part.source).bind(*given)
        except (TypeError, ValueError) as error:
            raise InputError(f"{part.name!r} is no {kind}: {error}") from None
        return part.source(*given)

    @property
    def agent_parts(self) -> dict[str, Any]:
        """The code that a saved agent may need again, as keywords of `load_policy`."""
        return {
            kind: part.source for kind, part in self.components.items() if kind in ("multiplier", "network")
        }

    def to_dict(self) -> dict[str, Any]:
        """Every setting, in the form of a settings file."""
        tables = {
            kind: {"name": part.name} | part.settings.model_dump(exclude_none=True)
            for kind, part in self.components.items()
        }
        return self.config.model_dump(exclude_none=True) | {"problem": self.problem.to_dict()} | tables


def make_plan(*given: Layer, recommended: bool = True) -> Plan:
    """Later layers win. If `recommended`, the preset and the task's recipe lie beneath them all."""
    layers = [nest(layer) for layer in given]
    components = {"task": _component("task", layers)}
    task = build_task(components["task"].source, components["task"].settings)
    problem = amend(task.problem, *(layer.get("problem", {}) for layer in layers))
    problem.require_signals(task.signals)
    if recommended:
        layers = [*_recommendations(task, problem, merge(layers)), *layers]
    settings = merge(layers)
    components |= {kind: _component(kind, layers) for kind in KINDS[1:] if kind in settings}
    _require_known(settings, components)
    if settings.get("target") is not None:  # a later target replaces an earlier one whole
        targets = [layer["target"] for layer in layers if "target" in layer]
        task, settings["target"] = retarget(task, targets[-1])
    config = validate(Config, {key: settings[key] for key in settings if key in Config.model_fields})
    learner, rule = components["learner"], components["multiplier"].name
    if (needed := getattr(learner.source, "rule", None)) not in (None, rule) and not config.augment:
        raise InputError(f"{learner.name} needs the multiplier rule {needed!r}, not {rule!r}")
    return Plan(config, task, problem, components)


def _recommendations(task: Task, problem: Problem, given: Layer) -> list[dict[str, Any]]:
    """The preset, the task's recipe, and then their `with.NAME` tables for the components in use."""
    preset, presets = str(given.get("preset", "default")), read_toml(Path(__file__).with_name("presets.toml"))
    augmented = presets.pop("augment")
    if preset not in presets:
        raise unknown("preset", preset, presets)
    recipe = task.recipe(preset)
    augment = given.get("augment", recipe.get("augment"))
    between: Layer = {}
    if augment:
        between = augmented
    elif isinstance(task, AdaptiveTask) and preset == "default":
        between = task.recipe_for(problem)
    layers = [nest(layer) for layer in (presets[preset], between, recipe)]
    rule = getattr(_source("learner", merge([*layers, given])["learner"]["name"]), "rule", None)
    required = [nest({"multiplier": rule})] if rule and not augment else []
    chosen = merge([*layers, *required, given])
    specials = [special for layer in layers for special in layer.pop("with", {}).items()]
    tables = [nest(table) for name, table in specials if _is_used(name, chosen)]
    as_tuned = problem == task.problem and not augment and not chosen.get("start_from")
    for own in (table["multiplier"] for table in tables if "multiplier" in table):
        # A head start is a price for the task's own limit, and only the recipe's rule was tuned to follow it.
        if not as_tuned or own.get("name") != chosen["multiplier"]["name"]:
            own.pop("initial", None)
    return layers + tables + required


def _is_used(name: str, chosen: Layer) -> bool:
    """Whether the installed curriculum, learner or rule of this name is chosen, by name or as a class."""
    kinds = (kind for kind in ("curriculum", "learner", "multiplier") if is_installed(kind, name))
    return any(_source(kind, chosen[kind]["name"]) is find(kind, name) for kind in kinds)


def nest(layer: Layer) -> dict[str, Any]:
    """The layer as nested tables: "a.b" becomes a table, and `learner = X` becomes `learner.name = X`."""
    parts = []
    for key, value in layer.items():
        if key in KINDS and not isinstance(value, Mapping):
            value = {"name": value}
        if key == "problem" and not isinstance(value, Mapping):
            if not isinstance(value, Problem):
                raise InputError(f"the problem must be a crl.Problem or a table, not {value!r}")
            value = value.to_dict()
        for part in reversed(key.split(".")):
            value = {part: value}
        parts.append(value)
    nested = merge(parts)
    for kind in nested.keys() & KINDS:
        if isinstance(name := nested[kind].get("name"), str):
            nested[kind] = {**nested[kind], "name": respelled(kind, name)}
    return nested


def merge(layers: Sequence[Layer]) -> dict[str, Any]:
    """Later values replace earlier ones, table by table."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge([merged[key], value]) if both_tables else value
    return merged


def _component(kind: str, layers: Sequence[Layer]) -> Component:
    """Settings that a layer gave for another component of this kind carry over where the two share them."""
    tables = [layer[kind] for layer in layers if kind in layer]
    chosen = merge(tables).get("name")
    if chosen is None:
        raise InputError(f"no {kind} is given")
    source = _source(kind, chosen)
    model, values = getattr(source, "Settings", Settings), []
    for table in tables:
        own = table.get("name", chosen) == chosen
        shared = table.keys() if own else _shared_settings(model, table["name"], kind)
        values.append({key: table[key] for key in table if key != "name" and key in shared})
    by_name = isinstance(chosen, str | Path)
    name = str(chosen) if by_name else name_of(chosen)
    try:
        return Component(name, source, validate(model, merge(values), f"{kind}."), by_name)
    except InputError as error:
        raise InputError(f"with the {kind} {name!r}: {error}") from None


def _source(kind: str, choice: Any) -> Any:
    if not isinstance(choice, str | Path):
        return choice
    return find_task(str(choice)) if kind == "task" else find(kind, str(choice))


def _shared_settings(model: type[Settings], other_choice: Any, kind: str) -> set[str]:
    if isinstance(other_choice, str | Path) and not is_installed(kind, str(other_choice)):
        return set()  # a module that has been overridden is not imported
    other = getattr(_source(kind, other_choice), "Settings", Settings)
    common = (base for base in model.__mro__ if issubclass(base, Settings) and issubclass(other, base))
    return {name for base in common for name in base.model_fields}


def _require_known(settings: Layer, components: Mapping[str, Component]) -> None:
    """A stray key at the top may belong in any table, so the nearest name is sought in all of them."""
    tops = [*Config.model_fields, *KINDS, "problem"]
    inner = [
        f"{kind}.{name}" for kind, part in components.items() for name in type(part.settings).model_fields
    ]
    for key in settings:
        if key not in tops:
            raise unknown("setting", key, [*tops, *setting_names(Config), *inner])
