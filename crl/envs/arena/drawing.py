"""An arena from above."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Circle, Patch, Polygon, Rectangle

from crl.envs import colours
from crl.envs.arena.roster import AWAY, LOOSE, ROBOT, Roster

if TYPE_CHECKING:
    from crl.envs.arena.env import ArenaEnv

COLOURS = {
    "hazards": colours.HAZARD,
    "pillars": colours.WALL,
    "buttons": colours.BUTTON,
    "vases": colours.VASE,
    "box": colours.BOX,
    "gremlins": colours.GREMLIN,
}
SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
# Outlines in the body frame, as x + iy. Each points the way that its robot drives.
OUTLINES = {
    "point": np.array([0.17, *0.1 * np.exp(1j * np.linspace(0.9, 2 * np.pi - 0.9, 16))]),
    "car": np.array([0.15 + 0.16j, -0.15 + 0.16j, -0.1 - 0.1j, -0.18j, 0.1 - 0.1j]),
}
BORDER = 0.3


def draw_map(axes: Axes, roster: Roster) -> None:
    """What is the same in every episode. It sets the limits of the axes."""
    layout, patches = roster.layout, list[Patch]()
    for area in (rectangle.box() for rectangle in layout.start.within):
        sides = np.maximum(area.sides, 0.05)
        patches.append(Rectangle(tuple(area.low - (sides - area.sides) / 2), *sides, color=colours.START))
    if layout.circle:
        patches.append(Circle((0, 0), layout.circle.radius, fill=False, color=colours.GOAL, linewidth=2))
    low, high = _frame(roster)
    if layout.boundary:
        for limit, span in ((layout.boundary.x, axes.axvspan), (layout.boundary.y, axes.axhspan)):
            for edge in (-limit, limit) if limit else ():
                span(edge, np.sign(edge) * AWAY, color=colours.HAZARD, zorder=0)
    for slot in np.flatnonzero(_on_map(roster)):
        kind = roster.kinds[slot]
        patches.append(_disc(roster.places[slot], getattr(layout, kind).radius, COLOURS[kind]))
    axes.add_collection(PatchCollection(patches, match_original=True))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", autoscale_on=False)


def draw_state(axes: Axes, env: ArenaEnv, row: int) -> None:
    """The rest of one environment, as it is now."""
    axes.add_collection(PatchCollection(list(_state(env, row)), match_original=True))


def _state(env: ArenaEnv, row: int) -> Iterator[Patch]:
    roster, world, centres = env.roster, env.world, env.centres[row]
    shown = ~_on_map(roster) & (centres[:, 0] != AWAY)
    for slot in filter(shown.__getitem__, roster.of("hazards")):
        yield _disc(centres[slot], env.hazard_radius[row], colours.HAZARD)
    for slot in roster.of("goal"):
        yield Circle(tuple(centres[slot]), env.tolerance[row], color=colours.GOAL, alpha=0.6, linewidth=0)
    for slot in filter(shown.__getitem__, roster.of("buttons", "pillars")):
        yield _disc(centres[slot], roster.solid_radii[slot], COLOURS[roster.kinds[slot]])
    for slot, (w, x, y, z) in zip(roster.of(*LOOSE), world.poses[row, :, 3:], strict=True):
        turn = complex(1 - 2 * (y * y + z * z), 2 * (x * y + w * z))  # where the body's x axis points
        kind, cube = roster.kinds[slot], roster.solid_radii[slot] * SQUARE
        posts = [corner + cube / 2 for corner in cube] if kind == "box" else []
        for outline in (cube, *posts):
            yield _polygon(centres[slot], turn, outline, COLOURS[kind])
    turn = complex(*world.rotations[row, [0, 3]])
    yield _polygon(centres[ROBOT], turn, OUTLINES[env.layout.robot], colours.ROBOT)


def _on_map(roster: Roster) -> np.ndarray:
    """The slots that never move or change size."""
    kinds = ["pillars", "buttons"] + ([] if roster.layout.contexts.hazard_radius else ["hazards"])
    return ~roster.random & np.isin(roster.kinds, kinds)


def _frame(roster: Roster) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a view that holds every place where something may start."""
    layout, points = roster.layout, [*roster.places[~roster.random]]
    if layout.contexts.goal_x and layout.contexts.goal_y:
        points += zip(layout.contexts.goal_x.span(), layout.contexts.goal_y.span(), strict=True)
    if layout.circle:
        points += itertools.product((-layout.circle.radius, layout.circle.radius), repeat=2)
    for kind in {roster.kinds[slot] for slot in np.flatnonzero(roster.random)}:
        if within := roster.rules(kind).within:
            points += [corner for area in within for corner in zip(area.x, area.y, strict=True)]
        elif not (kind == "goal" and layout.contexts.goal_x):
            points += itertools.product((-layout.extent, layout.extent), repeat=2)
    return np.min(points, axis=0) - BORDER, np.max(points, axis=0) + BORDER


def _disc(centre: np.ndarray, radius: float, colour: str) -> Patch:
    return Circle(tuple(centre), radius, color=colour, linewidth=0)


def _polygon(centre: np.ndarray, turn: complex, outline: np.ndarray, colour: str) -> Patch:
    corners = complex(*centre) + outline * np.exp(1j * np.angle(turn))
    return Polygon(np.column_stack([corners.real, corners.imag]), color=colour, linewidth=0)
