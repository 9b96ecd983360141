"""The models of the solver benchmark. Each carries a problem whose limits bind and can be met."""

import numpy as np

import crl
import tabular
from crl.core.criteria import Criterion
from tabular import models

DISCOUNTED = crl.Discounted(0.99)


def garnet(states: int, constraints: int, criterion: Criterion = DISCOUNTED, seed: int = 1) -> tabular.Model:
    """8 actions with 8 successors. Each cost is held below the half a step that random play spends."""
    model = models.garnet(states, costs=constraints, seed=seed)
    steps = 1 if isinstance(criterion, crl.Average) else criterion.weights(np.arange(10_000)).sum()
    limit = steps * (0.5 - 0.12 / constraints**0.5)
    model.problem = crl.Problem(criterion, [crl.AtMost(name, limit) for name in model.signals[1:]])
    return model


def grid(states: int, constraints: int, criterion: Criterion = DISCOUNTED, seed: int = 1) -> tabular.Model:
    """A slippery square, to be crossed from corner to corner. Each step costs its distance from the goal.

    A fifth of the cells are hazards, each of one kind. The limit on a kind lies halfway between what the
    best unconstrained policy spends and what a cautious one spends, which pays 1 for each hazard.
    """
    side, rng = round(states**0.5), np.random.default_rng(seed)
    floor = models.gridworld("S" + (("." * side + "\n") * side)[1:-1])
    moves, distance = floor.dynamics.transitions, np.hypot(*np.indices((side, side))).ravel()[::-1] / side
    kinds = np.where(rng.random(side**2) < 0.2, rng.integers(constraints, size=side**2), -1)
    reward = floor.table(moves @ -distance)
    costs = {f"cost{kind + 1}": floor.table(moves @ (kinds == kind)) for kind in range(constraints)}
    model = tabular.Model(
        moves, {"reward": reward, "caution": reward - sum(costs.values()), **costs}, floor.initial
    )
    bold, cautious = (
        tabular.solve(model, crl.Problem(criterion, maximize=name)).values for name in ("reward", "caution")
    )
    model.problem = crl.Problem(
        criterion, [crl.AtMost(name, (bold[name] + cautious[name]) / 2) for name in costs]
    )
    return model


def queue(states: int, constraints: int, criterion: Criterion) -> tabular.Model:
    """The built-in queue, with arrivals nearly as fast as the energy limit lets it serve."""
    model = models.queue(states - 1)
    steps = 1 / (1 - criterion.discount) if isinstance(criterion, crl.Discounted) else 1
    model.problem = crl.Problem(
        criterion, [crl.AtMost("energy", 0.17 * steps)] * constraints, minimize="length"
    )
    return model
