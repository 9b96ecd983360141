import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import crl
import tabular
from crl.dual.descent import dual_descent, lagrangian
from crl.dual.last_iterate import Resilient
from crl.dual.mixing import best_mixture
from tabular import duality
from tabular.duality.players import GradientPlayer, onto_simplex
from tabular.duality.sampling import SampledPlayer


def swing(trace):
    """Of the shares of the three rooms, over the last 2,000 iterations."""
    return np.ptp(trace.values[-2000:], axis=0).max() / 10


def numerical_slope(player, multipliers, direction):
    def height(shift):
        weights = np.exp(player.logits + shift * direction)
        values = tabular.evaluate(
            player.model, weights / weights.sum(axis=-1, keepdims=True), problem.criterion
        )
        return problem.sense * lagrangian(
            problem, np.array([values[name] for name in problem.signals]), multipliers
        )

    problem = player.problem
    return (height(1e-5) - height(-1e-5)) / 2e-5


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.integers(0, 10_000), st.sampled_from(["discounted", "horizon", "average"]), st.sampled_from([4, 70])
)
def test_the_exact_step_is_the_gradient_of_the_lagrangian(case, seed, criterion, states):
    c = case(seed, criterion, states)
    player, multipliers = GradientPlayer(c.model, c.problem, 1.0), c.rng.random(2)
    player.climb(c.rng.standard_normal(player.policy.shape))
    direction, before = c.rng.standard_normal(player.policy.shape), player.logits
    direction -= direction.mean(axis=-1, keepdims=True)
    expected = numerical_slope(player, multipliers, direction)
    answer = player(multipliers)
    assert ((player.logits - before) * direction).sum() * c.weight == pytest.approx(expected, abs=1e-7)
    values = tabular.evaluate(c.model, answer.policy, c.problem.criterion)
    assert answer.values == pytest.approx([values[name] for name in c.problem.signals])


@pytest.mark.parametrize("criterion", [crl.Discounted(0.7), crl.Horizon(4)])
def test_the_sampled_gradient_has_no_bias_even_where_episodes_end(criterion):
    rng = np.random.default_rng(0)
    rows = rng.dirichlet(np.ones(4), (3, 3))
    signals = {"reward": rng.random((3, 3)), "cost": rng.random((3, 3))}
    model = tabular.Model(rows[..., :3], signals, [1, 0, 0], ending=rows[..., 3], available=1 - np.eye(3))
    player = SampledPlayer(model, crl.Problem(criterion, [crl.AtMost("cost", 1)]), 1.0, 60_000, seed=0)
    player.climb(rng.standard_normal(player.policy.shape))
    gradient, values = player.estimate(np.array([2.0]))
    units = np.eye(gradient.size).reshape(-1, *gradient.shape)
    exact = np.array([numerical_slope(player, np.array([2.0]), unit) for unit in units])
    assert gradient.ravel() == pytest.approx(exact, abs=0.006)
    assert np.abs(exact).max() > 0.06
    assert values == pytest.approx(list(tabular.evaluate(model, player.policy, criterion).values()), rel=0.01)


@pytest.mark.parametrize("episodes", [None, 32])
def test_policy_gradient_comes_close_to_the_optimum(case, episodes):
    c = case(3, "horizon")
    trace = duality.primal_dual(c.model, c.problem, iterations=600, rate=30, episodes=episodes)
    assert c.prices.max() > 0.1
    lost, at_random = (
        abs(value - c.solution.value) for value in (best_mixture(trace).values[0], c.uniform["gain"])
    )
    assert lost < 0.05 * at_random


def test_the_seed_fixes_a_sampled_run(case):
    c = case(3, "horizon")
    runs = [
        duality.primal_dual(c.model, c.problem, iterations=5, episodes=8, seed=seed) for seed in (1, 1, 2)
    ]
    assert np.array_equal(runs[0].values, runs[1].values)
    assert not np.array_equal(runs[0].values, runs[2].values)


def test_npg_keeps_swinging_while_its_average_is_feasible(rooms):
    trace = duality.npg_pd(*rooms(0.4, 0.25, discounted=True), iterations=20_000)
    assert swing(trace) == pytest.approx(0.78, abs=0.01)
    assert trace.violations.mean(axis=0).max() < 0.01
    assert trace.running_means[-1, 0] == pytest.approx(3.5, abs=0.2)


def test_opg_settles_on_the_optimum(rooms):
    trace = duality.opg_pd(*rooms(0.4, 0.25, discounted=True), iterations=20_000)
    assert swing(trace) == pytest.approx(0.001, abs=0.0005)
    assert trace.values[-1] == pytest.approx([3.5, 4, 2.5], abs=0.005)
    assert trace.multipliers[-1] == pytest.approx([1, 1], abs=0.002)


