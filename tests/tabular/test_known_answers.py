"""Optima known from elsewhere: PRISM's and Storm's regression results, textbooks, and closed forms."""

import gymnasium
import numpy as np
import pytest

from crl import AtLeast, AtMost, Average, Discounted, Horizon, InputError, Problem, RunError, Total
from tabular import Model, evaluate, frontier, models, solve

every_lp = pytest.mark.parametrize("method", ["auto", "interior", "lp"])
every_method = pytest.mark.parametrize("method", ["simplex", "columns", "interior", "lp"])


@every_method
def test_reachability_and_total_reward(listed, method):
    rows = {(0, 0): ({1: 1}, 1, 0, 0), (1, 0): ({2: 0.4, 3: 0.6}, 1, 0.4, 0.6), (1, 1): ({2: 1}, 0, 1, 0)}
    model = listed(rows, ["reward", "two", "three"], [1, 0, 0, 0])
    assert solve(
        model, Problem(Total(), [AtLeast("two", 0.75)], maximize="three"), method=method
    ).value == pytest.approx(0.25)
    assert solve(
        model, Problem(Total(), [AtLeast("three", 0.3), AtLeast("two", 0.5)]), method=method
    ).value == pytest.approx(11 / 6)
    limits = [AtLeast("three", 0.3), AtLeast("two", 0.75), AtMost("reward", 5)]
    none = solve(model, Problem(Total(), limits), method=method)
    assert (none.status, none.value, none.clash) == ("infeasible", None, ("three", "two"))
    assert sum(none.relaxation.values()) == pytest.approx(0.05)


@every_method
def test_cumulative_rewards(listed, method):
    first = [(1, 1, 0, 0), (0, 0, 1, 0), (0.5, 1, 0, 0)]
    second = [(1, 1, 0, 0), (3, 1, 0, 0), (2.4, 1, 0, 1)]
    rows = {(0, a): ({a + 1: 1}, *paid, *paid[:2]) for a, paid in enumerate(first)}
    rows |= {(a + 1, 0): ({a + 1: 1}, *paid, 0, 0) for a, paid in enumerate(second)}
    model = listed(rows, ["R1", "R2", "R3", "R4", "early R1", "early R2"], [1, 0, 0, 0])

    def best(goal, *limits):
        return solve(
            model, Problem(Horizon(2), [AtLeast(*pair) for pair in limits], maximize=goal), method=method
        )

    assert best("R1", ("R2", 2)).value == pytest.approx(2.9)
    assert best("R1", ("R1", 3), ("R2", 2)).status == "infeasible"
    assert best("early R2", ("R1", 2.95)).value == pytest.approx(0.5)
    assert best("R4", ("early R1", 0.5), ("R3", 0.3)).value == pytest.approx(0.4)


@every_lp
def test_multichain_pareto_front(listed, method):
    rows = {
        (0, 0): ({0: 0.5, 1: 0.5}, 1, 1), (0, 1): ({0: 0.2, 3: 0.8}, 1, 1), (1, 0): ({1: 1}, 5, 0),
        (1, 1): ({2: 1}, 5, 0),
        (2, 0): ({2: 1}, 0, 16), (2, 1): ({1: 0.1, 2: 0.9}, 5, 8), (3, 0): ({3: 1}, 0, 0),
    }  # fmt: skip
    model, problem = (
        listed(rows, ["reward", "second"], [1, 0, 0, 0]),
        Problem(Average(), [AtLeast("second", 12)]),
    )
    exact = solve(model, problem, method=method)
    assert (exact.value, exact.multipliers["second"]) == pytest.approx((55 / 24, 55 / 96))
    curve = frontier(model, problem, "second")
    assert [*curve.limits, *curve.values] == pytest.approx([16, 80 / 11, 0, 5], abs=1e-8)


