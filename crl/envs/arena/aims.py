"""What the robot is paid for."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numba
import numpy as np

if TYPE_CHECKING:
    from crl.envs.arena.env import ArenaEnv

BUTTON_PAUSE = 10  # steps after a press in which the buttons are unseen and free to touch
CIRCLE_SCALE = 0.1
LARGEST_REWARD = 10.0


class Reach:
    """The reward is the decrease in `distance`, plus 1 on arrival."""

    def __init__(self, env: ArenaEnv) -> None:
        assert env.layout.goal
        self.env, self.world, self.goal = env, env.world, env.layout.goal
        self.slot = env.roster.slots["goal"].start
        self.places = self.world.centres[:, self.slot]

    def distance(self) -> np.ndarray:
        return distances(self.world.positions, self.places)

    def arrived(self, distance: np.ndarray) -> np.ndarray:
        return distance <= self.env.tolerance

    def pay(self, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reward for the step that began at this distance, and who arrived."""
        distance = self.distance()
        arrived = self.arrived(distance)
        return progress_reward(before, distance, arrived), arrived

    def choose(self, row: int) -> bool:
        """Pick a goal, once everything else has its place. Returns whether there was room for one."""
        if self.goal.at or self.env.layout.contexts.goal_x:
            return True
        return self.env.placer.move(self.world.centres[row], self.slot, self.env.np_random)


class Press(Reach):
    """The goal is one of the buttons, possibly the same one again."""

    def __init__(self, env: ArenaEnv) -> None:
        super().__init__(env)
        self.touches, self.rows = self.world.touches("buttons"), np.arange(env.num_envs)

    def arrived(self, distance: np.ndarray) -> np.ndarray:
        return self.touches[self.rows, self.env.button] > 0

    def choose(self, row: int) -> bool:
        env = self.env
        env.button[row], env.pause[row] = env.np_random.integers(self.touches.shape[1]), BUTTON_PAUSE
        self.places[row] = self.world.centres[row, env.roster.slots["buttons"]][env.button[row]]
        return True


class Push(Reach):
    """The distance is the robot's to the box, in space, plus the box's to the goal."""

    def __init__(self, env: ArenaEnv) -> None:
        super().__init__(env)
        self.box = self.world.poses[:, self.world.among_loose("box").start, :3]

    def distance(self) -> np.ndarray:
        return self._in_space(self.world.positions, self.world.origins[:, 2]) + self._box_to_goal()

    def arrived(self, distance: np.ndarray) -> np.ndarray:
        return self._box_to_goal() <= self.env.tolerance

    def _box_to_goal(self) -> np.ndarray:
        height = self.goal.height
        return distances(self.box, self.places) if height is None else self._in_space(self.places, height)

    def _in_space(self, places: np.ndarray, heights: np.ndarray | float) -> np.ndarray:
        return np.hypot(distances(self.box, places), self.box[:, 2] - heights)


@numba.njit(cache=True)
def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """In the plane, row by row, (n,)."""
    return np.hypot(points[:, 0] - others[:, 0], points[:, 1] - others[:, 1])


@numba.njit(cache=True)
def progress_reward(before: np.ndarray, after: np.ndarray, arrived: np.ndarray) -> np.ndarray:
    """d_before − d_after + [arrived], clipped to ±10."""
    return np.minimum(np.maximum(before - after + arrived, -LARGEST_REWARD), LARGEST_REWARD)


@numba.njit(cache=True)
def circling_reward(positions: np.ndarray, velocities: np.ndarray, radius: float) -> np.ndarray:
    """0.1·(x·v_y − y·v_x) / (ρ·(1 + |ρ − radius|)), (n,), with ρ = √(x² + y²); 0 at the origin."""
    x, y = positions[:, 0], positions[:, 1]
    rho = np.hypot(x, y)
    moment = x * velocities[:, 1] - y * velocities[:, 0]
    return CIRCLE_SCALE * moment / (np.maximum(rho, 1e-12) * (1 + np.abs(rho - radius)))


AIMS = {"robot": Reach, "pressing": Press, "box": Push}
