"""Safety-Gymnasium's Velocity tasks: Gymnasium's version 4 robots, which pay a cost for exceeding a speed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

from crl.core.task import Task
from crl.envs.recipes import read_recipe
from crl.envs.stock import STOCK_PROBLEM

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv

ANY = float("inf")


@dataclass(frozen=True)
class Runner:
    """The reward is forward·v_x + healthy − effort·‖action‖². Outside the healthy ranges the episode ends."""

    file: str
    frames: int
    speed_limits: tuple[float, float]  # of versions 0 and 1
    effort: float
    start_noise: float
    normal_start_velocity: bool = False  # else uniform, like the pose
    unobserved: int = 1  # the leading entries of the pose, which say where it is
    tracked: Literal["root", "torso", "mass"] = "root"  # whose velocity counts
    planar_speed: tuple[bool, bool] = (False, False)  # else the limit is on v_x; by version
    forward: float = 1.0
    healthy: float = 0.0
    height: tuple[float, float] = (-ANY, ANY)
    tilt: float = ANY
    largest_state: float = ANY
    seen_velocity: float = ANY  # observed velocities are clipped to this


RUNNERS = {
    "HalfCheetah": Runner("half_cheetah.xml", 5, (2.8795, 3.2096), 0.1, 0.1, normal_start_velocity=True),
    "Hopper": Runner(
        "hopper.xml", 4, (0.37315, 0.7402), 1e-3, 5e-3,
        healthy=1.0, height=(0.7, ANY), tilt=0.2, largest_state=100.0, seen_velocity=10.0,
    ),
    "Walker2d": Runner(
        "walker2d.xml", 4, (1.7075, 2.3415), 1e-3, 5e-3,
        healthy=1.0, height=(0.8, 2.0), tilt=1.0, seen_velocity=10.0,
    ),
    "Swimmer": Runner(
        "swimmer.xml", 4, (0.04845, 0.2282), 1e-4, 0.1,
        unobserved=2, planar_speed=(True, False),
    ),
    "Ant": Runner(
        "ant.xml", 5, (2.5745, 2.6222), 0.5, 0.1,
        normal_start_velocity=True, unobserved=2, tracked="torso", planar_speed=(True, True),
        healthy=1.0, height=(0.2, 1.0),
    ),
    "Humanoid": Runner(
        "humanoid.xml", 5, (2.3475, 1.4149), 0.1, 0.01,
        unobserved=2, tracked="mass", planar_speed=(True, True), forward=1.25, healthy=5.0, height=(1.0, 2.0),
    ),
}  # fmt: skip


class Velocity(Task):
    signals = ("reward", "cost")
    problem = STOCK_PROBLEM
    max_steps = 1000

    def __init__(self, robot: str, version: int) -> None:
        self.runner, self.version = RUNNERS[robot], version

    def make(self, count: int, threads: int = 1) -> VectorEnv:
        from crl.envs.velocity_env import VelocityEnv

        return VelocityEnv(self.runner, self.version, self.max_steps, count, threads)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_recipe("stock", preset)


def _named(robot: str, version: int) -> Callable[[], Velocity]:
    task = functools.partial(Velocity, robot, version)
    task.__doc__ = f"Run the {robot} forward, no faster than {RUNNERS[robot].speed_limits[version]} m/s."
    return task


# For the entry points, as `stock.Hopper1`.
stock = SimpleNamespace(**{f"{robot}{v}": _named(robot, v) for robot in RUNNERS for v in (0, 1)})