@every_lp
def test_the_optimal_policy_depends_on_the_start(listed, method):
    rows = {(0, 0): ({1: 0.5, 2: 0.5}, 0, 0), (1, 0): ({3: 1}, 0, 0), (1, 1): ({4: 1}, 0, 0)}
    rows |= {(2, 0): ({2: 1}, 0, 0.2), (3, 0): ({3: 1}, 10, 0.05), (4, 0): ({4: 1}, 20, 0.1)}
    model, problem = (
        listed(rows, ["reward", "unsafe"], np.eye(5)[0]),
        Problem(Average(), [AtMost("unsafe", 0.125)]),
    )
    for start, value, action in ((0, 5, 0), (1, 20, 1)):
        exact = solve(model.starting_at(start), problem, method=method)
        assert (exact.value, exact.policy.probabilities[1, action]) == pytest.approx((value, 1))


@every_lp
def test_no_stationary_policy_is_optimal(listed, method):
    rows = {
        (0, 0): ({1: 1}, 0),
        (0, 1): ({2: 1}, 0),
        (1, 0): ({1: 1}, 1),
        (2, 0): ({2: 1}, 0),
        (2, 1): ({1: 1}, 0),
    }
    model = listed(rows, ["reward"], [1 / 4, 3 / 16, 9 / 16])
    exact = solve(model, Problem(Average(), [AtMost("reward", 0.5)]), method=method)
    assert (exact.value, exact.policy.kind) == (pytest.approx(0.5), "switching")
    assert evaluate(model, [[1, 0], [1, 0], [1, 0]], Average())["reward"] == pytest.approx(7 / 16)


def test_two_rooms_with_a_wasted_step_between_them_need_memory(listed):
    rows = {(0, 0): ({0: 1}, 1, 0), (0, 1): ({1: 1}, 0, 0), (1, 0): ({1: 1}, 0, 1), (1, 1): ({0: 1}, 0, 0)}
    exact = solve(listed(rows, ["reward", "other"], [1, 0]), Problem(Average(), [AtLeast("other", 0.3)]))
    assert (exact.value, exact.policy.kind) == (pytest.approx(0.7), "switching")


@every_method
def test_two_state_textbook_models(listed, method):
    rows = {(0, 0): ({0: 0.5, 1: 0.5}, 5, 1), (0, 1): ({1: 1}, 10, 0), (1, 0): ({1: 1}, -1, 0)}
    model = listed(rows, ["reward", "a"], [1, 0])
    assert solve(model, Problem(Discounted(0.95)), method=method).value == pytest.approx(-60 / 7)
    exact = solve(model, Problem(Discounted(0.95), [AtMost("a", 1)]), method=method)
    assert (exact.value, exact.multipliers["a"]) == pytest.approx((-8.775, 0.225))
    assert exact.occupation == pytest.approx(np.array([[1, 0.475], [18.525, 0]]))
    model = Model([[[0.5, 0.5], [0, 1]], [[0.8, 0.2], [0.1, 0.9]]], {"reward": [[5, 10], [-1, 2]]}, [1, 0])
    values = [solve(model.starting_at(s), Problem(Discounted(0.9)), method=method).value for s in (0, 1)]
    assert values == pytest.approx([42.44186, 36.04651])


@every_method
@pytest.mark.parametrize(
    ("size", "free", "budget", "value", "multiplier"),
    [
        ("4x4", 0.5420259320, 0.05, 0.229573529412, 4.59147059),
        ("8x8", 0.4146403618, 0.05, 0.413520897446, 0.25311964),
        ("8x8", 0.4146403618, 0.01, 0.396314334031, 0.89326312),
    ],
)
def test_frozen_lake(method, size, free, budget, value, multiplier):
    env = gymnasium.make("FrozenLake-v1", map_name=size)
    model = Model.from_gymnasium(env, {"holes": np.flatnonzero(env.unwrapped.desc == b"H")})
    assert solve(model, Problem(Discounted(0.99)), method=method).value == pytest.approx(free, rel=1e-8)
    exact = solve(model, Problem(Discounted(0.99), [AtMost("holes", budget)]), method=method)
    assert (exact.value, exact.multipliers["holes"]) == (
        pytest.approx(value, rel=1e-8),
        pytest.approx(multiplier),
    )


