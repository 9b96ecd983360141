"""Power allocation on batteries: what a transmitter spends now, it lacks until the next recharge."""

from typing import Any

import numpy as np
from gymnasium import spaces

from crl.core.criteria import Average
from crl.core.problem import Problem
from crl.core.task import Task
from crl.envs.recipes import read_recipe
from crl.envs.wireless.power import MAX_FADE, MAX_POWER, Power, PowerEnv

CAPACITY, PERIOD = 30.0, 25  # three slots at full power, to last for 25


class BatteryEnv(PowerEnv):
    """b′ = b − p with p ≤ b, and all batteries are refilled every 25 slots.

    It observes the fades, the charges and the slots left. "empty" counts the empty batteries.
    """

    state_arrays = ("fades", "charges")

    def __init__(self, count: int, radio: Power) -> None:
        pairs = len(radio.gains)
        high = np.repeat(np.array([MAX_FADE, CAPACITY, PERIOD], np.float32), [pairs, pairs, 1])
        super().__init__(count, radio, spaces.Box(0 * high, high))
        self.charges = np.full((count, pairs), CAPACITY)

    def restart(self, rows: np.ndarray) -> None:
        super().restart(rows)
        self.charges[rows] = CAPACITY

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        powers = np.minimum(actions.clip(0, MAX_POWER), self.charges)
        signals, terminated = super().advance(powers)
        self.charges -= powers
        empty = (self.charges == 0).sum(axis=1, dtype=float)
        self.charges[self._slots_left() == 1] = CAPACITY
        return signals | {"reward": -empty, "empty": empty}, terminated

    def sense(self) -> np.ndarray:
        return np.column_stack([super().sense(), self.charges, self._slots_left()])

    def _slots_left(self) -> np.ndarray:
        return PERIOD - self.elapsed % PERIOD


class Battery(Task):
    """Give four interfering pairs their mean rates, with batteries that are empty as seldom as possible."""

    def __init__(self) -> None:
        self.radio = Power()
        self.signals = (*self.radio.signals, "empty")
        self.problem: Problem = Problem(Average(), self.radio.problem.constraints, minimize="empty")

    def make(self, count: int, threads: int = 1) -> BatteryEnv:
        return BatteryEnv(count, self.radio)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_recipe("battery", preset)
