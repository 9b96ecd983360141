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


class Resting:
    """Inside `with resting:`, still objects that nothing can reach are off the floor, and have no contacts.

    Afterwards they lie as they did before. The choice depends on the state alone, and leaves none behind.
    """

    def __init__(self, batch: Batch, loose: int, seconds: float) -> None:
        model = batch.model
        bodies = [ROBOT_BODY, *model.jnt_bodyid[model.njnt - loose :]]
        self.reaches, self.seconds = np.array([_reach(model, body) for body in bodies]), seconds
        self.time, self.robot = batch.bind("time"), (batch.bind("qpos")[:, :2], batch.bind("qvel")[:, :2])
        self.arrays = tuple(
            batch.bind(name)[:, -width * loose :].reshape(batch.nsim, loose, width)
            for name, width in (("qpos", 7), ("qvel", 6), ("qacc_warmstart", 6))
        )

    def __enter__(self) -> None:
        poses = self.arrays[0]
        self.saved = tuple(array.copy() for array in self.arrays)
        self.lifted = undisturbed(self.time, *self.robot, *self.arrays, self.reaches, self.seconds)
        poses[..., 2] += LIFT * self.lifted

    def __exit__(self, *error: object) -> None:
        for array, saved in zip(self.arrays, self.saved, strict=True):
            np.copyto(array, saved, where=self.lifted[..., None])


@numba.njit(cache=True)
def undisturbed(
    time: np.ndarray,
    robot_places: np.ndarray,
    robot_velocities: np.ndarray,
    poses: np.ndarray,
    velocities: np.ndarray,
    accelerations: np.ndarray,
    reaches: np.ndarray,
    seconds: float,
) -> np.ndarray:
    """Which loose objects, (n, l), are still and out of reach of the robot and of every disturbed object.

    `reaches`, (1 + l,), are the radii of the robot and the objects. At time 0 nothing has settled.
    """
    count, loose = poses.shape[:2]
    still = np.zeros((count, loose), dtype=np.bool_)
    movers = np.empty((1 + loose, 3))  # x, y, and how far from there it can strike
    for row in range(count):
        x, y = robot_places[row]
        movers[0] = (
            x,
            y,
            reaches[0] + seconds * math.hypot(robot_velocities[row, 0], robot_velocities[row, 1]),
        )
        found = 1
        for body in range(loose):
            speed, acceleration = _norm(velocities[row, body]), _norm(accelerations[row, body])
            still[row, body] = time[row] > 0 and speed < STILL_SPEED and acceleration < STILL_ACCELERATION
            if not still[row, body]:
                movers[found] = poses[row, body, 0], poses[row, body, 1], reaches[1 + body] + seconds * speed
                found += 1
        done = 0
        while done < found:
            x, y, reach = movers[done]
            done += 1
            for body in range(loose):
                distance = math.hypot(poses[row, body, 0] - x, poses[row, body, 1] - y)
                if still[row, body] and distance < reach + reaches[1 + body] + MARGIN:
                    still[row, body] = False
                    movers[found] = poses[row, body, 0], poses[row, body, 1], reaches[1 + body]
                    found += 1
    return still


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
