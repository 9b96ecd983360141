"""The controller around a maximiser that is known exactly."""

import warnings

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import crl
from crl.core import archive
from crl.core.registry import find, registered
from crl.dual.controller import Controller, MultiplierRangeWarning
from crl.dual.rules import PID, Adam, ProjectedGradient

PROBLEM = crl.Problem(crl.Average(), [crl.AtLeast("served", 0.5), crl.AtMost("heat", 2)])
STATE = np.zeros(1)


class Echo:
    """Its action is the multipliers that it was shown."""

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, ceilings):
        self.ceilings = np.array(ceilings, dtype=float)

    def __call__(self, observations, multipliers, deterministic):
        return multipliers

    def state_dict(self):
        return {}

    def load_state_dict(self, state):
        pass


def make(rate=0.5, epoch=2, ceilings=(100, 100), rule=None, problem=PROBLEM):
    rule = rule or ProjectedGradient(0, ProjectedGradient.Settings(rate=rate))
    return Controller(Echo(ceilings), problem, rule, epoch)


def feed(controller, steps):
    for served, heat in steps:
        controller.hear({"served": served, "heat": heat, "other": "ignored"})
    return controller(STATE).tolist()


def test_steps_worked_by_hand():
    controller = make()
    assert feed(controller, [(0, 5)]) == [0, 0]  # the epoch is not over
    assert feed(controller, [(0, 3)]) == [0.5 * 0.5, 0.5 * (4 - 2)]
    assert feed(controller, [(1, 0), (0, 2)]) == [0.25, 1 - 0.5 * 1]
    assert feed(controller, [(2, 0), (2, 0)]) == [0, 0]  # projected


def test_each_environment_of_a_batch_has_its_own_multipliers():
    controller = make(epoch=1)
    controller(np.zeros((3, 1)))
    controller.hear({"served": [0, 1, 0.25], "heat": [2, 4, 0]})
    assert controller(np.zeros((3, 1))).tolist() == [[0.25, 0], [0, 1], [0.125, 0]]
    with pytest.raises(crl.InputError, match="steers 3 environments, not 1"):
        controller(STATE)
    controller.reset()
    assert controller(STATE).tolist() == [0, 0]


@given(arrays(float, (24, 2), elements=st.floats(-3, 5)), st.sampled_from([1, 3, 8]), st.floats(0.01, 1))
def test_on_every_path_the_mean_violation_is_at_most_the_multiplier_over_eta_k(signals, epoch, rate):
    multipliers = np.array(feed(make(rate, epoch, ceilings=(np.inf, np.inf)), signals))
    violations = np.array([0.5 - signals[:, 0].mean(), signals[:, 1].mean() - 2])
    assert (violations <= multipliers / (rate * 24 / epoch) + 1e-9).all()


@pytest.mark.parametrize("rule", [ProjectedGradient, Adam, PID])
def test_named_ceilings_make_it_blind_to_units(rule):
    signals = np.random.default_rng(0).uniform([0, 1], [1, 4], (40, 2))
    milli = crl.Problem(crl.Average(), [crl.AtLeast("served", 0.5), crl.AtMost("heat", 2000)])
    plain = feed(make(rule=rule(0)), signals)
    scaled = feed(make(rule=rule(0), ceilings=(100, 0.1), problem=milli), signals * [1, 1000])
    assert plain[1] > 0
    np.testing.assert_allclose(np.multiply(scaled, [1, 1000]), plain, rtol=1e-6)


def test_new_levels_keep_the_multipliers_and_change_the_next_step():
    controller = make(epoch=1)
    assert feed(controller, [(0, 4)]) == [0.25, 1]
    controller.require(served=1)
    controller.require({"heat": 5})
    assert feed(controller, [(0, 4)]) == [0.75, 0.5]


@pytest.mark.parametrize(
    ("levels", "message"), [({"haet": 1}, "did you mean 'heat'"), ({"heat": np.nan}, "finite")]
)
def test_a_bad_level_changes_nothing(levels, message):
    controller = make()
    with pytest.raises(crl.InputError, match=message):
        controller.require({"served": 0.9} | levels)
    assert controller.problem == PROBLEM


