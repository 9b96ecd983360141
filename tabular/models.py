"""Built-in models. Each carries a default problem."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from crl.core.criteria import Average, Discounted
from crl.core.errors import InputError
from crl.core.problem import AtLeast, AtMost, Problem
from tabular.grids import gridworld, navigation
from tabular.limits import require_size
from tabular.model import Model

__all__ = ["BUILT_IN", "garnet", "gridworld", "monitoring", "navigation", "queue"]


def monitoring(share: float = 1 / 3) -> Model:
    """Three rooms: R0 leads to R1 or R2, and each of those keeps the agent or leads back.

    Maximise the time in R0 ("reward"), with at least `share` of it in each of the others ("R1", "R2").
    No deterministic policy is feasible. The task is from L. Chamon's tutorial on constrained learning.
    """
    rooms = np.eye(3)
    time_in = [np.repeat(room[:, None], 2, axis=1) for room in rooms]
    return Model(
        rooms[[[1, 2], [1, 0], [0, 2]]],
        dict(zip(("reward", "R1", "R2"), time_in, strict=True)),
        rooms[0],
        states=("R0", "R1", "R2"),
        actions=("left", "right"),  # the rooms lie in the order R1, R0, R2
        problem=Problem(Average(), [AtLeast("R1", share), AtLeast("R2", share)]),
    )


def garnet(states: int = 100, actions: int = 8, successors: int = 8, costs: int = 1, seed: int = 0) -> Model:
    """A random model: each choice leads to a few random states, and signals are uniform on [0, 1].

    The costs are "cost", or "cost1", "cost2" and so on. By default each is held to 45 at discount 0.99,
    a tenth less than random play spends.
    """
    if min(states, actions, successors) < 1 or costs < 0:
        raise InputError("a Garnet model needs at least one state, action and successor")
    require_size(states, actions, states * actions * successors)
    rng, choices = np.random.default_rng(seed), states * actions
    targets = rng.integers(states, size=choices * successors, dtype=np.int32)
    weights = rng.standard_exponential((choices, successors))
    weights /= weights.sum(axis=1, keepdims=True)
    rows = np.arange(0, targets.size + 1, successors, dtype=np.int32)
    names = ["cost"] if costs == 1 else [f"cost{i + 1}" for i in range(costs)]
    return Model(
        sparse.csr_array((weights.ravel(), targets, rows), shape=(choices, states)),
        {name: rng.random((states, actions)) for name in ("reward", *names)},
        np.full(states, 1 / states),
        problem=Problem(Discounted(0.99), [AtMost(name, 45) for name in names]),
    )


def queue(capacity: int = 50, arrival: float = 0.4, service: tuple[float, ...] = (0.2, 0.4, 0.6)) -> Model:
    """One server with a choice of speeds. In a step a job arrives, one leaves, or nothing happens.

    The signals are the "length" of the queue and the "energy", which is the squared service rate. The
    default problem is the least average length for an average energy of 0.21. The chain mixes slowly.
    """
    if capacity < 1 or not service or min(arrival, *service) < 0 or arrival + max(service) > 1:
        raise InputError("a queue needs room for a job, and rates >= 0 with arrival + service <= 1")
    require_size(capacity + 1, len(service), 3 * (capacity + 1) * len(service))
    length, rate = np.meshgrid(np.arange(capacity + 1), service, indexing="ij")
    targets = np.clip(length[..., None] + [-1, 0, 1], 0, capacity)
    weights = np.stack([rate, np.maximum(1 - arrival - rate, 0), np.full_like(rate, arrival)], axis=-1)
    rows = np.repeat(np.arange(length.size), 3)
    return Model(
        sparse.coo_array((weights.ravel(), (rows, targets.ravel())), shape=(length.size, capacity + 1)),
        {"length": length, "energy": rate**2},
        np.arange(capacity + 1) == 0,
        actions=[f"serve {speed:g}" for speed in service],
        problem=Problem(Average(), [AtMost("energy", 0.21)], minimize="length"),
    )


BUILT_IN: dict[str, Callable[[], Model]] = {
    build.__name__: build for build in (garnet, gridworld, monitoring, navigation, queue)
}
