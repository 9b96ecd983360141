import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest, truncnorm

import crl
from crl.cli.main import main
from crl.training.plan import make_plan
from curricula import SCG

LEFT, RIGHT = crl.Box([-7, 5, 1], [-6, 7, 1]), crl.Box([6, 5, 1], [7, 7, 1])
SMALL = {
    "steps": 1000,
    "threads": 1,
    "rollout.environments": 10,
    "rollout.steps": 500,
    "evaluation.episodes": 2,
}
FLAGS = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]


def target_of(given):
    return make_plan({"task": "maze", "target": given}).task.contexts.target


def draws(distribution, count=4000):
    return distribution.sample(count, np.random.default_rng(0))


def test_a_mixture_draws_its_parts_by_weight_and_in_no_order():
    points = draws(crl.Mixture([LEFT, RIGHT], [3, 1]))
    assert (LEFT.contains(points) | RIGHT.contains(points)).all()
    assert LEFT.contains(points[:2000]).mean() == pytest.approx(0.75, abs=0.03)


def test_a_gaussian_is_scipys_truncated_normal():
    points = draws(crl.Gaussian([0.2, 5], 0.5, crl.Box([0, 5], [1, 5])))
    assert kstest(points[:, 0], truncnorm(-0.4, 1.6, 0.2, 0.5).cdf).pvalue > 0.01
    assert (points[:, 1] == 5).all()


@pytest.mark.parametrize(("dimensions", "deviation"), [(12, 0.3), (1, 100)])
def test_a_gaussian_that_lies_mostly_outside_its_box_is_not_piled_on_the_edge(dimensions, deviation):
    corner = np.zeros(dimensions)
    points = draws(crl.Gaussian(corner, deviation, crl.Box(corner, corner + 1)), 500)
    assert kstest(points.ravel(), truncnorm(0, 1 / deviation, 0, deviation).cdf).pvalue > 0.01


def test_scg_ends_on_both_parts_of_a_mixture():
    bounds = crl.Box([-9, -9, 1], [9, 9, 1])
    start, target = crl.Box([-1, -9, 1], [1, -8, 1]), crl.Mixture([LEFT, crl.Samples([[6.5, 6, 1]])], [3, 1])
    teacher = SCG(crl.Contexts(("x", "y", "z"), bounds, start, target), seed=0)
    for _ in range(40):
        teacher.tell(teacher.sample(40), success=True, cost=0)
    x, y, _ = teacher.support().T
    assert ((np.abs(x) > 5) & (y > 4)).mean() > 0.85
    assert (x < 0).mean() == pytest.approx(0.75, abs=0.12)


@given(st.integers(0, 2**32))
def test_a_recorded_target_draws_the_same_contexts(seed):
    rng = np.random.default_rng(seed)
    inner = crl.Mixture([RIGHT, crl.Gaussian([-6.5, 6, 1], rng.random(3), LEFT)], rng.random(2))
    target = crl.Mixture([inner, crl.Samples(LEFT.sample(3, rng) * [1e-9, 1, 1])], rng.random(2))
    recorded = make_plan({"task": "maze", "target": target}).to_dict()["target"]
    np.testing.assert_array_equal(draws(target_of(recorded), 50), draws(target, 50))


def test_a_later_target_replaces_an_earlier_one_and_the_task_keeps_its_own():
    task, first = crl.core.registry.find("task", "maze")(), {"target": {"low": [0, 0, 1], "high": [0, 0, 1]}}
    plan = make_plan(first, {"task": task, "target.samples": [[1, 2, 3]]})
    assert draws(plan.task.contexts.target, 1).tolist() == [[1, 2, 3]]
    assert draws(task.contexts.target)[:, 1].min() >= 5


def test_a_run_is_trained_judged_and_resumed_on_a_file_that_has_gone(tmp_path, monkeypatch, capsys):
    """This goal covers the start, so its value is 0. On the task's own target it would be near −87."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "goals.csv").write_text("tolerance,goal_x,goal_y\n4.5,-6,-6.25\n")
    assert (
        main(["train", "maze", "--curriculum=default", "--set", "target=goals.csv", "--out=a", *FLAGS]) == 0
    )
    with pytest.raises(KeyboardInterrupt):
        crl.train(
            "maze", curriculum="default", target="goals.csv", out="b", settings=SMALL, until=lambda _: True
        )
    (tmp_path / "goals.csv").unlink()
    run = crl.resume(shutil.move("b", "moved"))
    assert run.summary == crl.resume("a").summary
    assert (run.summary["objective"], run.table()["target/objective"].iloc[-1]) == (0, 0)
    assert (run.table("episodes").filter(like="context/") == [-6, -6.25, 4.5]).all(axis=None)
    capsys.readouterr()
    assert main(["eval", "moved", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["objective"] == 0


def test_a_settings_file_gives_a_mixture(tmp_path):
    (tmp_path / "mixed.toml").write_text("""
        task = "maze"
        curriculum = "default"
        [[target.mixture]]
        weight = 3
        low = [-6, -6, 4]
        high = [-6, -6, 5]
        [[target.mixture]]
        mean = [-5, -5, 4.5]
        deviation = [0.1, 0.1, 0]
    """)
    played = crl.train(config=tmp_path / "mixed.toml", out=tmp_path / "run", settings=SMALL).table("episodes")
    assert (played["context/goal_x"] == -6).mean() == pytest.approx(0.75, abs=0.05)


class Own:
    def sample(self, count, rng):
        return LEFT.sample(count, rng)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({"low": [0, 0, 1]}, "needs low and high"),
        ({"lo": [0, 0, 1]}, "did you mean 'target.low'"),
        ({"low": [0, 0], "high": [1, 1]}, "entries"),
        ({"low": [0, 0, 1], "high": [9.001, 0, 1]}, "outside"),
        ({"samples": [[0, 0, 1]] * 5000 + [[0, 0, 9]]}, "outside"),
        ({"samples": [[0, 0, 1], [0]]}, "one length"),
        ({"mean": [0, 0, 9], "deviation": 1}, "mean must lie"),
        ({"mean": [0, 0, 1], "deviation": [1, 1]}, "one deviation"),
        ({"mixture": []}, "needs parts"),
        ({"mixture": [{"samples": [[0, 0, 1]], "weight": 0}]}, "greater than 0"),
        ({"mixture": [{"samples": [[0, 0, 1]]}, {"samples": [[0]]}]}, "same number"),
        ("absent.csv", "cannot read absent.csv"),
        ([0, 0, 1], "expected a distribution"),
        (Own(), "give crl.Samples"),
    ],
)
def test_a_bad_target_is_refused(target, cause):
    with pytest.raises(crl.InputError, match=cause):
        target_of(target)


def test_a_task_without_contexts_takes_no_target():
    with pytest.raises(crl.InputError, match="no contexts"):
        make_plan({"task": "navigation", "target": LEFT})
