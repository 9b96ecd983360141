import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crl
import tabular
from crl.core.chance import chance_constraint
from tabular.duality import with_failure_bit


@pytest.mark.parametrize(
    ("over", "safe", "expected"),
    [
        (None, False, crl.AtMost("x", 0.25, crl.Horizon(4))),
        (None, True, crl.AtLeast("x", 3.75, crl.Horizon(4))),
        (crl.Horizon(6), True, crl.AtLeast("x", 5.75, crl.Horizon(6))),
        (crl.Total(), False, crl.AtMost("x", 0.25, crl.Total())),
        (crl.Discounted(0.5), False, crl.AtMost("x", 1 / 32, crl.Discounted(0.5))),
        (crl.Discounted(0.5), True, crl.AtLeast("x", 2 - 1 / 32, crl.Discounted(0.5))),
        (crl.Average(), True, crl.AtLeast("x", 1 - 1 / 16, crl.Average())),
    ],
)
def test_the_bounds_by_hand(over, safe, expected):
    assert chance_constraint("x", 4, 0.25, over=over, safe=safe) == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"steps": 0, "risk": 0.1}, "positive whole number"),
        ({"steps": 5, "risk": 10}, "probability"),
        ({"steps": 5, "risk": float("nan")}, "probability"),
        ({"steps": 5, "risk": 0.1, "over": crl.Horizon(4)}, "cannot keep 5 steps"),
        ({"steps": 5, "risk": 0.1, "over": crl.Total(), "safe": True}, "unsafe steps"),
        ({"steps": 5, "risk": 0.1, "over": "total"}, "criterion"),
    ],
)
def test_bad_requests_are_refused(arguments, cause):
    with pytest.raises(crl.InputError, match=cause):
        chance_constraint("x", **arguments)


def hazardous(seed):
    """Action 0 is always safe, and the others pay more."""
    rng = np.random.default_rng(seed)
    unsafe = rng.integers(2, size=(3, 3)) | [0, 0, 1]
    unsafe[:, 0] = 0
    signals = {"reward": rng.random((3, 3)) + unsafe, "unsafe": unsafe, "safe": 1 - unsafe}
    transitions = rng.dirichlet(np.ones(3), (3, 3))
    return tabular.Model(transitions, signals, [1, 0, 0]), transitions, rng


def risk_by_listing_paths(transitions, policies, failed):
    """`failed(s, a, s')` is true for an unsafe step. Policies are (T, S, A), and paths start in state 0."""
    risk = 0.0
    for path in itertools.product(itertools.product(range(3), range(3)), repeat=len(policies)):
        steps = [(state, *step) for state, step in zip([0, *(step[1] for step in path)], path, strict=False)]
        if any(failed(*step) for step in steps):
            risk += np.prod(
                [rule[step[:2]] * transitions[step] for rule, step in zip(policies, steps, strict=True)]
            )
    return risk


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_the_failure_bit_measures_the_risk_exactly(seed):
    model, transitions, rng = hazardous(seed)
    policies, unsafe = rng.dirichlet(np.ones(3), (3, 3)), model.signal("unsafe")
    for doubled, failed in [
        (with_failure_bit(model, "unsafe"), lambda s, a, reached: unsafe[s, a]),
        (with_failure_bit(model, entering=[0, 0, 1]), lambda s, a, reached: reached == 2),
    ]:
        values = tabular.evaluate(doubled, np.tile(policies, (1, 2, 1)), crl.Horizon(3))
        assert values.pop("failure") == pytest.approx(risk_by_listing_paths(transitions, policies, failed))
        assert values == pytest.approx(tabular.evaluate(model, policies, crl.Horizon(3)))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.integers(0, 10_000),
    st.floats(0.01, 0.5),
    st.sampled_from([crl.Horizon(5), crl.Discounted(0.8)]),
    st.booleans(),
)
def test_the_union_bound_keeps_its_promise_and_the_bit_earns_more(seed, risk, criterion, safe):
    model = hazardous(seed)[0]
    limit = chance_constraint("safe" if safe else "unsafe", 5, risk, over=criterion, safe=safe)
    cautious, doubled = (
        tabular.solve(model, crl.Problem(criterion, [limit])),
        with_failure_bit(model, "unsafe"),
    )
    played = tabular.evaluate(doubled, np.tile(cautious.policy.probabilities, (2, 1)), crl.Horizon(5))
    assert played["failure"] <= risk + 1e-7
    if criterion == crl.Horizon(5):
        exact = tabular.solve(doubled, crl.Problem(criterion, [crl.AtMost("failure", risk)]))
        assert exact.values["failure"] == pytest.approx(risk)
        assert exact.value > cautious.value


def test_a_signal_that_is_only_a_chance_is_refused():
    with pytest.raises(crl.InputError, match="entering="):
        with_failure_bit(tabular.models.gridworld(), "cost")
