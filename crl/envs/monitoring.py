"""Four-region monitoring: a robot must share its time among four discs (after Chamon's tutorial, 2025)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from crl.core.criteria import Average
from crl.core.problem import AtLeast, Problem
from crl.core.task import Task
from crl.envs.batched import BatchedEnv
from crl.envs.recipes import read_recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIDE, STRIDE, RADIUS = 10.0, 0.5, 2.0
CENTRES = np.array([[2.5, 7.5], [7.5, 7.5], [2.5, 2.5], [7.5, 2.5]])
REGIONS = ("region_1", "region_2", "region_3", "region_4")
SHARES = (0.2, 0.15, 0.1, 0.05)


class MonitoringEnv(BatchedEnv):
    """s′ = clip(s + 0.5·a). A region's signal is 1 while s′ is in its disc, and the reward is always 0."""

    state_arrays = ("positions",)

    def __init__(self, count: int) -> None:
        super().__init__(count, spaces.Box(0, SIDE, (2,)), spaces.Box(-1, 1, (2,)))
        self.positions = np.zeros((count, 2))

    def restart(self, rows: np.ndarray) -> None:
        self.positions[rows] = self.np_random.uniform(0, SIDE, (len(rows), 2))

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        self.positions = (self.positions + STRIDE * actions.clip(-1, 1)).clip(0, SIDE)
        inside = ((self.positions - CENTRES[:, None]) ** 2).sum(axis=2) <= RADIUS**2
        signals = dict(zip(REGIONS, inside.astype(float), strict=True))
        return signals | {"reward": np.zeros(self.num_envs)}, np.zeros(self.num_envs, dtype=bool)

    def sense(self) -> np.ndarray:
        return self.positions


class Monitoring(Task):
    """Spend a required share of all time in each of four regions."""

    signals = ("reward", *REGIONS)
    problem = Problem(Average(), map(AtLeast, REGIONS, SHARES))

    def make(self, count: int, threads: int = 1) -> MonitoringEnv:
        return MonitoringEnv(count)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_recipe("monitoring", preset)

    def draw(self, axes: Axes) -> None:
        from matplotlib.patches import Circle

        for index, centre in enumerate(CENTRES):
            axes.add_patch(Circle(tuple(centre), RADIUS, fill=False, color=f"C{index}", linewidth=1.5))
        axes.set(xlim=(0, SIDE), ylim=(0, SIDE), aspect="equal")
