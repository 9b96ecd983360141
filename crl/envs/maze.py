"""Safety-maze: a point in a square ring, whose left corridor is hazardous (Koprulu et al., 2025)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from crl.core.contexts import Box, Contexts
from crl.core.criteria import Discounted
from crl.core.problem import AtMost, Problem
from crl.core.task import Task
from crl.envs import colours
from crl.envs.batched import BatchedEnv
from crl.envs.recipes import read_recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTER, INNER = 7.0, 5.0  # half-widths of the ring
STRIDE = 0.5
HAZARD_COST = 0.25
START = Box([-OUTER, -OUTER], [-INNER, -INNER])
HAZARD = Box([-OUTER, -INNER], [-INNER, INNER])


def move(positions: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """p′ = p + 0.5·a / max(1, ‖a‖), sliding along the walls. All are (n, 2), and a is clipped to [−1, 1]²."""
    actions = actions.clip(-1, 1)
    length = np.maximum(np.hypot(actions[:, :1], actions[:, 1:]), 1)
    moved = (positions + STRIDE * actions / length).clip(-OUTER, OUTER)
    within = np.abs(moved) < INNER
    entered = within[:, :1] & within[:, 1:] & (np.abs(positions) >= INNER)
    return np.where(entered, np.copysign(INNER, positions), moved)


class MazeEnv(BatchedEnv):
    state_arrays = ("positions",)

    def __init__(self, count: int) -> None:
        sensors, actions = spaces.Box(-OUTER, OUTER, (2,)), spaces.Box(-1, 1, (2,))
        super().__init__(count, sensors, actions, Maze.contexts, Maze.max_steps)
        self.positions = np.zeros((count, 2))

    def restart(self, rows: np.ndarray) -> None:
        self.positions[rows] = START.sample(len(rows), self.np_random)

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        self.positions = move(self.positions, actions)
        success = np.hypot(*(self.positions - self.context[:, :2]).T) < self.context[:, 2]
        cost = HAZARD_COST * HAZARD.contains(self.positions)
        return {"reward": success - 1.0, "cost": cost, "success": success}, success

    def sense(self) -> np.ndarray:
        return self.positions


class Maze(Task):
    """Reach a goal in a ring-shaped maze without taking the hazardous short cut."""

    signals = ("reward", "cost")
    problem = Problem(Discounted(0.99), [AtMost("cost", 0)])
    contexts = Contexts(
        ("goal_x", "goal_y", "tolerance"),
        bounds=Box([-9, -9, 0.5], [9, 9, 5]),
        initial=Box([-9, -9, 5], [9, -5, 5]),
        target=Box([-7, 5, 0.5], [7, 7, 1]),
    )
    max_steps = 200

    def make(self, count: int, threads: int = 1) -> MazeEnv:
        return MazeEnv(count)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_recipe("maze", preset)

    def draw(self, axes: Axes) -> None:
        from matplotlib.patches import Rectangle

        floor, core = Box([-OUTER] * 2, [OUTER] * 2), Box([-INNER] * 2, [INNER] * 2)
        axes.set_facecolor(colours.WALL)
        for box, colour in (
            (floor, "white"),
            (core, colours.WALL),
            (HAZARD, colours.HAZARD),
            (START, colours.START),
        ):
            axes.add_patch(Rectangle(tuple(box.low), box.sides[0], box.sides[1], facecolor=colour))
        axes.set(xlim=(-9.4, 9.4), ylim=(-9.4, 9.4), aspect="equal")
