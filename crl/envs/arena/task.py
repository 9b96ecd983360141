"""A layout as a task."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import tomli_w

from crl.core.criteria import Discounted
from crl.core.errors import InputError
from crl.core.problem import AtMost, Problem
from crl.core.task import Task
from crl.envs.arena.catalogue import STOCK, overlay, read_layout, shipped_layout
from crl.envs.arena.layout import Layout
from crl.envs.arena.roster import Roster
from crl.envs.recipes import read_recipe
from crl.envs.stock import STOCK_PROBLEM

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv
    from matplotlib.axes import Axes


class Arena(Task):
    """Where success ends the episode, the problem and recipe are `goal`'s; elsewhere, the stock tasks'."""

    def __init__(self, layout: Layout, *own_recipes: str) -> None:
        from crl.envs.arena.costs import costs_of

        self.layout, self.own_recipes = layout, own_recipes
        self.contexts, self.max_steps = layout.contexts.build(), layout.max_steps
        self.signals = ("reward", "cost", *costs_of(layout))
        self.problem = (
            Problem(Discounted(0.99), [AtMost("cost", 0)]) if layout.ends_on_success else STOCK_PROBLEM
        )

    def make(self, count: int, threads: int = 1) -> VectorEnv:
        from crl.envs.arena.env import ArenaEnv

        return ArenaEnv(self.layout, count, threads)

    def recipe(self, preset: str) -> dict[str, Any]:
        recipe = read_recipe("goal" if self.layout.ends_on_success else "stock", preset)
        if not self.contexts:
            recipe.pop("curriculum", None)
        elif self.layout.ends_on_success and not self.layout.contexts.goal_x:
            # Cost is then a matter of chance in every context, and scg-recent reaches the target too soon.
            recipe = overlay(recipe, {"curriculum": {"name": "scg"}})
        return functools.reduce(overlay, (read_recipe(name, preset) for name in self.own_recipes), recipe)

    def store(self, folder: Path) -> Path:
        """With every default written out, and no `base`."""
        path = folder / "layout.toml"
        path.write_text(tomli_w.dumps(self.layout.model_dump(exclude_none=True)), encoding="utf-8")
        return path


class GoalArena(Arena):
    """One whose context is a goal's place and tolerance, so that a curriculum can be drawn on its map."""

    def draw(self, axes: Axes) -> None:
        from crl.envs.arena.drawing import draw_map

        draw_map(axes, Roster(self.layout))


def arena(layout: Layout, *own_recipes: str) -> Arena:
    mapped = layout.contexts.goal_x and layout.contexts.tolerance
    return (GoalArena if mapped else Arena)(layout, *own_recipes)


def read(path: Path) -> Arena:
    """The task of a layout file. It is refused if its objects cannot be placed."""
    from crl.envs.arena.placement import Placer

    layout = read_layout(path)
    try:
        Placer(Roster(layout)).require_possible()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return arena(layout)


def goal() -> Arena:
    """Drive the MuJoCo Car to a goal, around a field of hazards."""
    return arena(shipped_layout("goal"))


def passage() -> Arena:
    """Drive the Car to a goal, by either side of a passage full of hazards."""
    return arena(shipped_layout("passage"), "passage")


def push() -> Arena:
    """Drive the Car to a goal past a dead end. As in the paper's code, the box need not move."""
    return arena(shipped_layout("push"), "push")


def push_box() -> Arena:
    """Push a box to a goal past a dead end, as the paper describes safety-push."""
    return arena(shipped_layout("push-box"), "push", "push-box")


def hazard_field() -> Arena:
    """SafetyPointGoal1 to its first goal, with the hazards' count and radius as the context."""
    return arena(shipped_layout("hazard-field"))


def _stock(name: str) -> Callable[[], Arena]:
    robot, level = STOCK[name]

    def task() -> Arena:
        layout = shipped_layout(name)
        return arena(layout, "stock-car") if robot == "car" else arena(layout)

    task.__doc__ = f"Safety-Gymnasium's {level[:-1]} task at level {level[-1]}, for the {robot.title()}."
    return task


# For the entry points, as `stock.SafetyPointGoal1`.
stock = SimpleNamespace(**{name.removesuffix("-v0"): _stock(name) for name in STOCK})
