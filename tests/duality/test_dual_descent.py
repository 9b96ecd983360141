import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crl
import tabular
from crl.dual.descent import Approximate, Iterates, Response, dual_descent, lagrangian
from crl.dual.last_iterate import Optimistic, Regularised, ReLOAD, Resilient
from crl.dual.mixing import Mixture, best_mixture, cutting_planes, uniform_mixture
from crl.dual.rules import PID, Adam, ProjectedGradient
from tabular import duality

SEEDS, CRITERIA = st.integers(0, 10_000), st.sampled_from(["discounted", "horizon", "average"])


def rule(kind, count=2, **chosen):
    return kind(count, kind.Settings(**chosen))


def values_of(model, policy, problem):
    values = tabular.evaluate(model, policy, problem.criterion)
    return [values[name] for name in problem.signals]


@settings(max_examples=12, deadline=None, derandomize=True)
@given(SEEDS, CRITERIA, st.floats(0.02, 1), st.sampled_from([0, 0.01, 0.1]), st.sampled_from([0, 0.1]))
def test_the_three_guarantees_of_dual_descent(case, seed, criterion, rate, error, floor):
    """Per step, over all policies or those with a floor. G is the largest violation met, so G² ≤ mB²."""
    c, count = case(seed, criterion), 40
    model, problem = duality.Floor(floor).built_in(c.model), c.problem
    exact, best = duality.ExactOracle(model, problem), tabular.solve(model, problem)
    oracle = Approximate(exact, problem, error * c.weight)
    trace = dual_descent(oracle, problem, count, rule(ProjectedGradient, rate=rate / c.weight))
    squared = ((trace.violations / c.weight) ** 2).sum(axis=1).max()
    slack, distance = rate * squared / 2 + error + 1e-7, sum(price**2 for price in best.multipliers.values())
    duals = (
        problem.sense
        * (duality.dual_function(model, problem, trace.multipliers[:-1]) - best.value)
        / c.weight
    )
    losses = duals - problem.sense * (trace.lagrangians - best.value) / c.weight
    assert squared <= 2
    assert -1e-7 <= losses.min() <= losses.max() <= error + 1e-7
    assert duals.min() <= distance / (2 * rate * count) + slack
    assert problem.sense * (trace.values[:, 0].mean() - best.value) / c.weight >= -slack
    assert np.all(trace.violations.mean(axis=0) / c.weight <= trace.multipliers[-1] / (rate * count) + 1e-9)


def test_the_last_lagrangian_misses_by_a_term_in_the_rate(rooms):
    """The tutorial's theorem would promise 0.003 here, however long the run."""
    model, problem = rooms(discounted=True)
    trace = dual_descent(
        duality.ExactOracle(model, problem), problem, 600, rule(ProjectedGradient, rate=0.005)
    )
    misses = np.abs(trace.lagrangians[-100:] / 10 - 1 / 3)
    assert misses.mean() > 0.003
    assert misses.min() <= 0.007 <= misses.max() <= 0.05 * 2 / 2


def test_an_approximate_oracle_uses_its_allowance(rooms):
    model, problem = rooms()
    sloppy, exact = (Approximate(duality.ExactOracle(model, problem), problem, error) for error in (0.11, 0))
    for oracle in (sloppy, exact):
        oracle(np.array([0.2, 0]))
    assert sloppy(np.array([0, 0.2])).values == pytest.approx([0.5, 0.5, 0])
    assert exact(np.array([0, 0.2])).values == pytest.approx([0.5, 0, 0.5])


@pytest.fixture(scope="module")
def descent(rooms):
    model, problem = rooms(0.4, 0.25, discounted=True)
    return model, problem, dual_descent(duality.ExactOracle(model, problem), problem, 200)


def test_no_iterate_is_feasible_but_their_best_mixture_is_optimal(descent):
    model, problem, trace = descent
    assert trace.violations.max(axis=1).min() > 1
    mixture = best_mixture(trace)
    assert mixture.values == pytest.approx([3.5, 4, 2.5])
    assert len(mixture.policies) <= 3
    assert values_of(model, duality.average_occupation(model, mixture), problem) == pytest.approx(
        [3.5, 4, 2.5]
    )


def test_drawing_iterates_gives_the_mean_values_and_averaging_probabilities_does_not(descent):
    model, problem, trace = descent
    late, rng = trace[100:], np.random.default_rng(0)
    mixture, values = uniform_mixture(late), dict(zip(late.policies, late.values, strict=True))
    assert mixture.values == pytest.approx([3.5, 4, 2.5], abs=0.1)
    assert np.mean([values[mixture.draw(rng)] for _ in range(4000)], axis=0) == pytest.approx(
        mixture.values, abs=0.2
    )
    wrong = np.mean([policy.probabilities for policy in late.policies], axis=0)
    assert np.abs(values_of(model, wrong, problem) - mixture.values).max() > 0.25


def test_too_few_iterates_have_no_feasible_mixture(descent):
    with pytest.raises(crl.RunError, match="misses 'R2'"):
        best_mixture(descent[2][:1])


