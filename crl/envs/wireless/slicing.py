"""Wi-Fi slicing, as a fluid model: one access point splits its band among three classes of traffic."""

from typing import Any

import numpy as np
from gymnasium import spaces
from scipy.special import softmax

from crl.core.criteria import Average
from crl.core.problem import AtLeast, AtMost, Problem
from crl.core.task import Task
from crl.envs.batched import BatchedEnv
from crl.envs.recipes import read_recipe

SLICES = ("high throughput", "low latency", "best effort")
SIZES = np.array([8, 6, 6])  # flows
FIRSTS = np.cumsum(SIZES) - SIZES
LEAST_DEMAND, MOST_DEMAND = np.repeat([5.0, 2, 5], SIZES), np.repeat([15.0, 10, 15], SIZES)  # Mb/s
BAND, WINDOW, WINDOWS = 10.0, 0.1, 100  # MHz, seconds, and windows in the life of a network
LONGEST_WAIT = 1.0  # seconds
TRANSMITTED_DB, NOISE_DB, SHADOWING_DB = 10.0, -104.0, 7.0  # dBm, dBm over the band, and dB
NEAREST, FARTHEST = 10.0, 50.0  # metres from the access point
LOGIT = 2.0


def mean_snr(distances: np.ndarray, shadowing: np.ndarray) -> np.ndarray:
    """The linear ratio, where a link of d metres loses 39 + 20·log₁₀ d dB, and its shadowing."""
    return 10 ** ((TRANSMITTED_DB - 39 - 20 * np.log10(distances) - shadowing - NOISE_DB) / 10)


def serve(queues: np.ndarray, demands: np.ndarray, service: np.ndarray) -> tuple[np.ndarray, ...]:
    """One window of every flow. Returns the queue (Mb), the throughput (Mb/s) and the latency (s).

    q′ = min([q + (d − u)·Δt]₊, d·1 s), and the latency is min(q′/u, 1 s), for demand d and service u.
    """
    offered = queues + demands * WINDOW
    sent = np.minimum(offered, service * WINDOW)
    waiting = np.minimum(offered - sent, demands * LONGEST_WAIT)
    return waiting, sent / WINDOW, np.minimum(waiting / np.maximum(service, 1e-9), LONGEST_WAIT)


def slice_means(values: np.ndarray) -> np.ndarray:
    """(n, flows) → (n, 3)."""
    return np.add.reduceat(values, FIRSTS, axis=1) / SIZES


class SlicingEnv(BatchedEnv):
    """The shares are a softmax of the action, and a slice's flows split its share equally.

    A flow has a capacity (its service if its slice had the whole band), a need (demand / capacity) and a wait
    (queue / capacity). The observation is each slice's mean of the three, then the low-latency flows' needs
    and root waits, the neediest last. Each episode is a new network.
    """

    state_arrays = ("snr", "capacities", "demands", "queues")

    def __init__(self, count: int) -> None:
        sensors, actions = (
            spaces.Box(0, 2, (3 * len(SLICES) + 2 * SIZES[1],)),
            spaces.Box(-1, 1, (len(SLICES),)),
        )
        super().__init__(count, sensors, actions, max_steps=WINDOWS)
        self.snr, self.capacities, self.demands, self.queues = np.ones((4, count, SIZES.sum()))

    def restart(self, rows: np.ndarray) -> None:
        rng, shape = self.np_random, (len(rows), SIZES.sum())
        distances = np.sqrt(rng.uniform(NEAREST**2, FARTHEST**2, shape))
        self.snr[rows] = mean_snr(distances, rng.normal(0, SHADOWING_DB, shape))
        self.capacities[rows] = self._faded(self.snr[rows])
        self.demands[rows], self.queues[rows] = rng.uniform(LEAST_DEMAND, MOST_DEMAND, shape), 0

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        service = np.repeat(shares_of(actions), SIZES, axis=1) * self.capacities
        self.queues, throughputs, latencies = serve(self.queues, self.demands, service)
        drift = self.np_random.standard_normal(self.demands.shape)
        self.demands = (self.demands + drift).clip(LEAST_DEMAND, MOST_DEMAND)
        self.capacities = self._faded(self.snr)
        high, _, best_effort = slice_means(throughputs).T
        signals = {"throughput": high, "latency": 1000 * slice_means(latencies)[:, 1]}
        return signals | {"best_effort": best_effort, "reward": best_effort}, np.zeros(self.num_envs, bool)

    def sense(self) -> np.ndarray:
        capacities = np.maximum(self.capacities, 1)
        needs, waits = self.demands / capacities, self.queues / capacities
        low = slice(FIRSTS[1], FIRSTS[2])
        neediest = np.argsort(needs[:, low] + waits[:, low], axis=1)
        flows = [np.take_along_axis(values[:, low], neediest, axis=1) for values in (needs, np.sqrt(waits))]
        means = [slice_means(values) for values in (needs, waits, capacities / 20)]
        return np.hstack([*means, *flows]).clip(max=2)

    def _faded(self, snr: np.ndarray) -> np.ndarray:
        """The capacities in Mb/s, under new Rayleigh fades."""
        fades = self.np_random.standard_exponential(snr.shape)
        return BAND * np.log2(1 + snr * fades) / np.repeat(SIZES, SIZES)


def shares_of(actions: np.ndarray) -> np.ndarray:
    """softmax(2·a): (..., 3) → (..., 3)."""
    return softmax(LOGIT * actions.clip(-1, 1), axis=-1)


def action_for(shares: np.ndarray) -> np.ndarray:
    """An action that gives these shares, (3,), none of which may be under e⁻⁴ of another."""
    logits = np.log(shares) / LOGIT
    return logits - (logits.max() + logits.min()) / 2


class Slicing(Task):
    """Give best-effort traffic all that a throughput guarantee (Mb/s) and a latency guarantee (ms) leave."""

    signals = ("reward", "best_effort", "throughput", "latency")
    problem: Problem = Problem(
        Average(), [AtLeast("throughput", 6), AtMost("latency", 80)], maximize="best_effort"
    )
    max_steps = WINDOWS

    def make(self, count: int, threads: int = 1) -> SlicingEnv:
        return SlicingEnv(count)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_recipe("slicing", preset)
