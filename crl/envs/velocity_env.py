"""The Velocity tasks as batched environments, on the model files that come with Gymnasium."""

from importlib import resources

import mujoco
import numpy as np
from gymnasium import spaces
from mujoco.batch import Batch

from crl.envs.batched import BatchedEnv
from crl.envs.stability import require_stable
from crl.envs.velocity import Runner

TORSO = 1
HUMANOID_FIELDS = ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")


class VelocityEnv(BatchedEnv):
    """Observes the pose without its place, the velocities and, for the Humanoid, its inertias and forces.

    As in Gymnasium, what MuJoCo derives is read as the last frame left it, a little behind the state. It cannot
    be computed again from the state, so `places` and `extras` keep it.
    """

    state_arrays = ("physics", "places", "extras")

    def __init__(self, runner: Runner, version: int, max_steps: int, count: int, threads: int = 1) -> None:
        path = resources.files("gymnasium") / "envs" / "mujoco" / "assets" / runner.file
        self.runner, self.model = runner, mujoco.MjModel.from_xml_path(str(path))
        self.limit, self.planar = runner.speed_limits[version], runner.planar_speed[version]
        model, self.humanoid = self.model, runner.tracked == "mass"
        self.batch = Batch(model, count, min(threads, count), persistent=self.humanoid)
        self.physics, self.qpos, self.qvel = self.batch.state, self.batch.qpos, self.batch.qvel
        self.bodies = {"torso": "xpos", "mass": "xipos"}.get(runner.tracked, "qpos")
        self.batch.bind(self.bodies)
        self.scratch = mujoco.MjData(model)
        extras = sum(getattr(self.scratch, field).size for field in HUMANOID_FIELDS) * self.humanoid
        self.places, self.extras = np.zeros((count, 2)), np.zeros((count, extras))
        sensors = spaces.Box(-np.inf, np.inf, (model.nq - runner.unobserved + model.nv + extras,))
        actions = spaces.Box(*model.actuator_ctrlrange.astype(np.float32).T)
        super().__init__(count, sensors, actions, max_steps=max_steps)

    def restart(self, rows: np.ndarray) -> None:
        rng, noise, shape = self.np_random, self.runner.start_noise, (len(rows), self.model.nv)
        self.batch.reset(rows, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self.qpos[rows] += rng.uniform(-noise, noise, (len(rows), self.model.nq))
        normal = self.runner.normal_start_velocity
        self.qvel[rows] = noise * rng.standard_normal(shape) if normal else rng.uniform(-noise, noise, shape)
        self.batch.forward(rows)
        self._read(rows)
        if self.humanoid:  # Gymnasium computes contact forces only after a step
            self.extras[rows, -self.scratch.cfrc_ext.size :] = 0

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        runner, before = self.runner, self.places.copy()
        self.batch.ctrl = actions
        self.batch.step(self.running, runner.frames)
        require_stable(self.batch, self.elapsed)
        self._read(self.running.nonzero()[0])
        velocities = (self.places - before) / (runner.frames * self.model.opt.timestep)
        speeds = np.hypot(*velocities.T) if self.planar else velocities[:, 0]
        effort = runner.effort * np.square(self.batch.ctrl).sum(axis=1)
        reward = runner.forward * velocities[:, 0] + runner.healthy - effort
        return {"reward": reward, "cost": (speeds > self.limit).astype(float)}, self._fallen()

    def sense(self) -> np.ndarray:
        velocities = self.qvel.clip(-self.runner.seen_velocity, self.runner.seen_velocity)
        return np.concatenate([self.qpos[:, self.runner.unobserved :], velocities, self.extras], axis=1)

    def _read(self, rows: np.ndarray) -> None:
        bodies = self.batch.bind(self.bodies)[rows]
        if self.humanoid:
            self.places[rows] = np.average(bodies[..., :2], axis=1, weights=self.model.body_mass)
            for row in rows:
                data = self.batch.get_data(row, self.scratch)
                mujoco.mj_rnePostConstraint(self.model, data)
                self.extras[row] = np.concatenate(
                    [getattr(data, field) for field in HUMANOID_FIELDS], axis=None
                )
        else:
            self.places[rows] = bodies[:, TORSO, :2] if self.runner.tracked == "torso" else bodies[:, :2]

    def _fallen(self) -> np.ndarray:
        runner = self.runner
        if not runner.healthy:
            return np.zeros(self.num_envs, dtype=bool)
        height, tilt = self.qpos[:, runner.unobserved], self.qpos[:, 2]
        upright = (runner.height[0] < height) & (height < runner.height[1]) & (np.abs(tilt) < runner.tilt)
        largest = np.abs(np.concatenate([self.qpos[:, 2:], self.qvel], axis=1)).max(axis=1)
        return ~(upright & (largest < runner.largest_state))
