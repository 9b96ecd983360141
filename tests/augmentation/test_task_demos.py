"""The demos' plumbing, on tiny budgets. experiments/demos.py measures what they achieve on full ones."""

import importlib
import json

import numpy as np
import pytest

import crl
from crl.envs.wireless.slicing import Slicing, action_for
from crl.studies.demos import slicing
from crl.studies.deployment import Trace, deploy
from crl.studies.rivals import constant, shortfall, train_with_penalty
from crl.training import api

TINY = {"steps": 4000, "threads": 1, "evaluation": {"episodes": 0, "final_episodes": 4, "batch_steps": 20}}
RIVALS = {
    "monitoring": ["reversed", "demanding"],
    "navigation": ["low_penalty", "high_penalty"],
    "power": ["fixed_penalty", "full_power", "two_pairs"],
    "battery": ["blind", "even_spending"],
    "slicing": ["best_fixed_shares", "equal_shares"],
}


def shorten(monkeypatch, module):
    for name, value in {"STEPS": 300, "SETTLE": 100, "ACCESS_POINTS": 20}.items():
        monkeypatch.setattr(module, name, value, raising=False)


@pytest.mark.parametrize("name", RIVALS)
@pytest.mark.filterwarnings("ignore::crl.dual.controller.MultiplierRangeWarning")
def test_a_demo_gives_verdicts_rivals_and_a_figure_and_overwrites_nothing(name, tmp_path, monkeypatch):
    module, make_plan = importlib.import_module(f"crl.studies.demos.{name}"), api.make_plan
    shorten(monkeypatch, module)
    monkeypatch.setattr(api, "make_plan", lambda *layers: make_plan(*layers, TINY))
    summary = json.loads(json.dumps(module.demo(tmp_path, 0), allow_nan=False))
    assert summary["shortfall"] == shortfall(summary)
    assert {f"{rival}_shortfall" for rival in RIVALS[name]} < summary.keys()
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(crl.InputError, match="already holds a run"):
        module.demo(tmp_path, 0)


def test_a_penalised_rival_differs_in_nothing_but_its_multipliers(tmp_path):
    run = crl.train("power", out=tmp_path, seed=7, settings=TINY | {"task.pairs": 2, "steps": 12_000})
    rival = train_with_penalty(run, 2.5, "rival")
    own, other = run.plan.to_dict(), rival.plan.to_dict()
    assert {key for key in own if own[key] != other[key]} == {"augment", "multiplier"}
    assert rival.table().filter(like="multiplier/").to_numpy().tolist() == [[2.5, 2.5]] * 3


def test_no_feasible_fixed_shares_beat_the_best(monkeypatch):
    shorten(monkeypatch, slicing)
    best = slicing.best_fixed_shares(seed=0)

    def judged(change):
        shares = np.append(best + change, 1 - (best + change).sum())
        return deploy(constant(action_for(shares)), Slicing(), 300, 20).summary(100)

    found = judged(0)
    assert shortfall(found) == pytest.approx(0, abs=0.002)
    for change in ([-0.005, 0], [0, -0.005], [0.02, -0.02], [-0.02, 0.02]):
        assert shortfall(judged(change)) > 0.005
    assert judged([0.005, 0.005])["objective"] < found["objective"]


def test_a_trace_by_hand():
    problem = crl.Problem(crl.Average(), [crl.AtLeast("a", 4), crl.AtMost("b", 2)])
    signals = np.array([[[9, 9, 9]] * 2, [[1, 2, 1], [3, 4, 1]]], dtype=float)
    trace = Trace(problem, signals[..., :0], signals[..., :0], signals, 0 * signals[..., 1:])
    assert trace.running_averages()[:, 0].tolist() == [[9, 9, 9], [5, 5.5, 5]]
    summary = trace.summary(settle=1)
    assert (summary["objective"], shortfall(summary)) == (2, 0.25)
    assert [row["verdict"] for row in summary["constraints"]] == ["undecided", "satisfied"]
