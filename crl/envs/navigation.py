"""Safe navigation: reach a goal past five obstacles that can be crossed (after Chamon's tutorial, 2025)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from crl.core.chance import chance_constraint
from crl.core.criteria import Horizon
from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.core.task import Task
from crl.envs import colours
from crl.envs.batched import BatchedEnv
from crl.envs.recipes import read_recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIDE, STRIDE, NOISE = 10.0, 0.25, 0.05
MOVES = STRIDE * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])
STEPS, RISK = 100, 0.1
GOAL, GOAL_RADIUS = np.array([8.5, 1.5]), 0.5
STARTS, START_SPREAD = np.array([[0.5, 2.5], [1, 9], [5, 6], [8, 9.5]]), 0.1
OBSTACLES = ("disc", "lower_ellipse", "upper_ellipse", "bar", "corner")
WAVES = np.hstack([2 * np.pi / length * np.array([[1, 0, 0.7, 0.7], [0, 1, 0.7, -0.7]]) for length in (8, 3)])


def inside_obstacles(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """For each obstacle in order, which of the points lie in it. Obstacles are closed."""

    def ellipse(centre_x: float, centre_y: float, rising: float, falling: float) -> np.ndarray:
        """With these semi-axes along the two diagonals."""
        across, up = x - centre_x, y - centre_y
        return ((across + up) / rising) ** 2 + ((across - up) / falling) ** 2 <= 2

    def box(left: float, right: float, bottom: float, top: float) -> np.ndarray:
        return (left <= x) & (x <= right) & (bottom <= y) & (y <= top)

    return [
        ellipse(4.5, 4.5, 1, 1),
        ellipse(2.5, 2.5, 1, 2),
        ellipse(4, 7.5, 2.25, 0.75),
        box(7.5, 8.5, 5, 9),
        box(6, 7, 1, 4) | box(6, 9, 3, 4),
    ]


class NavigationEnv(BatchedEnv):
    """s′ = clip(s + one of eight moves + 0.05·N(0, I)), and the reward is −‖s′ − goal‖², until the goal.

    It observes s, then the sines and cosines of eight plane waves at s. They say nothing of the obstacles,
    but let a small network change its mind within the width of one.
    """

    state_arrays = ("positions",)

    def __init__(self, count: int) -> None:
        low, high = np.repeat(np.array([[0, -1], [SIDE, 1]], np.float32), [2, 2 * WAVES.shape[1]], axis=1)
        super().__init__(count, spaces.Box(low, high), spaces.Discrete(len(MOVES)), max_steps=STEPS)
        self.positions = np.zeros((count, 2))

    def restart(self, rows: np.ndarray) -> None:
        offsets = self.np_random.uniform(-START_SPREAD, START_SPREAD, (len(rows), 2))
        self.positions[rows] = self.np_random.choice(STARTS, len(rows)) + offsets

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        if not np.isin(actions, range(len(MOVES))).all():
            raise InputError(f"an action is a whole number from 0 to {len(MOVES) - 1}")
        moves = MOVES[actions.astype(int)] + self.np_random.normal(0, NOISE, self.positions.shape)
        self.positions = (self.positions + moves).clip(0, SIDE)
        squared_distance = ((self.positions - GOAL) ** 2).sum(axis=1)
        success = squared_distance <= GOAL_RADIUS**2
        signals = dict(zip(OBSTACLES, np.array(inside_obstacles(*self.positions.T), float), strict=True))
        return signals | {"reward": -squared_distance, "success": success}, success

    def sense(self) -> np.ndarray:
        phases = (self.positions @ WAVES).astype(np.float32)
        return np.hstack([self.positions, np.sin(phases), np.cos(phases)])


class Navigation(Task):
    """Reach a goal from four starts, and touch each of five obstacles with probability at most 0.1."""

    signals = ("reward", *OBSTACLES)
    problem = Problem(Horizon(STEPS), [chance_constraint(name, STEPS, RISK) for name in OBSTACLES])
    max_steps = STEPS

    def make(self, count: int, threads: int = 1) -> NavigationEnv:
        return NavigationEnv(count)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_recipe("navigation", preset)

    def draw(self, axes: Axes) -> None:
        from matplotlib.patches import Circle

        x, y = np.meshgrid(*[np.linspace(0, SIDE, 501)] * 2)
        axes.contourf(x, y, np.any(inside_obstacles(x, y), axis=0), [0.5, 1.5], colors=[colours.HAZARD])
        axes.add_patch(Circle(tuple(GOAL), GOAL_RADIUS, color=colours.START))
        axes.set(xlim=(0, SIDE), ylim=(0, SIDE), aspect="equal")
