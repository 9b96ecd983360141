"""What must hold on any model, and that the certificate can fail."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from crl import AtMost, Average, Discounted, Horizon, InputError, Problem, RunError, Total
from tabular import Model, evaluate, frontier, models, solve
from tabular.answers import verify
from tabular.certificate import dual_bound
from tabular.methods import simplex
from tabular.program import formulate

seeds = st.integers(0, 10_000)
criteria = st.sampled_from([Discounted(0.9), Discounted(0.99999), Horizon(4), Total(), Average()])
quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def random_case(seed, criterion, scale=1.0):
    """Five states, the last unreachable, and three actions. Odd seeds have ties. Uniform play is feasible."""
    rng = np.random.default_rng(seed)
    moves = np.pad(rng.dirichlet(np.ones(4), (5, 3)), ((0, 0), (0, 0), (0, 1)))
    ending = np.full((5, 3), 0.2 * isinstance(criterion, Total))
    reward, cost, risk = rng.integers(3, size=(3, 5, 3)) if seed % 2 else rng.normal(size=(3, 5, 3))
    signals = {"reward": reward, "cost": scale * cost, "risk": risk}
    model = Model(moves * (1 - ending[..., None]), signals, np.eye(5)[0], ending=ending)
    spent = evaluate(model, np.full((5, 3), 1 / 3), criterion)
    return model, Problem(criterion, [AtMost(name, spent[name]) for name in ("cost", "risk")])


def with_limit(problem, limit):
    return Problem(problem.criterion, [AtMost("cost", limit), problem.constraints[1]])


@quick
@given(seeds, criteria)
def test_all_methods_agree(seed, criterion):
    model, problem = random_case(seed, criterion)
    values = [solve(model, problem, method=name).value for name in ("simplex", "columns", "interior", "lp")]
    assert values == pytest.approx([values[0]] * 4, rel=2e-8, abs=1e-9)


@quick
@given(seeds)
def test_the_optimum_is_the_best_mixture_of_all_deterministic_policies(seed):
    model, problem = random_case(seed, Discounted(0.9))
    moves = model.dynamics.transitions.toarray().reshape(5, 3, 5)
    paid, states = np.stack([model.signal(name) for name in problem.signals], axis=-1), np.arange(5)
    policies = [(*actions, 0) for actions in product(range(3), repeat=4)]
    values = np.array(
        [np.linalg.solve(np.eye(5) - 0.9 * moves[states, p], paid[states, p])[0] for p in policies]
    )
    best = linprog(-values[:, 0], values[:, 1:].T, problem.bounds, np.ones((1, 81)), [1])
    assert solve(model, problem).value == pytest.approx(-best.fun, abs=1e-7)


@quick
@given(seeds, criteria)
def test_a_multiplier_lies_between_the_slopes_on_either_side(seed, criterion):
    model, problem = random_case(seed, criterion)
    exact, limit = solve(model, problem), problem.bounds[0]
    step = 1e-4 * max(abs(limit), 1)
    tighter, looser = (solve(model, with_limit(problem, limit + change)).value for change in (-step, step))
    assert (looser - exact.value) / step <= exact.multipliers["cost"] + 1e-5
    assert tighter is None or exact.multipliers["cost"] <= (exact.value - tighter) / step + 1e-5


@quick
@given(seeds, criteria, st.sampled_from([1e-6, 1e6]), st.sampled_from(["auto", "columns"]))
def test_the_units_of_a_cost_change_nothing(seed, criterion, scale, method):
    plain, scaled = (solve(*random_case(2 * seed, criterion, factor), method=method) for factor in (1, scale))
    assert scaled.value == pytest.approx(plain.value, rel=2e-8)
    assert scaled.multipliers["cost"] * scale == pytest.approx(plain.multipliers["cost"], rel=1e-4, abs=1e-7)


@quick
@given(seeds, criteria)
def test_duplicate_constraints_share_one_multiplier(seed, criterion):
    model, problem = random_case(2 * seed, criterion)
    once, twice = solve(model, problem), solve(model, Problem(criterion, problem.constraints * 2))
    assert twice.value == pytest.approx(once.value, rel=2e-8)
    assert twice.multipliers["cost"] + twice.multipliers["cost#2"] == pytest.approx(
        once.multipliers["cost"], abs=1e-5
    )


@quick
@given(seeds, criteria, st.sampled_from(["auto", "columns"]))
def test_no_slack_is_feasible_and_a_little_less_is_not(seed, criterion, method):
    model, _ = random_case(2 * seed, criterion)
    frugal = solve(model, Problem(criterion, minimize="cost"))
    exact = solve(model, Problem(criterion, [AtMost("cost", frugal.value)]), method=method)
    assert exact.value >= frugal.values["reward"] - 1e-7 * max(abs(exact.value), 1)
    short = 1e-5 * max(abs(frugal.value), 1)
    none = solve(model, Problem(criterion, [AtMost("cost", frugal.value - short)]), method=method)
    assert (none.status, none.clash, none.relaxation) == (
        "infeasible",
        ("cost",),
        {"cost": pytest.approx(short, rel=1e-3)},
    )


@quick
@given(seeds, criteria, st.sampled_from([1e-6, 1e-2, 10]))
def test_no_potentials_give_a_bound_below_the_optimum(seed, criterion, noise):
    model, problem = random_case(seed, criterion)
    program, rng = formulate(model, problem), np.random.default_rng(seed)
    best = next(simplex.propose(program, 1e-8))
    wild = replace(best, multipliers=np.abs(best.multipliers + noise * rng.normal(size=2)))
    if best.potentials is not None:
        wild = replace(wild, potentials=best.potentials + noise * rng.normal(size=4))
    optimum = (best.uses @ program.reward).sum()
    assert dual_bound(program, wild) >= optimum - 1e-9 * max(abs(optimum), 1)


@pytest.mark.parametrize("criterion", [Discounted(0.9), Horizon(4), Total(), Average()])
def test_a_slightly_wrong_proposal_gets_no_certificate(criterion):
    model, problem = random_case(0, criterion)
    program = formulate(model, problem)
    best = next(simplex.propose(program, 1e-8))
    assert verify(model, program, best, 1e-8)
    assert not verify(model, program, replace(best, uses=best.uses + 1e-5), 1e-8)
    assert not verify(model, replace(program, limits=program.limits - 1e-5), best, 1e-8)


def test_an_answer_that_cannot_be_certified_is_an_error():
    with pytest.raises(RunError, match="certified"):
        solve(models.garnet(10), tolerance=1e-30)


def test_mixed_criteria_are_refused():
    problem = Problem(Discounted(0.9), [AtMost("cost", 1, over=Total())])
    with pytest.raises(InputError, match="one criterion"):
        solve(models.gridworld(), problem)
    assert models.gridworld().optimum(problem) is None


@pytest.mark.parametrize("discount", [0.99, 0.99999])
@pytest.mark.parametrize("share", [0.42, 0.05])
def test_compiled_sweeps_agree_with_the_simplex_method(discount, share):
    model = models.garnet(400, costs=3)
    problem = Problem(
        Discounted(discount), [AtMost(name, share / (1 - discount)) for name in model.signals[1:]]
    )
    swept, vertex = (solve(model, problem, method=name) for name in ("columns", "simplex"))
    assert swept.status == vertex.status == ("optimal" if share > 0.1 else "infeasible")
    assert (swept.value or 0) == pytest.approx(vertex.value or 0, rel=2e-8)
    assert sum(swept.relaxation.values()) == pytest.approx(sum(vertex.relaxation.values()), rel=1e-2)


def test_many_constraints_agree_with_cvxpy():
    model = models.garnet(60, costs=40)
    problem = Problem(Discounted(0.99), [AtMost(name, 48) for name in model.signals[1:]])
    assert solve(model, problem).value == pytest.approx(solve(model, problem, method="lp").value, rel=2e-8)


def test_repeated_successors_are_added_up():
    model, problem = models.garnet(6, successors=8), Problem(Average(), [AtMost("cost", 0.45)])
    assert solve(model, problem, method="columns").value == pytest.approx(solve(model, problem).value)


@settings(quick, max_examples=10)
@given(seeds, st.floats(0, 1))
def test_the_frontier_is_the_optimum_between_its_breakpoints(seed, share):
    model, problem = random_case(seed, Discounted(0.9))
    curve = frontier(model, problem, "cost")
    limit = curve.limits[0] + 1.2 * share * np.ptp(curve.limits)
    assert solve(model, with_limit(problem, limit)).value == pytest.approx(
        np.interp(limit, curve.limits, curve.values), abs=1e-6
    )
    assert curve.error == 0
    assert np.all(np.diff(curve.multipliers) < 0)
