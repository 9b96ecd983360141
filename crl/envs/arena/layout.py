"""What stands where in an arena, as validated data. Lengths are in metres."""

import itertools
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from crl.core.contexts import Box, Contexts
from crl.core.settings import Settings, read_toml, validate


class Grid(Settings):
    """One object at every pair of an x and a y."""

    x: list[float]
    y: list[float]


class Discs(Settings):
    radius: PositiveFloat
    grids: list[Grid]

    def centres(self) -> np.ndarray:
        """(k, 2)."""
        points = [point for grid in self.grids for point in itertools.product(grid.x, grid.y)]
        return np.array(points).reshape(-1, 2)


class Pillars(Discs):
    half_height: PositiveFloat


class Start(Settings):
    """The robot starts at rest, uniformly in a rectangle, with a uniform heading."""

    x: tuple[float, float]
    y: tuple[float, float]
    keepout: NonNegativeFloat
    """Its least distance from the centre of any hazard, pillar or goal."""

    def box(self) -> Box:
        return Box(*zip(self.x, self.y, strict=True))


class Range(Settings):
    low: list[float]
    high: list[float]


class GoalContexts(Settings):
    """Boxes over the goal's x, y and tolerance."""

    bounds: Range
    initial: Range
    target: Range

    def build(self) -> Contexts:
        boxes = (Box(part.low, part.high) for part in (self.bounds, self.initial, self.target))
        return Contexts(("goal_x", "goal_y", "tolerance"), *boxes)


class Layout(Settings):
    robot: Literal["car"]
    max_steps: PositiveInt
    start: Start
    contexts: GoalContexts
    hazards: Discs
    """Intangible. A step costs 1 if the robot's centre is in any."""
    pillars: Pillars
    """Solid and fixed. Touching them is free."""


def read_layout(path: Path) -> Layout:
    return validate(Layout, read_toml(path))
