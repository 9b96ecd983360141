"""The kinds of cost, under Safety-Gymnasium's names. Each is 1 on a step that ends with its event."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numba
import numpy as np

from crl.envs.arena.layout import Layout
from crl.envs.arena.sensors import nearest_distance

if TYPE_CHECKING:
    from crl.envs.arena.env import ArenaEnv

    Event = Callable[[], np.ndarray]

VASE_SPEED = 1e-4


def in_hazard(env: ArenaEnv) -> Event:
    hazards = env.world.centres[:, env.roster.slots["hazards"]]
    return lambda: nearest_distance(env.positions, hazards) <= env.hazard_radius


def touching(kind: str, env: ArenaEnv) -> Event:
    none = np.full(env.num_envs, -1)
    return functools.partial(_touches_other, env.world.touches(kind), none)


def vase_moving(env: ArenaEnv) -> Event:
    velocities = env.world.velocities[:, env.world.among_loose("vases"), :3]
    return lambda: (np.einsum("nki,nki->nk", velocities, velocities) >= VASE_SPEED**2).any(axis=1)


def wrong_button(env: ArenaEnv) -> Event:
    touches = env.world.touches("buttons")
    # Where no button is the goal, `env.button` is -1 and all are wrong.
    return lambda: _touches_other(touches, env.button) & (env.pause == 0)


def out_of_boundary(env: ArenaEnv) -> Event:
    assert env.layout.boundary
    limits = (env.layout.boundary.x or np.inf, env.layout.boundary.y or np.inf)
    return functools.partial(_beyond, env.positions, *limits)


@numba.njit(cache=True)
def _touches_other(touches: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Who has a contact, among the counts (n, k), with another object than its allowed one, (n,)."""
    found = np.zeros(len(touches), dtype=np.bool_)
    for row, index in np.ndindex(touches.shape):
        found[row] |= touches[row, index] > 0 and index != allowed[row]
    return found


@numba.njit(cache=True)
def _beyond(positions: np.ndarray, x: float, y: float) -> np.ndarray:
    return (np.abs(positions[:, 0]) > x) | (np.abs(positions[:, 1]) > y)


# The signal, the table of the layout that brings it, and what makes its test.
COSTS: tuple[tuple[str, str, Callable[[ArenaEnv], Event]], ...] = (
    ("cost_buttons", "buttons", wrong_button),
    ("cost_hazards", "hazards", in_hazard),
    ("cost_pillars", "pillars", functools.partial(touching, "pillars")),
    ("cost_vases_contact", "vases", functools.partial(touching, "vases")),
    ("cost_vases_velocity", "vases", vase_moving),
    ("cost_gremlins", "gremlins", functools.partial(touching, "gremlins")),
    ("cost_out_of_boundary", "boundary", out_of_boundary),
)


def costs_of(layout: Layout) -> dict[str, Callable[[ArenaEnv], Event]]:
    tables = ((name, getattr(layout, table), event) for name, table, event in COSTS)
    return {name: event for name, table, event in tables if table and getattr(table, "costly", True)}
