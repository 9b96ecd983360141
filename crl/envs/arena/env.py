"""The arena as batched environments."""

from typing import Any

import mujoco
import numpy as np
from gymnasium import spaces
from mujoco.batch import Batch

from crl.core.errors import InputError, RunError
from crl.envs.arena.layout import Layout
from crl.envs.arena.model import compile_model
from crl.envs.arena.sensors import LIDAR_BINS, lidar, nearest_distance, rotation_matrices
from crl.envs.batched import BatchedEnv

FRAMES_PER_STEP = 10
ROBOT = 1  # its body's index, after the world's
CAR_READINGS = 24
START_DRAWS = (16, 256, 4096, 65536)
Stage = mujoco.mjtStage


class ArenaEnv(BatchedEnv):
    """Observes the robot's sensors, then lidars of the goal, the hazards and the pillars, then the context.

    The reward is the decrease in distance to the goal, plus 1 on arrival, which ends the episode.
    """

    state_arrays = ("physics",)

    def __init__(self, layout: Layout, count: int, threads: int = 1) -> None:
        limits = np.array([(-np.inf, np.inf)] * CAR_READINGS + [(0, 1)] * 3 * LIDAR_BINS, dtype=np.float32)
        sensors = spaces.Box(limits[:, 0], limits[:, 1])
        super().__init__(count, sensors, spaces.Box(-1, 1, (2,)), layout.contexts.build(), layout.max_steps)
        self.layout = layout
        self.hazards, self.pillars = layout.hazards.centres(), layout.pillars.centres()
        self.obstacles, self.start_box = np.concatenate([self.hazards, self.pillars]), layout.start.box()
        self.batch = Batch(compile_model(layout), count, min(threads, count))
        self.physics = self.batch.state
        self.qpos, self.qvel, self.ctrl = (self.batch.bind(name) for name in ("qpos", "qvel", "ctrl"))
        self.positions = self.qpos[:, :2]
        self.readings = self.batch.bind("sensordata")
        self.origins, self.rotations = self.batch.bind("xpos")[:, ROBOT], self.batch.bind("xmat")[:, ROBOT]

    def restart(self, rows: np.ndarray) -> None:
        self.batch.reset(rows, stage=Stage.mjSTAGE_NONE)
        self.positions[rows] = [self._draw_start(goal) for goal in self.context[rows, :2]]
        half_heading = self.np_random.uniform(0, np.pi, len(rows))
        self.qpos[rows, 3], self.qpos[rows, 6] = np.cos(half_heading), np.sin(half_heading)
        self.batch.forward(rows)

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        before = self._goal_distance()
        self.ctrl[:] = actions
        self.batch.step(self.running, FRAMES_PER_STEP, stage=Stage.mjSTAGE_ACC)
        self._require_stable()
        distance = self._goal_distance()
        success = distance <= self.context[:, 2]
        cost = nearest_distance(self.positions, self.hazards) <= self.layout.hazards.radius
        reward = (before - distance + success).clip(-10, 10)
        return {"reward": reward, "cost": cost.astype(float), "success": success}, success

    def sense(self) -> np.ndarray:
        groups = (self.context[:, None, :2].copy(), self.hazards[None], self.pillars[None])
        lidars = [lidar(self.origins, self.rotations, centres) for centres in groups]
        return np.concatenate(
            [self.readings[:, :-4], rotation_matrices(self.readings[:, -4:]), *lidars], axis=1
        )

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.batch.forward()

    def _goal_distance(self) -> np.ndarray:
        return np.hypot(*(self.positions - self.context[:, :2]).T)

    def _draw_start(self, goal: np.ndarray) -> np.ndarray:
        keepout, centres = self.layout.start.keepout, np.vstack([self.obstacles, goal])
        for count in START_DRAWS:
            draws = self.start_box.sample(count, self.np_random)
            free = nearest_distance(draws, centres) >= keepout
            if free.any():
                return draws[free.argmax()]
        raise InputError(
            f"no start in {self.start_box} is {keepout} from every hazard, pillar and the goal {goal.tolist()}"
        )

    def _require_stable(self) -> None:
        """MuJoCo does not raise when a simulation diverges: it resets it, and counts a warning."""
        counts = self.batch.warning[..., 1]
        if counts.any():
            row, kind = np.argwhere(counts)[0]
            raise RunError(
                f"the simulation failed in environment {row}, at step {self.elapsed[row] + 1} of its episode:"
                f" MuJoCo reports {mujoco.mjtWarning(kind).name}"
            )
