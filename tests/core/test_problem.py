import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crl
from crl.core.problem import amend, parse_constraint

criteria = st.one_of(
    st.builds(crl.Discounted, st.floats(0, 1, exclude_max=True)),
    st.builds(crl.Horizon, st.integers(1, 10**6)),
    st.just(crl.Total()),
    st.just(crl.Average()),
)
signals = st.sampled_from(["cost", "time over budget", "r[0]", "λ", "a<b"])
bounds = st.floats(allow_nan=False, allow_infinity=False)
constraints = st.one_of(
    *(st.builds(kind, signals, bounds, st.none() | criteria) for kind in (crl.AtMost, crl.AtLeast))
)


@given(criteria, st.lists(constraints, max_size=4), st.sampled_from(["maximize", "minimize"]), signals)
def test_a_problem_survives_being_written_down(criterion, limits, sense, objective):
    problem = crl.Problem(criterion, limits, **{sense: objective})
    assert amend(None, problem.to_dict()) == problem


def test_violations_are_positive_on_the_wrong_side_of_either_kind_of_bound():
    problem = crl.Problem(crl.Total(), [crl.AtMost("x", 2), crl.AtLeast("x", 1)])
    assert problem.names == ("x", "x#2")
    assert problem.violations(np.array([[3, 3], [0, 0]])).tolist() == [[1, -2], [-2, 1]]


def test_amending_replaces_only_what_is_given():
    problem = crl.Problem(crl.Discounted(0.9), [crl.AtMost("cost", 1)])
    assert amend(problem, {"minimize": "time"}) == crl.Problem(
        problem.criterion, problem.constraints, minimize="time"
    )
    assert amend(problem, {"constraints": ["risk>=.5"]}).constraints == (crl.AtLeast("risk", 0.5),)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: crl.Discounted(1), "discount"),
        (lambda: crl.Horizon(2.5), "whole number"),
        (lambda: crl.AtMost("cost", float("nan")), "finite"),
        (lambda: crl.Problem(0.99), "criterion"),
        (lambda: crl.Problem(crl.Total(), ["cost<=1"]), "AtMost"),
        (lambda: crl.Problem(crl.Total(), maximize="a", minimize="b"), "one objective"),
        (lambda: parse_constraint("cost<1"), "cost<=25"),
        (lambda: parse_constraint("cost<=1,5"), "no constraint"),
        (
            lambda: crl.Problem(crl.Total(), maximize="rewrad").require_signals(["cost", "reward"]),
            "mean 'reward'",
        ),
        (lambda: crl.Box([0, 1], [1, 0]), "low <= high"),
        (lambda: crl.Contexts(("x",), crl.Box(0, 1), crl.Box(0, 1), crl.Box(1, 2)), "target context"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(crl.InputError, match=cause):
        build()
