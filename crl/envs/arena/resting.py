"""Loose objects that lie still cost more to simulate than the robot does, so each step leaves them out."""

import math

import mujoco
import numba
import numpy as np
from mujoco.batch import Batch

from crl.envs.arena.model import ROBOT_BODY

STILL_SPEED, STILL_ACCELERATION = 1e-6, 1e-4
MARGIN = 0.1  # more than a body that starts from rest travels in one step
LIFT = 1.0
# Where a body's numbers are among its 19: the pose, the velocity, and the last acceleration.
X, Y, Z, VELOCITY, ACCELERATION, WIDTH = 0, 1, 2, 7, 13, 19


class Resting:
    """Inside `with resting:`, still objects that nothing can reach are off the floor, and have no contacts.

    Afterwards they lie as they did before. The choice depends on the state alone, and leaves none behind.
    """

    def __init__(self, batch: Batch, loose: int, seconds: float) -> None:
        model, self.state, self.seconds = batch.model, batch.state, seconds
        joints = np.arange(model.njnt - loose, model.njnt)
        self.reaches = np.array([_reach(model, body) for body in (ROBOT_BODY, *model.jnt_bodyid[joints])])
        # A row of the state starts with the time, qpos, qvel and the last acceleration.
        poses = 1 + model.jnt_qposadr[[0, *joints], None] + np.arange(7)
        velocities = 1 + model.nq + model.jnt_dofadr[[0, *joints], None] + np.arange(6)
        self.columns = np.hstack([poses, velocities, velocities + model.nv])
        self.saved = np.zeros((batch.nsim, 1 + loose, WIDTH))
        self.lifted = np.zeros((batch.nsim, 1 + loose), dtype=bool)

    def __enter__(self) -> None:
        _lift(self.state, self.columns, self.saved, self.lifted, self.reaches, self.seconds)

    def __exit__(self, *error: object) -> None:
        _put_back(self.state, self.columns, self.saved, self.lifted)


@numba.njit(cache=True)
def mark_undisturbed(bodies: np.ndarray, reaches: np.ndarray, seconds: float, still: np.ndarray) -> None:
    """Mark the bodies, (b, 19), that are still and out of reach of every disturbed one.

    `reaches`, (b,), are their radii. The first is the robot, of which only the planar motion is read.
    """
    movers = np.empty((len(bodies), 3))  # x, y, and how far from there it can strike within the step
    found = done = 0
    for index, body in enumerate(bodies):
        speed = _norm(body[VELOCITY : ACCELERATION if index else VELOCITY + 2])
        still[index] = index > 0 and speed < STILL_SPEED and _norm(body[ACCELERATION:]) < STILL_ACCELERATION
        if not still[index]:
            movers[found] = body[X], body[Y], reaches[index] + seconds * speed
            found += 1
    while done < found:
        x, y, reach = movers[done]
        done += 1
        for index, body in enumerate(bodies):
            if still[index] and math.hypot(body[X] - x, body[Y] - y) < reach + reaches[index] + MARGIN:
                still[index] = False
                movers[found] = body[X], body[Y], reaches[index]
                found += 1


@numba.njit(cache=True)
def _lift(
    state: np.ndarray,
    columns: np.ndarray,
    saved: np.ndarray,
    lifted: np.ndarray,
    reaches: np.ndarray,
    seconds: float,
) -> None:
    lifted[:] = False
    for row in range(len(state)):
        if state[row, 0] > 0:  # at time 0 nothing has settled
            for body, entry in np.ndindex(columns.shape):
                saved[row, body, entry] = state[row, columns[body, entry]]
            mark_undisturbed(saved[row], reaches, seconds, lifted[row])
            for body in range(len(columns)):
                if lifted[row, body]:
                    state[row, columns[body, Z]] += LIFT


@numba.njit(cache=True)
def _put_back(state: np.ndarray, columns: np.ndarray, saved: np.ndarray, lifted: np.ndarray) -> None:
    for row, body in np.ndindex(lifted.shape):
        if lifted[row, body]:
            for entry in range(WIDTH):
                state[row, columns[body, entry]] = saved[row, body, entry]


@numba.njit(cache=True)
def _norm(vector: np.ndarray) -> float:
    total = 0.0
    for entry in vector:
        total += entry * entry
    return math.sqrt(total)


def _reach(model: mujoco.MjModel, body: int) -> float:
    """The radius of a sphere around the body's origin that holds it and its children."""
    geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == body)
    owners = model.geom_bodyid[geoms]
    offsets = model.geom_pos[geoms] + model.body_pos[owners] * (owners != body)[:, None]
    return float(np.max(np.linalg.norm(offsets, axis=1) + model.geom_rbound[geoms]))