@settings(max_examples=12, deadline=None, derandomize=True)
@given(SEEDS, CRITERIA)
def test_averaged_occupations_have_the_mixtures_values(case, seed, criterion):
    c = case(seed, criterion)
    shape = (4, 4) if criterion == "horizon" else (4,)
    policies, weights = (
        [c.rng.dirichlet(np.full(3, 0.2), shape) for _ in range(3)],
        c.rng.dirichlet(np.ones(3)),
    )
    mixed = weights @ [values_of(c.model, policy, c.problem) for policy in policies]
    policy = duality.average_occupation(c.model, Mixture(c.problem, policies, weights, mixed))
    assert values_of(c.model, policy, c.problem) == pytest.approx(mixed)


def test_an_averaged_policy_that_never_reaches_a_room_is_an_error(rooms):
    model, problem = rooms()
    cycle, stay = np.eye(2)[[0, 1, 0]], np.eye(2)[[1, 1, 1]]
    mixture = best_mixture(
        Iterates(problem, np.zeros((3, 2)), np.array([[0.5, 0.5, 0], [0, 0, 1]]), [cycle, stay])
    )
    assert mixture.values == pytest.approx([1 / 3] * 3)
    with pytest.raises(crl.RunError, match="keep to different states"):
        duality.average_occupation(model, mixture)


def test_a_total_is_recovered_too():
    model = tabular.models.gridworld()
    problem = crl.Problem(crl.Total(), [crl.AtMost("cost", 0.06)], minimize="steps")
    model = duality.variants.with_payoffs(model, model.payoffs | {"steps": np.ones(model.available.sum())})
    saddle = cutting_planes(duality.ExactOracle(model, problem), problem)
    policy = duality.average_occupation(model, saddle.mixture)
    assert values_of(model, policy, problem) == pytest.approx([tabular.solve(model, problem).value, 0.06])


@pytest.mark.parametrize("moves", [rule(Adam), rule(PID, integral=0.05), rule(Optimistic), rule(ReLOAD)])
def test_any_rule_of_the_training_loop_serves(rooms, moves):
    model, problem = rooms(0.4, 0.25, discounted=True)
    trace = dual_descent(duality.ExactOracle(model, problem), problem, 120, moves)
    assert best_mixture(trace).values[0] == pytest.approx(3.5)


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        (rule(Regularised, 1, rate=0.5, decay=0.2), [1, 0.4, 0, 1.5]),
        (rule(Resilient, 1, rate=0.5, stiffness=5), [1, 0.4, 0, 1.5]),
        (rule(Optimistic, 1, rate=0.5), [2, 0, 0, 3]),
        (rule(ReLOAD, 1, rate=0.5), [1, 0, 0, 5]),
    ],
)
def test_rules_by_hand_and_across_a_reload(moves, expected):
    for violation, multiplier in zip([2, -1, -4, 3], expected, strict=True):
        fresh = type(moves)(1, moves.settings)
        fresh.load_state_dict(moves.state_dict())
        moves = fresh
        assert moves.update(np.array([violation])) == pytest.approx([multiplier])


def test_a_learner_is_an_oracle(rooms):
    from crl.training.oracle import LearnerOracle

    model, problem = rooms(0.4, 0.25, discounted=True)
    oracle = LearnerOracle(
        model, problem, steps=6000, threads=1, rollout={"environments": 100, "steps": 1000},
        learner={"actor_rate": 0.01, "trace_decay": 0.8},
    )  # fmt: skip
    trace = dual_descent(oracle, problem, 7, rule(ProjectedGradient, rate=0.15, initial=0.5))
    assert np.all(duality.dual_function(model, problem, trace.multipliers[:-1]) - trace.lagrangians < 0.5)
    policy = duality.average_occupation(model, best_mixture(trace))
    assert values_of(model, policy, problem) == pytest.approx([3.5, 4, 2.5], abs=1e-5)


def test_a_learner_answers_on_a_task_that_is_not_finite():
    from crl.training.oracle import LearnerOracle

    small = {"rollout": {"environments": 20, "steps": 400}, "evaluation": {"final_episodes": 4}}
    oracle = LearnerOracle("maze", steps=400, threads=1, curriculum="default", **small)
    answer = oracle(np.array([1.0]))
    assert np.isfinite(lagrangian(oracle.problem, answer.values, np.array([1.0])))
    assert answer.policy(np.zeros((3, *answer.policy.observation_space.shape))).shape == (3, 2)


def test_bad_requests_are_refused(rooms):
    model, problem = rooms()
    oracle = duality.ExactOracle(model, problem)
    for arguments, cause in [
        ((oracle, problem, 0), "iterations"),
        ((oracle, problem, 5, ProjectedGradient(3)), "3 multipliers"),
        ((lambda multipliers: Response(None, np.zeros(2)), problem, 5), "must give the values"),
    ]:
        with pytest.raises(crl.InputError, match=cause):
            dual_descent(*arguments)