def test_reload_settles_on_the_optimum(rooms):
    trace = duality.reload(*rooms(0.4, 0.25, discounted=True), iterations=5000, rate=0.3)
    assert trace.values[-500:] == pytest.approx(np.tile([3.5, 4, 2.5], (500, 1)), abs=0.02)


def test_rpg_settles_short_of_the_limits(rooms):
    trace = duality.rpg_pd(
        *rooms(0.4, 0.25, discounted=True), regularisation=0.05, rate=0.01, iterations=25_000
    )
    assert swing(trace) < 0.001
    assert trace.violations[-1] / 10 == pytest.approx(0.05 * trace.multipliers[-1], abs=2e-4)
    assert trace.violations[-1] / 10 == pytest.approx([0.046, 0.046], abs=0.0015)


def test_rpg_does_not_settle_with_too_little_regularisation(rooms):
    trace = duality.rpg_pd(
        *rooms(0.4, 0.25, discounted=True), regularisation=0.01, rate=0.03, iterations=20_000
    )
    assert swing(trace) > 0.1


@pytest.mark.parametrize("method", [duality.opg_pd, duality.reload])
def test_last_iterates_converge_on_a_random_model_with_a_horizon(case, method):
    c = case(3, "horizon")
    trace = method(c.model, c.problem, iterations=1500, rate=0.5)
    assert trace.values[-1, 0] == pytest.approx(c.solution.value, abs=0.01)
    assert trace.violations[-1].max() < 0.01


@settings(max_examples=50, deadline=None, derandomize=True)
@given(arrays(float, 5, elements=st.floats(-10, 10)))
def test_the_projection_is_the_nearest_distribution(point):
    nearest = onto_simplex(np.append(point, -np.inf))
    assert (nearest.sum(), nearest[-1]) == pytest.approx((1, 0))
    assert nearest.min() >= 0
    assert np.all((np.eye(5) - nearest[:5]) @ (point - nearest[:5]) <= 1e-9)


def test_infeasible_requirements_give_way(rooms):
    model, problem = rooms(0.6, 0.6)
    compromise = duality.resilient_optimum(model, problem, stiffness=5)
    assert compromise.relaxation == pytest.approx({"R1": 0.2, "R2": 0.2})
    assert list(compromise.solution.values.values()) == pytest.approx([0.2, 0.4, 0.4])
    rule = Resilient(2, Resilient.Settings(rate=0.1, stiffness=5))
    trace = dual_descent(duality.ExactOracle(model, problem), problem, 300, rule)
    assert trace.values[100:].mean(axis=0) == pytest.approx([0.2, 0.4, 0.4], abs=0.02)
    assert rule.relaxation == pytest.approx([0.2, 0.2], abs=0.02)


def test_resilient_steps_reach_the_compromise(rooms):
    trace = duality.resilient_pd(*rooms(0.6, 0.6, discounted=True), stiffness=0.5, iterations=1500)
    assert trace.values[-1] == pytest.approx([2, 4, 4], abs=1e-4)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.floats(0.5, 20))
def test_no_other_loosening_beats_the_compromise(case, seed, stiffness):
    c = case(seed)
    problem = duality.variants.tightened(c.problem, np.full(2, 2.0))
    compromise = duality.resilient_optimum(c.model, problem, stiffness=stiffness)
    best = np.array(list(compromise.relaxation.values()))
    others = np.maximum(best + c.rng.normal(0, 0.05, (10, 2)), 0)
    worths = problem.sense * duality.perturbation_function(c.model, problem, -others)
    achieved = problem.sense * compromise.solution.value - stiffness / 2 * best @ best
    assert np.all(worths - stiffness / 2 * (others**2).sum(axis=1) <= achieved + 1e-5)


def test_a_trace_is_plotted_against_an_optimum_or_a_compromise(rooms, tmp_path):
    model, problem = rooms(0.6, 0.6, discounted=True)
    trace = duality.resilient_pd(model, problem, stiffness=0.5, iterations=20)
    duality.plot(trace, duality.resilient_optimum(model, problem, stiffness=0.5), tmp_path / "trace.png")
    assert (tmp_path / "trace.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(crl.InputError, match="infeasible"):
        duality.plot(trace, tabular.solve(model, problem), tmp_path / "none.png")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: duality.npg_pd(model, crl.Problem(crl.Total())), "dual_descent"),
        (lambda model: duality.npg_pd(model, rate=0), "rate"),
        (lambda model: duality.npg_pd(model, iterations=10**9), "limit"),
        (lambda model: duality.rpg_pd(model, regularisation=-1), "regularisation"),
        (lambda model: duality.primal_dual(model, episodes=8), "discount or a horizon"),
        (lambda model: duality.resilient_pd(model, stiffness=0), "stiffness"),
        (lambda model: duality.resilient_optimum(model, stiffness=-1), "stiffness"),
    ],
)
def test_bad_requests_are_refused(rooms, call, cause):
    with pytest.raises(crl.InputError, match=cause):
        call(rooms()[0])
