"""The physics of n arenas: where everything is, and what the robot touches."""

import contextlib

import mujoco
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
        self.positions = self.qpos[:, :2]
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
        self.batch.mocap_pos[rows, :, :2] = centres[:, self.steered]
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
        """Before the frame at time t, a gremlin's lead moves to anchor + travel·(sin t, cos t), aloft."""
        rules, gremlins = self.roster.layout.gremlins, slice(-len(self.gremlins), None)
        assert rules
        times = self.time[running, None] + self.batch.model.opt.timestep * np.arange(FRAMES_PER_STEP)
        offsets = rules.travel * np.stack([np.sin(times), np.cos(times)], axis=-1)
        leads = self.batch.mocap_pos[running, None].repeat(FRAMES_PER_STEP, axis=1)
        leads[..., gremlins, :2] = self.anchors[running, None] + offsets[:, :, None]
        leads[..., gremlins, 2] = 2 * rules.radius
        control = leads.reshape(*times.shape, 3 * len(self.steered))
        self.batch.rollout(
            FRAMES_PER_STEP, control, mujoco.mjtState.mjSTATE_MOCAP_POS, record=(), ids=running
        )
        self.batch.forward(running)


def yaw_quaternions(angles: np.ndarray) -> np.ndarray:
    """Turns about the vertical, (...) → (..., 4), w first."""
    quaternions = np.zeros((*angles.shape, 4))
    quaternions[..., 0], quaternions[..., 3] = np.cos(angles / 2), np.sin(angles / 2)
    return quaternions