@pytest.mark.parametrize("name", sorted(registered("multiplier").keys() - {"fixed"}))
def test_saved_in_mid_epoch_it_goes_on_as_if_unbroken(name, tmp_path):
    rule = find("multiplier", name)
    signals = np.random.default_rng(1).uniform([0, 1], [1, 4], (30, 2))
    first = make(rule=rule(0, rule.Settings(ceiling=0.3)), epoch=4)
    first.require(served=0.7)
    feed(first, signals[:13])
    first.save(tmp_path / "controller.npz")
    second = make(rule=rule(0), epoch=9)
    second.load(tmp_path / "controller.npz")
    assert feed(second, signals[13:]) == feed(first, signals[13:]) != [0, 0]
    assert second.rule.settings.ceiling == 0.3


def test_it_loads_only_its_own_kind(tmp_path):
    path, other = tmp_path / "saved.npz", crl.Problem(crl.Average(), [crl.AtMost("a", 0), crl.AtMost("b", 0)])
    make().save(path)
    for controller in (make(rule=Adam(0)), make(problem=other)):
        with pytest.raises(crl.InputError, match="the saved controller has the rule 'gradient'"):
            controller.load(path)
    archive.save(path, {"something": 1})
    with pytest.raises(crl.InputError, match="holds no saved controller"):
        make().load(path)


def test_it_says_once_when_a_multiplier_leaves_the_trained_range():
    controller = make(rate=1, epoch=1, ceilings=(4, 4))
    with warnings.catch_warnings(action="error"):
        assert feed(controller, [(0, 4)] * 2) == [1, 4]
    assert not controller.left_range
    with pytest.warns(MultiplierRangeWarning, match="after 3 steps .* 'heat' .* 0 to 4") as caught:
        shown = feed(controller, [(0, 4)] * 2)
    assert len(caught) == 1
    assert controller.left_range
    assert controller.multipliers.tolist() == [[2, 8]]
    assert shown == [1, 4]  # the policy sees the same priorities, within its range
    controller.require(heat=3)
    with pytest.warns(MultiplierRangeWarning):
        feed(controller, [(0, 4)])


def test_it_warns_a_loop_that_forgets_to_report():
    controller = make(epoch=1)
    with pytest.warns(UserWarning, match=r"hear\(\)"):
        [controller(STATE) for _ in range(100)]


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        ({"served": 1}, "needs the signal 'heat'"),
        ({"served": 1, "heat": np.inf}, "finite values of 'heat'"),
        ({"served": 1, "heat": [1, 2]}, "expected 1 finite"),
        ([1, 2], "by name"),
    ],
)
def test_bad_signals_are_refused_and_leave_no_trace(signals, message):
    controller = make(epoch=1)
    with pytest.raises(crl.InputError, match=message):
        controller.hear(signals)
    assert feed(controller, [(0, 4)]) == [0.25, 1]


def test_it_needs_time_averages():
    with pytest.raises(crl.InputError, match="average"):
        make(problem=crl.Problem(crl.Discounted(0.9), PROBLEM.constraints))


def test_a_batch_takes_pids_settings_for_each_constraint():
    settings = PID.Settings(units=(1, 4), prices=(3, 5))
    alone, batch = make(rule=PID(0, settings)), make(rule=PID(0, settings))
    batch.reset(3)
    for _ in range(4):
        alone.hear({"served": 0, "heat": 3})
        batch.hear({"served": [0, 1, 0], "heat": [3, 0, 3]})
    assert alone.multipliers.all()
    assert batch.multipliers.tolist() == [*alone.multipliers.tolist(), [0, 0], *alone.multipliers.tolist()]
    with pytest.raises(crl.InputError, match="1 or 2 entries"):
        make(rule=PID(0, PID.Settings(prices=(1, 2, 3))))
