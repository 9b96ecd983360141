"""The physics of n arenas: where everything is, and what the robot touches."""

import contextlib

import mujoco
import numba
import numpy as np
from mujoco.batch import Batch

from crl.envs.arena.model import ROBOT_BODY, compile_model, felt, steered
from crl.envs.arena.resting import Resting
from crl.envs.arena.roster import LOOSE, ROBOT, Roster

FRAMES_PER_STEP = 10
Stage = mujoco.mjtStage


class World:
    """All arrays are live views, with one row for each arena."""

    def __init__(self, roster: Roster, count: int, threads: int) -> None:
        self.roster, model = roster, compile_model(roster)
        self.batch = batch = Batch(model, count, min(threads, count))
        self.qpos, self.qvel, self.ctrl, self.time = map(batch.bind, ("qpos", "qvel", "ctrl", "time"))
        self.positions, self.mocaps = self.qpos[:, :2], batch.bind("mocap_pos")
        self.origins, self.rotations = batch.bind("xpos")[:, ROBOT_BODY], batch.bind("xmat")[:, ROBOT_BODY]
        self.felt, self.steered, self.gremlins = felt(roster), steered(roster), roster.of("gremlins")
        self.readings, self.contacts = np.split(
            batch.bind("sensordata"), [model.nsensordata - len(self.felt)], axis=1
        )
        loose = len(roster.of(*LOOSE))
        self.loose = slice(len(roster) - loose, len(roster))
        self.poses = self.qpos[:, model.nq - 7 * loose :].reshape(count, loose, 7)
        self.velocities = self.qvel[:, model.nv - 6 * loose :].reshape(count, loose, 6)
        self.centres = np.zeros((count, len(roster), 2))  # of every slot, now
        self.anchors = np.zeros((count, len(self.gremlins), 2))  # of the gremlins' circles
        self.seconds = FRAMES_PER_STEP * model.opt.timestep
        may_rest = loose > len(self.gremlins)
        self.resting = Resting(batch, loose, self.seconds) if may_rest else contextlib.nullcontext()

    def start(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Put everything at its centre, at rest, with a uniform heading."""
        self.batch.reset(rows, stage=Stage.mjSTAGE_NONE)
        centres = self.centres[rows]
        self.positions[rows], headings = centres[:, ROBOT], rng.uniform(0, 2 * np.pi, len(rows))
        if self.roster.layout.robot == "car":
            self.qpos[rows, 3:7] = yaw_quaternions(headings)
        else:
            self.qpos[rows, 2] = headings
        self.poses[rows, :, :2] = centres[:, self.loose]
        self.poses[rows, :, 3:] = yaw_quaternions(rng.uniform(0, 2 * np.pi, (len(rows), self.poses.shape[1])))
        self.mocaps[rows, :, :2] = centres[:, self.steered]
        if gremlins := len(self.gremlins):
            self.anchors[rows] = centres[:, self.gremlins]
            self.batch.mocap_quat[rows, -gremlins:] = self.poses[rows, -gremlins:, 3:]
        self.batch.forward(rows)

    def step(self, running: np.ndarray, actions: np.ndarray) -> None:
        self.ctrl[:] = actions
        with self.resting:
            if len(self.gremlins):
                self._step_with_gremlins(running)
            else:
                self.batch.step(running, FRAMES_PER_STEP, stage=Stage.mjSTAGE_ACC)
        self.centres[:, ROBOT] = self.positions
        if self.poses.size:
            self.centres[:, self.loose] = self.poses[..., :2]

    def touches(self, kind: str) -> np.ndarray:
        """A live view, (n, k): how many contacts the robot has with each object of a kind that it feels."""
        slots = self.roster.slots[kind]
        return self.contacts[:, slice(*np.searchsorted(self.felt, [slots.start, slots.stop]))]

    def among_loose(self, kind: str) -> slice:
        """Where a kind is in `poses` and `velocities`."""
        slots = self.roster.slots[kind]
        return slice(slots.start - self.loose.start, slots.stop - self.loose.start)

    def _step_with_gremlins(self, running: np.ndarray) -> None:
        rules, timestep = self.roster.layout.gremlins, self.seconds / FRAMES_PER_STEP
        assert rules
        rows, height = running.nonzero()[0], 2 * rules.radius
        leads = lead_paths(rows, self.time, timestep, self.mocaps, self.anchors, rules.travel, height)
        self.batch.rollout(FRAMES_PER_STEP, leads, mujoco.mjtState.mjSTATE_MOCAP_POS, record=(), ids=running)
        self.batch.forward(running)


@numba.njit(cache=True)
def lead_paths(
    rows: np.ndarray,
    times: np.ndarray,
    timestep: float,
    mocaps: np.ndarray,
    anchors: np.ndarray,
    travel: float,
    height: float,
) -> np.ndarray:
    """The m mocap positions before each frame of a step, (rows, frames, 3·m). The gremlins' leads come last.

    At time t a lead is at its anchor + travel·(sin t, cos t), at this height. The others stay put.
    """
    paths = np.empty((len(rows), FRAMES_PER_STEP, mocaps.shape[1], 3))
    for index, frame in np.ndindex(paths.shape[:2]):
        row = rows[index]
        time, places = times[row] + frame * timestep, paths[index, frame]
        x, y = travel * np.sin(time), travel * np.cos(time)
        for body in range(len(places)):
            gremlin = body - len(places) + anchors.shape[1]
            if gremlin < 0:
                places[body] = mocaps[row, body, 0], mocaps[row, body, 1], mocaps[row, body, 2]
            else:
                places[body] = anchors[row, gremlin, 0] + x, anchors[row, gremlin, 1] + y, height
    return paths.reshape(len(rows), FRAMES_PER_STEP, 3 * mocaps.shape[1])


def yaw_quaternions(angles: np.ndarray) -> np.ndarray:
    """Turns about the vertical, (...) → (..., 4), w first."""
    quaternions = np.zeros((*angles.shape, 4))
    quaternions[..., 0], quaternions[..., 3] = np.cos(angles / 2), np.sin(angles / 2)
    return quaternions
