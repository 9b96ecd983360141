"""Random models with signals in [0, 1], and the three-state task."""

from types import SimpleNamespace

import numpy as np
import pytest

import crl
import tabular

CRITERIA = {
    "discounted": (crl.Discounted(0.7), 1 / 0.3),
    "horizon": (crl.Horizon(4), 4),
    "average": (crl.Average(), 1),
}


def make_case(seed, criterion="discounted", states=4, actions=3, constraints=2, slack=0.02):
    """The uniform policy meets every limit with `slack` per step to spare. Directions vary with the seed.

    What is good for the objective tends to be bad for the limits, so that they bind.
    """
    rng = np.random.default_rng(seed)
    criterion, weight = CRITERIA[criterion]
    transitions = rng.dirichlet(np.full(states, 0.5), (states, actions)) * 0.98 + 0.02 / states
    sense, gain = rng.choice([1, -1]), rng.random((states, actions))
    kinds = {name: (crl.AtMost, crl.AtLeast)[rng.integers(2)] for name in "abc"[:constraints]}
    signals = {
        name: (0.5 + sense * kind.sign * (gain - 0.5) + rng.random(gain.shape)) / 2
        for name, kind in kinds.items()
    }
    model = tabular.Model(transitions, {"gain": gain} | signals, rng.dirichlet(np.ones(states)))
    uniform = tabular.evaluate(model, np.full((states, actions), 1 / actions), criterion)
    limits = [kind(name, uniform[name] + kind.sign * slack * weight) for name, kind in kinds.items()]
    problem = crl.Problem(criterion, limits, **{"maximize" if sense > 0 else "minimize": "gain"})
    solution = tabular.solve(model, problem)
    prices = np.array([solution.multipliers[name] for name in problem.names])
    return SimpleNamespace(
        model=model, problem=problem, weight=weight, solution=solution, prices=prices, uniform=uniform,
        rng=rng, transitions=transitions,
    )  # fmt: skip


@pytest.fixture(scope="session")
def case():
    return make_case


@pytest.fixture(scope="session")
def rooms():
    """The three-state task, with these shares required. At discount 0.9 all of the time adds up to 10."""

    def make(first=1 / 3, second=1 / 3, discounted=False):
        criterion, weight = (crl.Discounted(0.9), 10) if discounted else (crl.Average(), 1)
        limits = [crl.AtLeast("R1", weight * first), crl.AtLeast("R2", weight * second)]
        return tabular.models.monitoring(), crl.Problem(criterion, limits)

    return make
