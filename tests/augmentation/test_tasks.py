"""The five tasks, against closed forms and figures worked by hand."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import exp1

import crl
from crl.core.registry import find
from crl.envs import navigation
from crl.envs.monitoring import Monitoring
from crl.envs.wireless import battery, slicing
from crl.envs.wireless.power import Power, mean_gains, rates
from crl.studies.deployment import deploy
from crl.studies.rivals import constant

TASKS = ["monitoring", "navigation", "power", "battery", "slicing"]
TWO_PAIRS = Power(Power.Settings(pairs=2, channel="unit"))


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
def test_gymnasiums_checker(name):
    check_env(gymnasium.make(f"crl/{name}-v0").unwrapped, skip_render_check=True)


@pytest.mark.parametrize("name", TASKS)
def test_a_restored_batch_repeats_itself_within_its_spaces(name):
    task = find("task", name)()
    first, second = task.make(3), task.make(3)
    first.reset(seed=0)
    first.action_space.seed(0)
    for _ in range(12):
        first.step(first.action_space.sample())
    second.load_state_dict(first.state_dict())
    for _ in range(40):
        actions = first.action_space.sample()
        step = first.step(actions)
        np.testing.assert_equal(second.step(actions), step)
        assert step[0] in first.observation_space
        assert {"reward", *step[4]} - {"success"} == set(task.signals)


def test_uniform_coverage_gives_each_disc_its_area():
    shares = deploy(constant([0, 0]), Monitoring(), 1, 50_000).signals[0, :, 1:].mean(axis=0)
    np.testing.assert_allclose(shares, np.pi * 4 / 100, atol=0.005)


def test_a_robot_moves_half_a_unit_and_stops_at_the_wall():
    envs = Monitoring().make(2)
    envs.reset(seed=0)
    envs.positions[:] = [[5, 7.5], [9.8, 0.1]]
    observations, *_, info = envs.step([[-3, 0], [1, -1]])
    assert observations.tolist() == [[4.5, 7.5], [10, 0]]
    assert [info[name].tolist() for name in Monitoring.problem.names] == [[1, 0], [0, 0], [0, 0], [0, 0]]


def test_the_obstacles_have_their_areas_and_their_tilts():
    x, y = np.meshgrid(*[np.arange(0.01, 10, 0.02)] * 2)
    areas = np.mean(navigation.inside_obstacles(x, y), axis=(1, 2)) * 100
    np.testing.assert_allclose(areas, [np.pi, np.pi * 2, np.pi * 2.25 * 0.75, 4, 5], rtol=0.01)
    _, lower, upper, *_ = navigation.inside_obstacles(
        np.array([3.8, 3.8, 5.5, 5.5]), np.array([1.2, 3.8, 9, 6])
    )
    assert (lower.tolist(), upper.tolist()) == ([True, False, False, False], [False, False, True, False])


def test_navigation_allows_a_tenth_of_a_step_in_each_obstacle():
    problem = navigation.Navigation.problem
    assert set(problem.criteria) == {crl.Horizon(100)}
    assert (problem.signs * problem.bounds).tolist() == [0.1] * 5


def test_navigation_starts_at_four_places_and_ends_at_the_goal():
    envs = navigation.Navigation().make(100)
    starts = (2 * envs.reset(seed=0)[0][:, :2]).round() / 2
    assert {tuple(start) for start in starts.tolist()} == {(0.5, 2.5), (1, 9), (5, 6), (8, 9.5)}
    envs.positions[:2] = [[8.25, 1.25], [6.25, 1.25]]
    _, rewards, terminated, _, info = envs.step(np.full(100, 7))  # up and right
    assert terminated.tolist() == info["success"].tolist() == [True] + [False] * 99
    assert (info["corner"][1], rewards[1]) == (1, pytest.approx(-4, abs=0.7))
    with pytest.raises(crl.InputError, match="from 0 to 7"):
        envs.step(np.full(100, -1))


def test_rates_by_hand():
    gains = np.array([[[3, 0.5], [1, 7.5]]])  # from the row's transmitter to the column's receiver
    np.testing.assert_allclose(rates(gains, np.array([[2.0, 4]])), [[np.log2(1 + 6 / 5), 4]])


def test_a_lone_pair_has_the_ergodic_capacity_of_a_rayleigh_channel():
    task = Power(Power.Settings(pairs=1))
    snr = 4 * task.gains.item()
    measured = deploy(constant([4]), task, 50, 1000).signals.mean(axis=(0, 1))
    np.testing.assert_allclose(measured, [4, np.exp(1 / snr) * exp1(1 / snr) / np.log(2)], rtol=0.01)


def test_two_unit_pairs_have_no_feasible_constant_powers_but_can_take_turns():
    powers = np.stack(np.meshgrid(*[np.linspace(0, 10, 101)] * 2), axis=-1).reshape(-1, 2)
    assert deploy(lambda _: powers, TWO_PAIRS, 1, len(powers)).signals[0, :, 1:].min(axis=1).max() < 1
    turns = iter([[[3, 0]], [[0, 3]]])
    assert deploy(lambda _: np.array(next(turns)), TWO_PAIRS, 2).signals.mean(axis=(0, 1)).tolist() == [
        3,
        1,
        1,
    ]
    # Weak duality: at λ = 4 ln 2 no powers earn more than taking turns, so 3 is the optimum.
    slack = (rates(np.ones((len(powers), 2, 2)), powers) - 1).sum(axis=1)
    assert (powers.sum(axis=1) - 4 * np.log(2) * slack).min() == pytest.approx(3)


@given(st.integers(2, 20), st.integers(0, 100))
def test_every_receiver_is_equally_crowded(pairs, network):
    gains = mean_gains(pairs, network)
    np.testing.assert_allclose(gains.sum(axis=0) - gains.diagonal(), 1.4)


def test_more_than_twenty_pairs_are_refused(tmp_path):
    with pytest.raises(crl.InputError, match=r"task\.pairs = 21"):
        crl.train("power", out=tmp_path / "run", settings={"task.pairs": 21})


def test_full_power_empties_a_battery_in_three_slots_until_the_recharge():
    trace = deploy(constant([10, 10, 0.5, 0]), battery.Battery(), 50)
    assert trace.signals[:, 0, 0].tolist() == ([0, 0] + [2] * 23) * 2
    assert (trace.signals[:25, 0, 1] > 0).tolist() == [True] * 3 + [False] * 22
    assert trace.observations[24:26, 0, 4:].tolist() == [[0, 0, 18, 30, 1], [30, 30, 30, 30, 25]]


@given(arrays(float, (25, 4), elements=st.floats(-5, 15)))
def test_no_more_is_spent_than_the_batteries_hold(actions):
    envs = battery.Battery().make(1)
    envs.reset(seed=0)
    spent = sum(envs.step(action[None])[4]["power"].item() for action in actions)
    assert spent == pytest.approx(np.minimum(actions.clip(0, 10).sum(axis=0), 30).sum())


def test_a_window_of_three_flows_by_hand():
    queues, throughputs, latencies = slicing.serve(
        np.array([0.2, 1, 10]), np.full(3, 10.0), np.array([20.0, 8, 2])
    )
    np.testing.assert_allclose(queues, [0, 1.2, 10])
    np.testing.assert_allclose(throughputs, [12, 8, 2])
    np.testing.assert_allclose(latencies, [0, 0.15, 1])


def test_the_link_budget_by_hand():
    assert slicing.mean_snr(np.array(10.0), np.array(5.0)) == pytest.approx(10 ** ((10 - 59 - 5 + 104) / 10))


@pytest.mark.parametrize(
    ("shares", "verdict"), [([1 / 3] * 3, "violated"), ([0.37, 0.42, 0.21], "satisfied")]
)
def test_equal_shares_break_both_guarantees_and_generous_ones_keep_them(shares, verdict):
    action = slicing.action_for(np.array(shares))
    np.testing.assert_allclose(slicing.shares_of(action), shares)
    summary = deploy(constant(action), slicing.Slicing(), 200, 100).summary()
    assert [row["verdict"] for row in summary["constraints"]] == [verdict] * 2
