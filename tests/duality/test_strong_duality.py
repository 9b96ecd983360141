import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crl
import tabular
from crl.dual.descent import lagrangian
from crl.dual.mixing import cutting_planes
from tabular import duality

SEEDS, CRITERIA = st.integers(0, 10_000), st.sampled_from(["discounted", "horizon", "average"])
quick = settings(max_examples=12, deadline=None, derandomize=True)


@pytest.mark.parametrize(("discounted", "weight"), [(False, 1), (True, 10)])
def test_three_states_have_no_gap(rooms, discounted, weight):
    check = duality.check_duality(*rooms(discounted=discounted))
    assert (check.primal, check.dual) == pytest.approx((weight / 3, weight / 3))
    assert check.multipliers == pytest.approx({"R1": 1, "R2": 1})
    uniform = tabular.evaluate(rooms()[0], np.full((3, 2), 0.5), crl.Average())
    assert list(uniform.values()) == pytest.approx([1 / 3] * 3)
    assert max(check.gap, check.concavity_defect, check.price_defect) < 1e-7


def test_dual_function_has_its_closed_form(rooms):
    points = np.random.default_rng(0).uniform(0, 2.5, (4, 5, 2))
    most = points.max(axis=-1)
    expected = np.maximum(most, (1 + most) / 2) - points.sum(axis=-1) / 3
    assert duality.dual_function(*rooms(), points) == pytest.approx(expected)


def test_every_policy_ties_at_the_optimal_multipliers_and_no_deterministic_one_is_feasible(rooms):
    model, problem = rooms()
    for actions in itertools.product(range(2), repeat=3):
        values = tabular.evaluate(model, np.eye(2)[list(actions)], problem.criterion)
        assert lagrangian(problem, np.array(list(values.values())), np.ones(2)) == pytest.approx(1 / 3)
        assert min(values["R1"], values["R2"]) == 0


def test_perturbation_function_has_its_closed_form(rooms):
    levels = np.array([0, 0.2, 0.25, 0.3, 0.45, 0.5, 0.55])
    optima = duality.perturbation_function(*rooms(), np.column_stack([levels, levels]) - 1 / 3)
    assert optima == pytest.approx([0.5, 0.5, 0.5, 0.4, 0.1, 0, -np.inf], abs=1e-7)


def test_a_negative_dual_value_proves_infeasibility(rooms):
    model, problem = rooms(0.6, 0.6)
    assert duality.dual_function(model, problem, [10, 10]) == pytest.approx(-2)
    check = duality.check_duality(model, problem)
    assert check.primal == check.dual == -np.inf


@quick
@given(SEEDS, CRITERIA)
def test_random_models_have_no_gap(case, seed, criterion):
    c = case(seed, criterion)
    check = duality.check_duality(c.model, c.problem, chords=2)
    assert max(check.gap, check.concavity_defect, check.price_defect) < 1e-6
    duals = duality.dual_function(c.model, c.problem, c.rng.exponential(size=(3, 2)))
    assert np.all(c.problem.sense * (duals - check.primal) >= -1e-7)
    slater = c.problem.sense * (check.primal - c.uniform["gain"]) / (0.02 * c.weight)
    assert c.prices.sum() <= slater + 1e-6


@quick
@given(SEEDS, CRITERIA)
def test_minimising_the_dual_function_alone_finds_the_optimum(case, seed, criterion):
    c = case(seed, criterion)
    saddle = cutting_planes(duality.ExactOracle(c.model, c.problem), c.problem)
    assert saddle.feasible
    assert saddle.mixture.values[0] == pytest.approx(c.solution.value, abs=1e-6)
    assert saddle.multipliers == pytest.approx(c.prices, abs=1e-4)


def test_the_check_notices_wrong_multipliers(rooms, monkeypatch):
    def careless(model, problem):
        solution = tabular.solve(model, problem)
        solution.multipliers.update(R1=0.5)
        return solution

    monkeypatch.setattr("tabular.duality.checks.solve", careless)
    check = duality.check_duality(*rooms())
    assert check.gap == pytest.approx(1 / 6)
    assert check.price_defect > 0.01


def test_a_total_with_a_loop_that_pays():
    """Each lap earns 2 and burns 1 of a budget of 3. Below the price 2 the Lagrangian is unbounded."""
    model = tabular.Model([[[1], [0]]], {"reward": [[2, 0]], "fuel": [[1, 0]]}, [1], ending=[[0, 1]])
    problem = crl.Problem(crl.Total(), [crl.AtMost("fuel", 3)])
    assert duality.dual_function(model, problem, [[1], [2], [3]]) == pytest.approx([np.inf, 6, 9])
    assert duality.check_duality(model, problem).dual == pytest.approx(6)
    assert duality.check_duality(model, crl.Problem(crl.Total())).dual == np.inf
    assert duality.check_duality(model, crl.Problem(crl.Total(), [crl.AtMost("fuel", -1)])).dual == -np.inf


def test_a_total_cannot_rest_in_a_loop_whose_signals_cancel():
    """As above, but leaving costs 1. At the price 2 a lap is free, and still the agent must leave."""
    model = tabular.Model([[[1], [0]]], {"reward": [[2, -1]], "fuel": [[1, 0]]}, [1], ending=[[0, 1]])
    problem = crl.Problem(crl.Total(), [crl.AtMost("fuel", 3)])
    assert duality.dual_function(model, problem, [2]) == pytest.approx(5)


def test_the_navigation_lattice():
    check = duality.check_duality(tabular.models.navigation(), chords=1)
    assert (check.primal / 100, check.dual / 100) == pytest.approx((-11.653145, -11.653145), abs=1e-6)
    assert list(check.multipliers.values()) == pytest.approx([6.260, 30.586, 6.337, 61.613, 62.998], abs=1e-3)
    free = duality.dual_function(tabular.models.navigation(), None, np.zeros(5))
    assert free / 100 == pytest.approx(-10.177836, abs=1e-6)


@pytest.mark.parametrize("multipliers", [[1], [1, -1], [1, np.nan], "many"])
def test_bad_multipliers_are_refused(rooms, multipliers):
    with pytest.raises(crl.InputError, match="multipliers"):
        duality.dual_function(*rooms(), multipliers)


def test_mixed_criteria_are_refused(rooms):
    problem = crl.Problem(crl.Discounted(0.9), [crl.AtLeast("R1", 1, over=crl.Average())])
    with pytest.raises(crl.InputError, match="one criterion"):
        duality.check_duality(rooms()[0], problem)
