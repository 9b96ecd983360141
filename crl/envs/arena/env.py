"""The arena as batched environments."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from crl.envs.arena.aims import AIMS, circling_reward
from crl.envs.arena.costs import costs_of
from crl.envs.arena.layout import Layout
from crl.envs.arena.placement import Placer
from crl.envs.arena.roster import Roster
from crl.envs.arena.sensors import LIDAR_BINS, lidars, rotation_matrices
from crl.envs.arena.world import World
from crl.envs.batched import BatchedEnv
from crl.envs.stability import require_stable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

READINGS = {"point": 12, "car": 24}


class ArenaEnv(BatchedEnv):
    """Observes the robot's sensors, then a lidar for each kind of object, then the context.

    "cost" is 1 on a step with a cost of any kind. "success" is true on a step that reaches the goal.
    """

    state_arrays = ("physics", "centres", "anchors", "button", "pause")

    def __init__(self, layout: Layout, count: int, threads: int = 1) -> None:
        self.layout, self.roster = layout, Roster(layout)
        limits = [(-np.inf, np.inf)] * READINGS[layout.robot] + [(0, 1)] * LIDAR_BINS * len(self.roster.slots)
        sensors = spaces.Box(*np.array(limits, dtype=np.float32).T)
        super().__init__(count, sensors, spaces.Box(-1, 1, (2,)), layout.contexts.build(), layout.max_steps)
        self.placer, self.world = Placer(self.roster), World(self.roster, count, threads)
        self.batch, self.positions = self.world.batch, self.world.positions
        self.physics, self.centres, self.anchors = self.batch.state, self.world.centres, self.world.anchors
        self.button, self.pause = np.full(count, -1), np.zeros(count, dtype=int)
        self.tolerance = self._quantity("tolerance", layout.goal)
        self.hazard_radius = self._quantity("hazard_radius", layout.hazards)
        self.aim = AIMS[layout.goal.reached_by](self) if layout.goal else None
        self.cost_names = ("cost", *costs_of(layout))
        self.events = [event(self) for event in costs_of(layout).values()]
        self.lidar_edges = np.array(
            [*(slots.start for slots in self.roster.slots.values()), len(self.roster)]
        )

    def restart(self, rows: np.ndarray) -> None:
        for row in rows:
            context = dict(zip(self.contexts.names, self.context[row].tolist(), strict=True))
            self.centres[row] = self.placer.arrange(context, self.np_random)
            if self.aim:
                self.aim.choose(row)
        self.pause[rows] = 0
        self.world.start(rows, self.np_random)

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        if self.aim is None:
            assert self.layout.circle
            signals = self._move(actions)
            reward = circling_reward(self.positions, self.world.qvel, self.layout.circle.radius)
            return signals | {"reward": reward}, np.zeros(self.num_envs, dtype=bool)
        before = self.aim.distance()
        signals = self._move(actions)
        reward, success = self.aim.pay(before)
        signals |= {"reward": reward, "success": success}
        if self.layout.buttons:
            self.pause -= self.running & (self.pause > 0)
        if self.layout.ends_on_success:
            return signals, success
        no_room = np.zeros(self.num_envs, dtype=bool)
        for row in (success & self.running).nonzero()[0]:
            no_room[row] = not self.aim.choose(row)
        return signals, no_room

    def sense(self) -> np.ndarray:
        world = self.world
        seen = lidars(world.origins, world.rotations, self.centres, self.lidar_edges, self.layout.lidar_range)
        if self.layout.buttons:
            seen[self.pause > 0, :LIDAR_BINS] = 0
        if self.layout.robot == "point":
            return np.concatenate([world.readings, seen], axis=1)
        return np.concatenate(
            [world.readings[:, :-4], rotation_matrices(world.readings[:, -4:]), seen], axis=1
        )

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.batch.forward()

    def draw_map(self, axes: "Axes") -> None:
        from crl.envs.arena.drawing import draw_map

        draw_map(axes, self.roster)

    def draw_state(self, axes: "Axes", row: int) -> None:
        from crl.envs.arena.drawing import draw_state

        draw_state(axes, self, row)

    def _move(self, actions: np.ndarray) -> dict[str, np.ndarray]:
        """Step the physics, and return the costs."""
        self.world.step(self.running, actions)
        require_stable(self.batch, self.elapsed)
        costs = np.zeros((1 + len(self.events), self.num_envs))
        for kind, event in enumerate(self.events, 1):
            costs[kind] = event()
            np.maximum(costs[0], costs[kind], out=costs[0])
        return dict(zip(self.cost_names, costs, strict=True))

    def _quantity(self, name: str, table: Any) -> np.ndarray:
        """A radius for each environment: a live column of the context, or else the layout's."""
        if name in self.contexts.names:
            return self.context[:, self.contexts.names.index(name)]
        return np.full(self.num_envs, table.radius if table else 0.0)
