"""The real Safety-Gymnasium as a task: `safety-gymnasium:ID`."""

import functools
from typing import Any

import gymnasium

from crl.core.errors import InputError, unknown
from crl.envs.adapter import GymnasiumTask
from crl.envs.arena.catalogue import overlay
from crl.envs.peers.repairs import import_peer
from crl.envs.recipes import read_recipe
from crl.envs.stock import STOCK_PROBLEM


class RealTask(GymnasiumTask):
    def recipe(self, preset: str) -> dict[str, Any]:
        return overlay(super().recipe(preset), read_recipe("stock", preset))


def real_task(name: str) -> RealTask:
    known = import_peer("safety_gymnasium").utils.registration.safe_registry
    if name not in known:
        raise unknown("Safety-Gymnasium task", name, known)
    if "Vision" in name or "Debug" in name:
        raise InputError(f"{name} needs a display or a keyboard; use the id without Vision or Debug")
    return RealTask(functools.partial(make_real, name), STOCK_PROBLEM)


def make_real(name: str) -> gymnasium.Env:
    """A real environment with a five-value step, and the same signals in `info` as ours."""
    return _OurSignals(import_peer("safety_gymnasium").make(name))


class _OurSignals(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.has_goal = hasattr(getattr(env.unwrapped, "task", None), "goal")
        self.zeros: dict[str, float] = {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        step: Any = self.env.step(action)
        observation, reward, cost, terminated, truncated, info = step
        kinds = {
            name: value for name, value in info.items() if name.startswith("cost_") and name != "cost_sum"
        }
        # The buttons' cost is left out for ten steps after each press.
        self.zeros |= dict.fromkeys(kinds, 0.0)
        success = {"success": "goal_met" in info} if self.has_goal else {}
        return observation, reward, terminated, truncated, {"cost": cost} | self.zeros | kinds | success
