import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import crl
import tabular
from tabular import duality
from tabular.demos.duality_gap import ledge

SEEDS = st.integers(0, 10_000)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(SEEDS, st.sampled_from(["discounted", "horizon"]), st.floats(1e-5, 1e-3))
def test_the_gap_of_a_floor_lies_within_its_bound(case, seed, criterion, floor):
    c = case(seed, criterion)
    found = duality.class_gap(c.model, c.problem, duality.Floor(floor))
    assert found.universality == pytest.approx(4 * floor)
    assert 0 < found.gap <= found.bound < np.inf
    # The textbook's form, with B = 1 and values per step.
    error = found.universality * c.weight
    harder = [
        type(each)(each.signal, each.bound - each.sign * error * c.weight) for each in c.problem.constraints
    ]
    direction = {"maximize" if c.problem.sense > 0 else "minimize": "gain"}
    prices = tabular.solve(c.model, crl.Problem(c.problem.criterion, harder, **direction)).multipliers
    assert found.gap / c.weight <= (1 + sum(prices.values())) * error


@pytest.mark.parametrize("seed", range(3))
def test_a_floor_agrees_with_an_lp_that_has_it_as_rows(case, seed):
    c, floor = case(seed), 0.1
    owner = np.kron(np.eye(4), np.ones(3))
    gain, *limited = (c.model.signal(name).ravel() for name in c.problem.signals)
    direct = linprog(
        -c.problem.sense * gain,
        np.vstack([c.problem.signs[:, None] * limited, floor * owner.T @ owner - np.eye(12)]),
        np.append(c.problem.signs * c.problem.bounds, np.zeros(12)),
        owner - 0.7 * c.transitions.reshape(12, 4).T,
        c.model.initial,
    )
    assert duality.class_gap(c.model, c.problem, duality.Floor(floor)).dual == pytest.approx(direct.x @ gain)


def test_plain_sums_need_the_square_of_the_horizon():
    found = duality.class_gap(ledge(), None, duality.Floor(0.01))
    assert found.universality == pytest.approx(0.02)
    assert found.gap == pytest.approx(49.75, abs=0.005)
    assert found.bound == pytest.approx(0.02 / 0.01**2)


def test_a_floor_spares_the_actions_that_a_state_lacks():
    model = tabular.Model(np.ones((1, 3, 1)), {"reward": [[1, 0, -100]]}, [1], available=[[1, 1, 0]])
    found = duality.class_gap(model, crl.Problem(crl.Average()), duality.Floor(0.1))
    assert (found.gap, found.universality, found.bound) == pytest.approx((0.1, 0.2, np.inf))


def test_a_class_that_cannot_be_feasible_has_an_infinite_gap(rooms):
    found = duality.class_gap(*rooms(0.8, 0), duality.Floor(0.4))
    assert found.gap == found.bound == np.inf


@settings(max_examples=4, deadline=None, derandomize=True)
@given(SEEDS)
def test_aggregation_agrees_with_the_best_mixture_over_a_grid_of_policies(case, seed):
    c, labels = case(seed, actions=2, constraints=1), np.array([0, 0, 1, 1])
    chances = np.array(list(itertools.product(np.linspace(0, 1, 41), repeat=2)))[:, labels]
    policies = np.stack([chances, 1 - chances], axis=-1)
    chains = np.einsum("nsa,sat->nst", policies, c.transitions)
    uses = (c.model.initial @ np.linalg.inv(np.eye(4) - 0.7 * chains))[..., None] * policies
    gain, limited = ((uses * c.model.signal(name)).sum(axis=(1, 2)) for name in c.problem.signals)
    violations = c.problem.violations(limited[:, None]).T
    best = linprog(-c.problem.sense * gain, violations, [0], [np.ones(len(gain))], [1])
    found = duality.class_gap(c.model, c.problem, duality.Aggregation(labels))
    assert -1e-7 <= c.problem.sense * (found.dual - best.x @ gain) <= 1e-3  # the grid is a little coarse
    assert -1e-7 <= found.gap <= found.bound
    assert (found.universality, found.exact) == (1, False)


@pytest.mark.parametrize("criterion", ["discounted", "horizon"])
def test_a_group_for_each_state_loses_nothing(case, criterion):
    c = case(1, criterion)
    found = duality.class_gap(c.model, c.problem, duality.Aggregation(list("wxyz"), restarts=1))
    assert (found.gap, found.universality, found.bound) == pytest.approx((0, 0, 0), abs=1e-5)


def test_one_shared_policy_must_randomise():
    """Each of two states pays for the action that leads to the other; a blind policy earns 1/2 at best."""
    model = tabular.Model(np.eye(2)[[[1, 0], [1, 0]]], {"reward": np.eye(2)}, [0.5, 0.5])
    found = duality.class_gap(model, crl.Problem(crl.Average()), duality.Aggregation([0, 0]))
    assert (found.primal, found.dual) == pytest.approx((1, 0.5))


@pytest.mark.parametrize("policies", [duality.Floor(0.6), duality.Floor(-0.1), duality.Aggregation([0, 1])])
def test_a_class_that_does_not_fit_is_refused(rooms, policies):
    with pytest.raises(crl.InputError, match=r"floor|label"):
        duality.class_gap(*rooms(), policies)
