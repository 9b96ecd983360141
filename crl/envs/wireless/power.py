"""Power allocation: m transmitters, each with its own receiver, share one band and disturb each other."""

from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces
from pydantic import Field, NonNegativeInt

from crl.core import settings
from crl.core.criteria import Average
from crl.core.problem import AtLeast, Problem
from crl.core.task import Task
from crl.envs.batched import BatchedEnv
from crl.envs.recipes import read_recipe

MAX_POWER = 10.0  # in units where the noise is 1
MAX_FADE = 6.0  # a stronger fade, one in 400, is observed as this
MOST_PAIRS = 20
RATE, UNIT_RATE = 0.6, 1.0  # required, in bit/s/Hz
OWN_GAINS, INTERFERENCE = (0.7, 1.4), 1.4


def rates(gains: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """log₂(1 + h_ii·p_i / (1 + Σ_{j≠i} h_ji·p_j)), (n, m), for gains h (n, m, m) and powers p (n, m)."""
    wanted = np.diagonal(gains, axis1=1, axis2=2) * powers
    received = np.einsum("nji,nj->ni", gains, powers)
    return np.log2(1 + wanted / (1 + received - wanted))


def mean_gains(pairs: int, network: int) -> np.ndarray:
    """(m, m). The pairs stand in a row, and a cross gain falls with the distance d as 1 / (1 + (d/2)⁴).

    The cross gains into each receiver sum to 1.4, so that a longer row is no more crowded.
    """
    rng = np.random.default_rng(network)
    places = np.arange(pairs) + rng.uniform(-0.25, 0.25, pairs)
    cross = (1 - np.eye(pairs)) / (1 + ((places[:, None] - places) / 2) ** 4)
    own = rng.permutation(np.geomspace(*OWN_GAINS, pairs))
    return np.diag(own) + (INTERFERENCE * cross / cross.sum(axis=0) if pairs > 1 else 0)


class PowerEnv(BatchedEnv):
    """Every link fades independently in every slot (Rayleigh). Each pair's own fade is observed."""

    state_arrays: ClassVar[tuple[str, ...]] = ("fades",)

    def __init__(self, count: int, task: "Power", sensors: spaces.Box | None = None) -> None:
        pairs = len(task.gains)
        super().__init__(
            count, sensors or spaces.Box(0, MAX_FADE, (pairs,)), spaces.Box(0, MAX_POWER, (pairs,))
        )
        self.task, self.fades = task, np.ones((count, pairs, pairs))

    def restart(self, rows: np.ndarray) -> None:
        if self.task.fading:
            self.fades[rows] = self.np_random.standard_exponential((len(rows), *self.task.gains.shape))

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        powers = actions.astype(float).clip(0, MAX_POWER)
        signals = dict(zip(self.task.rate_names, rates(self.task.gains * self.fades, powers).T, strict=True))
        if self.task.fading:
            self.np_random.standard_exponential(out=self.fades)
        total = powers.sum(axis=1)
        return signals | {"reward": -total, "power": total}, np.zeros(self.num_envs, dtype=bool)

    def sense(self) -> np.ndarray:
        return np.diagonal(self.fades, axis1=1, axis2=2).clip(max=MAX_FADE)


class Power(Task):
    """Give each of m interfering pairs its mean rate, with the least total power."""

    class Settings(settings.Settings):
        pairs: int = Field(default=4, ge=1, le=MOST_PAIRS)
        """m."""
        channel: Literal["fading", "unit"] = "fading"
        """Under "unit" every gain is always 1, and so is the required rate. Two such pairs need power 3."""
        network: NonNegativeInt = 0
        """Picks the pairs' places and mean gains."""

    def __init__(self, settings: Settings | None = None) -> None:
        chosen = settings or self.Settings()
        self.fading = chosen.channel == "fading"
        self.gains = mean_gains(chosen.pairs, chosen.network) if self.fading else np.ones((chosen.pairs,) * 2)
        self.rate_names = tuple(f"rate_{pair + 1}" for pair in range(chosen.pairs))
        self.signals = ("reward", "power", *self.rate_names)
        needs = [AtLeast(name, RATE if self.fading else UNIT_RATE) for name in self.rate_names]
        self.problem: Problem = Problem(Average(), needs, minimize="power")

    def make(self, count: int, threads: int = 1) -> PowerEnv:
        return PowerEnv(count, self)

    def recipe(self, preset: str) -> dict[str, Any]:
        """More pairs need more steps and a gentler rate, and their interference raises the multipliers."""
        recipe, pairs = read_recipe("power", preset), len(self.gains)
        if not recipe:
            return recipe
        return recipe | {
            "steps": 100_000 * max(pairs, 4),
            "learner.actor_rate": min(0.003, 0.02 / pairs),
            "augmentation.largest_multiplier": 5.0 + pairs,
        }
