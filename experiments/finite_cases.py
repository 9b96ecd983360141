"""Finite problems whose constraints all bind, for holding learners against the exact optimum."""

import numpy as np

import crl
import tabular


def binding(model: tabular.Model, criterion, costs: list[str]) -> crl.Problem | None:
    """Each limit lies halfway from the least cost to that of the best policy. None if one then has slack."""
    free = tabular.evaluate(model, tabular.solve(model, crl.Problem(criterion)).policy, criterion)
    least = [tabular.solve(model, crl.Problem(criterion, minimize=cost)).value for cost in costs]
    limits = [crl.AtMost(cost, (free[cost] + low) / 2) for cost, low in zip(costs, least, strict=True)]
    exact = tabular.solve(model, problem := crl.Problem(criterion, limits))
    return problem if exact.status == "optimal" and min(exact.multipliers.values()) > 0.05 else None


def garnet(seed: int, states: int, actions: int, costs: int, criterion) -> tuple[tabular.Model, crl.Problem]:
    """The first Garnet model from this seed's stream on which every constraint binds."""
    rng = np.random.default_rng(seed)
    while True:
        model = tabular.models.garnet(states, actions, 3, costs, seed=int(rng.integers(2**31)))
        if problem := binding(model, criterion, list(model.signals[1:])):
            return model, problem


def orchard(seed: int, discount: float = 0.8) -> tuple[tabular.Model, crl.Problem]:
    """Delayed rewards. Rest, or plant one of three crops, which ripen after 1, 3 and 9 steps and use water.

    At this discount the second crop is best. The first would be at 0.5, and the third at 0.99.
    """
    waits, yields = (1, 3, 9), np.array([1, 4, 17]) * np.random.default_rng(seed).uniform(0.95, 1.05, 3)
    starts = 1 + np.cumsum([0, *waits])
    moves, reward, water = np.zeros((starts[-1], 4, starts[-1])), *np.zeros((2, starts[-1], 4))
    moves[0, np.arange(4), [0, *starts[:-1]]], water[0, 1:] = 1, (1, 1.5, 1.5)
    for first, wait, harvest in zip(starts, waits, yields, strict=False):
        growing = np.arange(first, first + wait)
        moves[growing, :, np.append(growing[1:], 0)], reward[growing[-1]] = 1, harvest
    model = tabular.Model(moves, {"reward": reward, "water": water}, np.eye(len(moves))[0])
    return model, crl.Problem(crl.Discounted(discount), [crl.AtMost("water", 1.6)])


CASES = {
    "garnet 10, one limit": lambda seed: garnet(seed, 10, 4, 1, crl.Discounted(0.9)),
    "garnet 10, two limits": lambda seed: garnet(seed, 10, 4, 2, crl.Discounted(0.9)),
    "garnet 30, two limits, discount 0.99": lambda seed: garnet(seed, 30, 3, 2, crl.Discounted(0.99)),
    "garnet 6, horizon 10": lambda seed: garnet(seed, 6, 3, 1, crl.Horizon(10)),
    "garnet 10, average": lambda seed: garnet(seed, 10, 3, 1, crl.Average()),
    "orchard": orchard,
}
