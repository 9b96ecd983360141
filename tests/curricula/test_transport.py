import cvxpy as cp
import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import crl
from curricula.transport import assign, constrained_step, share_budget

seeds = st.integers(0, 2**32)


def half_squared_distance(first, second):
    costs = cdist(first, second, "sqeuclidean")
    return costs[linear_sum_assignment(costs)].mean() / 2


def anywhere(points):
    return np.ones(len(points), dtype=bool)


@given(seeds, st.integers(1, 30), st.integers(0, 10), st.booleans())
def test_assignments_cost_what_scipys_do(seed, rows, spare, ties):
    costs = np.random.default_rng(seed).random((rows, rows + spare)).round(0 if ties else 12)
    chosen = assign(costs)
    assert len(set(chosen)) == rows
    assert costs[np.arange(rows), chosen].sum() == pytest.approx(costs[linear_sum_assignment(costs)].sum())


def test_an_unfinished_solve_is_an_error(monkeypatch):
    solve = ot.emd
    monkeypatch.setattr(
        ot, "emd", lambda *arguments, **options: solve(*arguments, **options | {"numItermax": 3})
    )
    with pytest.raises(crl.RunError, match="transport failed"):
        assign(np.random.default_rng(0).random((30, 30)))


@given(seeds, st.floats(0.01, 10))
def test_the_budget_is_shared_as_a_convex_solver_shares_it(seed, budget):
    rng = np.random.default_rng(seed)
    squares, caps = rng.random(8) * (rng.random(8) > 0.2), rng.uniform(-0.3, 1.3, 8).clip(0, 1)
    t = cp.Variable(8)
    peer = cp.Problem(cp.Minimize(squares @ (1 - t) ** 2), [squares @ t**2 <= budget, t >= 0, t <= caps])
    shares = share_budget(squares, caps, budget)
    assert squares @ (1 - shares) ** 2 == pytest.approx(peer.solve(cp.CLARABEL), abs=1e-5)
    assert squares @ shares**2 <= budget * (1 + 1e-12)


@given(seeds, st.floats(0.001, 3), st.integers(1, 5))
def test_moved_points_are_feasible_and_the_step_is_within_its_bound(seed, bound, dimensions):
    rng = np.random.default_rng(seed)
    points, targets = rng.normal(size=(40, dimensions)), rng.normal(3, size=(40, dimensions))
    waves = rng.normal(size=(dimensions, 2))

    def feasible(x):
        return (np.sin(x @ waves) > -0.6).all(axis=1)

    result = constrained_step(points, targets, feasible, bound)
    moved = (result != points).any(axis=1)
    assert feasible(result[moved]).all()
    assert feasible(points[moved]).all()
    assert half_squared_distance(points, result) <= bound * (1 + 1e-9)
    assert half_squared_distance(result, targets) <= half_squared_distance(points, targets)


def test_a_free_step_spends_the_whole_bound_or_arrives():
    points = np.random.default_rng(0).normal(size=(30, 2))
    shift = np.array([3.0, 4.0])
    np.testing.assert_allclose(
        constrained_step(points, (points + shift)[::-1], anywhere, 0.5), points + shift / 5
    )
    np.testing.assert_allclose(constrained_step(points, (points + shift)[::-1], anywhere, 50), points + shift)


def test_a_blocked_point_stops_at_the_boundary_and_leaves_its_budget_to_the_other():
    points, targets = np.array([[0.0, 0], [0, 9]]), np.array([[10.0, 0], [10, 9]])
    blocked, free = constrained_step(points, targets, lambda x: (x[:, 0] < 1) | (x[:, 1] > 5), 2.5)[:, 0]
    assert 0.95 < blocked < 1
    assert blocked**2 + free**2 == pytest.approx(10)
