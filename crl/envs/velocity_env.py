"""The Velocity tasks as batched environments, on the model files that come with Gymnasium."""

from importlib import resources

import mujoco
import numba
import numpy as np
from gymnasium import spaces
from mujoco.batch import Batch

from crl.envs.batched import BatchedEnv
from crl.envs.stability import require_stable
from crl.envs.velocity import ANY, Runner

TORSO = 1
HUMANOID_FIELDS = ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")


class VelocityEnv(BatchedEnv):
    """Observes the pose without its place, the velocities and, for the Humanoid, its inertias and forces.

    As in Gymnasium, what MuJoCo derives is read as the last frame left it, a little behind the state. It
    cannot be computed again from the state, so `places` and `extras` keep it.
    """

    state_arrays = ("physics", "places", "extras")

    def __init__(self, runner: Runner, version: int, max_steps: int, count: int, threads: int = 1) -> None:
        self.runner, self.model = runner, _load(runner.file)
        self.limit, self.planar = runner.speed_limits[version], runner.planar_speed[version]
        model, self.humanoid = self.model, runner.tracked == "mass"
        self.batch = Batch(model, count, min(threads, count), persistent=self.humanoid)
        self.physics = self.batch.state
        self.qpos, self.qvel, self.ctrl = map(self.batch.bind, ("qpos", "qvel", "ctrl"))
        self.tracked = self.batch.xpos[:, TORSO, :2] if runner.tracked == "torso" else self.qpos[:, :2]
        self.seconds = runner.frames * model.opt.timestep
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
        self._read(np.isin(np.arange(self.num_envs), rows))
        if self.humanoid:  # Gymnasium computes contact forces only after a step
            self.extras[rows, -self.scratch.cfrc_ext.size :] = 0

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        runner, before = self.runner, self.places.copy()
        self.ctrl[:] = actions
        self.batch.step(self.running, runner.frames)
        require_stable(self.batch, self.elapsed)
        self._read(self.running)
        weights = (runner.forward, runner.effort, runner.healthy)
        reward, speeds = _score(before, self.places, self.seconds, self.ctrl, *weights, self.planar)
        return {"reward": reward, "cost": (speeds > self.limit).astype(float)}, self._fallen()

    def sense(self) -> np.ndarray:
        limit = self.runner.seen_velocity
        velocities = self.qvel if limit == ANY else np.minimum(np.maximum(self.qvel, -limit), limit)
        return np.concatenate([self.qpos[:, self.runner.unobserved :], velocities, self.extras], axis=1)

    def _read(self, mask: np.ndarray) -> None:
        if not self.humanoid:
            np.copyto(self.places, self.tracked, where=mask[:, None])
            return
        data, shares = self.scratch, self.model.body_mass / self.model.body_mass.sum()
        fields, centres = [getattr(data, name) for name in HUMANOID_FIELDS], data.xipos[:, :2]
        for row in mask.nonzero()[0].tolist():
            mujoco.mj_rnePostConstraint(self.model, self.batch.get_data(row, data))
            np.dot(shares, centres, out=self.places[row])
            np.concatenate(fields, axis=None, out=self.extras[row])

    def _fallen(self) -> np.ndarray:
        runner = self.runner
        if not runner.healthy:
            return np.zeros(self.num_envs, dtype=bool)
        return _outside(
            self.qpos, self.qvel, runner.unobserved, runner.height, runner.tilt, runner.largest_state
        )


@numba.njit(cache=True)
def _score(
    before: np.ndarray,
    after: np.ndarray,
    seconds: float,
    actions: np.ndarray,
    forward: float,
    effort: float,
    healthy: float,
    planar: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The rewards and the speeds, (n,) each, of moves between places (n, 2)."""
    x, y = (after[:, 0] - before[:, 0]) / seconds, (after[:, 1] - before[:, 1]) / seconds
    return forward * x + healthy - effort * (actions**2).sum(axis=1), np.hypot(x, y) if planar else x


@numba.njit(cache=True)
def _outside(
    qpos: np.ndarray, qvel: np.ndarray, up: int, heights: tuple[float, float], tilt: float, largest: float
) -> np.ndarray:
    """Who has left a healthy range. The height is entry `up` of the pose, and a tilt is entry 2."""
    fallen = np.empty(len(qpos), dtype=np.bool_)
    for row, pose in enumerate(qpos):
        tame = max(np.abs(pose[2:]).max(), np.abs(qvel[row]).max()) < largest
        fallen[row] = not (heights[0] < pose[up] < heights[1] and abs(pose[2]) < tilt and tame)
    return fallen


def _load(file: str) -> mujoco.MjModel:
    """The HalfCheetah's file sets its total mass in a way that makes MuJoCo warn, so that is done here."""
    spec = mujoco.MjSpec.from_file(str(resources.files("gymnasium") / "envs" / "mujoco" / "assets" / file))
    total_mass, spec.compiler.settotalmass = spec.compiler.settotalmass, -1
    model = spec.compile()
    if total_mass > 0:
        mujoco.mj_setTotalmass(model, total_mass)
        mujoco.mj_setConst(model, mujoco.MjData(model))
    return model