@pytest.mark.parametrize(("criterion", "steps"), [(Average(), 1), (Discounted(0.9), 10)])
def test_monitoring_gets_a_stationary_policy_that_visits_all_rooms(criterion, steps):
    model = models.monitoring()
    exact = solve(model, Problem(criterion, [AtLeast("R1", steps / 3), AtLeast("R2", steps / 3)]))
    assert exact.multipliers == pytest.approx({"R1": 1, "R2": 1})
    chain = np.einsum("sa,sat->st", exact.policy.probabilities, np.eye(3)[[[1, 2], [1, 0], [0, 2]]])
    weights = criterion.weights(np.arange(2000))
    laws = [np.linalg.matrix_power(chain, t)[0] for t in range(2000)]
    assert np.average(laws, axis=0, weights=weights) == pytest.approx([1 / 3] * 3, abs=2e-3)


def test_monitoring_against_the_common_requirement():
    assert [solve(models.monitoring(share)).value for share in (0.1, 0.4, 0.5, 0.6)] == pytest.approx(
        [0.5, 0.2, 0, None], abs=1e-9
    )


def test_navigation_lattice():
    model = models.navigation()
    exact = solve(model)
    assert (exact.value, solve(model, Problem(Discounted(0.99))).value) == pytest.approx(
        (-1165.3145, -1017.7836), abs=1e-4
    )
    assert list(exact.multipliers.values()) == pytest.approx([6.260, 30.586, 6.337, 61.613, 62.998], abs=1e-3)


def test_a_queue_has_its_closed_form_length():
    assert solve(
        models.queue(2000, 0.3, (0.4,)), Problem(Average(), minimize="length")
    ).value == pytest.approx(3, rel=1e-8)


def test_a_queue_whose_optimum_has_two_modes_that_rarely_meet():
    problem = Problem(Average(), [AtMost("energy", 0.17)], minimize="length")
    assert solve(models.queue(99), problem).value == pytest.approx(10.1875, rel=1e-7)


def test_totals_with_endless_cycles(listed):
    rows = {(0, 0): ({0: 1}, 1, 2), (0, 1): ({1: 1}, 0, 0)}
    model = listed(rows, ["reward", "cost"], [1, 0])
    assert solve(model, Problem(Total())).status == "unbounded"
    assert solve(model, Problem(Total(), [AtMost("cost", 7)])).value == pytest.approx(3.5)
    assert evaluate(model, [[1, 0], [1, 0]], Total())["reward"] == np.inf
    with pytest.raises(InputError, match="finite totals"):
        solve(listed({(0, 0): ({0: 1}, -1)}, ["reward"], [1]), Problem(Total()))


def test_idling_for_ever_is_a_way_to_save(listed):
    model = listed({(0, 0): ({0: 1}, 0, 0), (0, 1): ({1: 1}, 1, 1)}, ["reward", "cost"], [1, 0])
    exact = solve(model, Problem(Total(), [AtMost("cost", 0.25)]))
    assert (exact.value, exact.policy.kind) == (pytest.approx(0.25), "switching")


def test_a_paying_cycle_that_the_limit_forbids_is_not_called_unbounded(listed):
    rows = {(0, 0): ({1: 1}, 0, 1), (0, 1): ({2: 1}, 0, 0), (1, 0): ({1: 1}, 1, 0)}
    model = listed(rows, ["reward", "cost"], [1, 0, 0])
    assert solve(model, Problem(Total(), [AtMost("cost", 0.1)])).status == "unbounded"
    with pytest.raises(RunError, match="cycle"):
        solve(model, Problem(Total(), [AtMost("cost", 0)]))
