"""The training settings that a model recommends for a problem."""

import numpy as np
import pytest

import crl
import tabular
from crl.dual.rules import PID
from tabular import duality


def _rule(model, problem):
    settings = {key: value for key, value in model.recipe_for(problem)["multiplier"].items() if key != "name"}
    return PID(len(problem.constraints), PID.Settings(**settings))


def test_a_scaled_step_by_hand():
    plain = {"derivative": 0, "smoothing": 0}
    rule = PID(2, PID.Settings(integral=0.1, proportional=0.5, units=[1, 10], prices=[1, 3], **plain))
    assert rule.update(np.array([100, 5])) == pytest.approx([0.2 + 1, 0.15 + 0.75])
    assert rule.update(np.array([0, -100])) == pytest.approx([0.2, 0])


def test_multipliers_follow_the_units_of_each_signal():
    base, paths = tabular.models.garnet(5, 2, 2, costs=2), []
    for sizes in (np.ones(3), np.array([100, 1e-3, 1e4])):
        signals = {name: size * base.signal(name) for name, size in zip(base.signals, sizes, strict=True)}
        model = tabular.Model(base.dynamics.transitions, signals, base.initial)
        limits = [crl.AtMost("cost1", 4 * sizes[1]), crl.AtLeast("cost2", 6 * sizes[2])]
        rule = _rule(model, crl.Problem(crl.Discounted(0.9), limits))
        paths.append(rule.update(np.array([0.3, 0.1]) * sizes[1:]) * sizes[1:] / sizes[0])
    assert paths[0].min() > 0
    assert paths[1] == pytest.approx(paths[0])


def test_the_average_is_refused_where_episodes_end():
    model, problem = tabular.models.gridworld(), crl.Problem(crl.Average(), [crl.AtMost("cost", 0)])
    with pytest.raises(crl.InputError, match="episodes end"):
        model.recipe_for(problem)
    assert _rule(duality.restarting(model), problem).update(np.array([0.1]))[0] > 0
