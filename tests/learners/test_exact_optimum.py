"""Whole runs with default settings, held against the exact solver."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import crl
import tabular

CASES = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "finite_cases.py"))["CASES"]


@pytest.mark.parametrize(
    ("learner", "case"),
    [
        ("ppo-lag", "orchard"),
        ("ppo-pid", "garnet 10, two limits"),
        ("focops", "garnet 10, one limit"),
        ("trpo-lag", "garnet 10, two limits"),
        ("cpo", "garnet 10, two limits"),
        ("pcpo", "orchard"),
    ],
)
def test_it_comes_within_three_percent(learner, case, tmp_path):
    model, problem = CASES[case](seed=3)
    summary = crl.train(model, problem, learner=learner, out=tmp_path, threads=1, progress=False).summary
    assert summary["objective"] == pytest.approx(tabular.solve(model, problem).value, rel=0.03)
    assert [limit["value"] for limit in summary["constraints"]] == pytest.approx(problem.bounds, rel=0.03)


@pytest.mark.parametrize(("discount", "crop"), [(0.5, 1), (0.8, 2), (0.99, 3)])
def test_the_orchard_would_expose_a_wrong_discount(discount, crop):
    model, _ = CASES["orchard"](seed=3)
    assert (
        np.argmax(tabular.solve(model, crl.Problem(crl.Discounted(discount))).policy.probabilities[0]) == crop
    )
