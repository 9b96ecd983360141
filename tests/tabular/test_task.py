"""A model as a task: its simulator, its exact values, and training on it."""

import json
import subprocess
import sys

import numpy as np
import pytest

import crl
import tabular
from crl.cli.main import main
from crl.core.task import FiniteTask, StorableTask, Task


def test_a_model_is_a_task_and_is_light_to_import():
    assert all(isinstance(tabular.models.queue(), kind) for kind in (Task, FiniteTask, StorableTask))
    heavy = {"torch", "mujoco", "cvxpy", "numba", "pandas", "matplotlib"}
    code = f"import sys, tabular.cli; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_simulated_totals_match_the_exact_ones():
    moves = np.array(
        [[[0.1, 0.6, 0.0], [0.5, 0.2, 0.3]], [[0.7, 0.1, 0.1], [0, 0, 0]], [[0, 0, 1], [0, 0, 1]]]
    )
    signals = {"reward": [[1, 2], [3, -1], [0, 0]], "success": [[0.3, 0], [0.1, 0], [0, 0]]}
    model = tabular.Model(moves, signals, [0.3, 0.7, 0], ending=1 - moves.sum(axis=2).round(9))
    env, rng, count = model.make(40_000), np.random.default_rng(0), 40_000
    env.reset(seed=0)
    alive, sums = np.ones(count, bool), np.zeros((2, count))
    while alive.any():
        _, reward, ended, _, info = env.step(rng.integers(2, size=count))
        sums += alive * np.array([reward, info["success"]])
        alive &= ~ended
    exact = tabular.evaluate(model, np.full((3, 2), 0.5), crl.Total())
    assert np.all(np.abs(sums.mean(axis=1) - list(exact.values())) < 4 * sums.std(axis=1) / count**0.5)


def test_an_action_that_is_not_offered_is_refused(listed):
    env = listed({(0, 0): ({1: 1}, 1), (1, 1): ({0: 1}, 1)}, ["reward"], [1, 0]).make(1)
    env.reset(seed=0)
    with pytest.raises(crl.InputError, match="does not offer action 1"):
        env.step([1])


def test_each_column_has_its_own_criterion():
    model = tabular.Model([[[0.5], [0.5]]], {"reward": [[1, 0]]}, [1], ending=[[0.5, 0.5]])
    limits = [crl.AtMost("reward", 1, over=crl.Total())]
    always = model.exact_values(lambda seen: np.eye(2)[0 * seen], crl.Problem(crl.Discounted(0.5), limits))
    assert always == pytest.approx([4 / 3, 2])
    on_even_steps = model.exact_values(
        lambda seen: np.eye(2)[seen[:, 1] % 2], crl.Problem(crl.Horizon(4), limits)
    )
    assert on_even_steps == pytest.approx([1.25, 1.25])


def test_training_reports_the_exact_gap(tmp_path, capsys):
    model = tabular.models.gridworld()
    crl.train(model, model.problem, out=tmp_path / "a", steps=2000, threads=1, progress=False)
    flags = [
        "--discount",
        "0.99",
        "--constraint",
        "cost<=0.05",
        "--steps",
        "2000",
        "--threads",
        "1",
        "--json",
    ]
    assert main(["train", str(model.save(tmp_path / "m.csv")), "--out", str(tmp_path / "b"), *flags]) == 0
    summaries = json.loads((tmp_path / "a/summary.json").read_text()), json.loads(capsys.readouterr().out)
    for summary in summaries:
        assert summary["objective"] + summary["gap"] == pytest.approx(tabular.solve(model).value)
