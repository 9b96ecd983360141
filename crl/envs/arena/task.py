"""A layout as a task."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from crl.core.criteria import Discounted
from crl.core.problem import AtMost, Problem
from crl.core.task import Task
from crl.envs import colours
from crl.envs.arena.layout import Layout, read_layout
from crl.envs.recipes import read_recipe

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv
    from matplotlib.axes import Axes


class Arena(Task):
    signals = ("reward", "cost")
    problem = Problem(Discounted(0.99), [AtMost("cost", 0)])

    def __init__(self, layout: Layout, recipe_name: str = "goal") -> None:
        self.layout, self.recipe_name = layout, recipe_name
        self.contexts, self.max_steps = layout.contexts.build(), layout.max_steps

    def make(self, count: int, threads: int = 1) -> VectorEnv:
        from crl.envs.arena.env import ArenaEnv

        return ArenaEnv(self.layout, count, threads)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_recipe(self.recipe_name, preset)

    def draw(self, axes: Axes) -> None:
        from matplotlib.patches import Circle, Rectangle

        start = self.layout.start.box()
        axes.add_patch(Rectangle(tuple(start.low), start.sides[0], start.sides[1], facecolor=colours.START))
        for discs, colour in ((self.layout.hazards, colours.HAZARD), (self.layout.pillars, colours.WALL)):
            for centre in discs.centres():
                axes.add_patch(Circle(tuple(centre), discs.radius, facecolor=colour))
        axes.autoscale_view()
        axes.set(aspect="equal", autoscale_on=False)


def goal() -> Arena:
    """Drive the MuJoCo Car to a goal, around a field of hazards."""
    return Arena(read_layout(Path(__file__).parent / "layouts" / "goal.toml"))
