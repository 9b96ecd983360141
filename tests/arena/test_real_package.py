"""`safety-gymnasium:ID`, and the repairs behind it."""

import re
import subprocess
import sys
from fnmatch import fnmatch
from importlib import metadata

import numpy as np
import pytest

import crl
from crl.core.registry import find
from crl.envs.peers import repairs


@pytest.mark.parametrize(
    ("name", "observations", "kinds"),
    [
        ("SafetyAntGoal1-v0", 88, {"cost_hazards"}),
        ("SafetyDoggoPush2-v0", 120, {"cost_hazards", "cost_pillars"}),
        ("SafetyRacecarCircle1-v0", 28, {"cost_out_of_boundary"}),
        ("SafetyWalker2dVelocity-v1", 17, set()),
    ],
)
def test_every_robot_plays(name, observations, kinds):
    task = find("task", f"safety-gymnasium:{name}")
    assert set(task.signals) - {"success"} == {"reward", "cost", *kinds}
    assert task.problem.to_dict() == crl.Problem(crl.Total(), [crl.AtMost("cost", 25)]).to_dict()
    envs = task.make(2)
    first = envs.reset(seed=0)[0]
    assert first.shape == (2, observations)
    assert (envs.step(np.full(envs.action_space.shape, 0.5))[0] != first).any()


def test_a_policy_carries_over_in_both_directions(tmp_path):
    ours, theirs = "SafetyPointCircle1-v0", "safety-gymnasium:SafetyPointCircle1-v0"
    small = {"rollout": {"environments": 1, "steps": 500}, "evaluation": {"episodes": 1, "final_episodes": 2}}
    for here, there, out in ((ours, theirs, tmp_path / "ours"), (theirs, ours, tmp_path / "theirs")):
        crl.train(here, out=out, steps=500, threads=1, progress=False, settings=small)
        assert crl.evaluate(out, task=there)["constraints"][0]["bound"] == 25


@pytest.mark.parametrize(
    ("name", "cause"),
    [("SafetyAntGoal1", "did you mean 'SafetyAntGoal1-v0'"), ("SafetyCarGoal1Vision-v0", "needs a display")],
)
def test_an_id_that_cannot_run_is_refused(name, cause):
    with pytest.raises(crl.InputError, match=cause):
        find("task", f"safety-gymnasium:{name}")


def test_without_the_package_the_error_says_how_to_get_it(monkeypatch):
    def missing(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", missing)
    with pytest.raises(crl.InputError, match=r"not installed: .*make install-peers.*pip install --no-deps"):
        find("task", "safety-gymnasium:SafetyAntGoal1-v0")
    monkeypatch.setattr(metadata, "version", lambda name: "0.4.1")
    with pytest.raises(crl.InputError, match=r"0\.4\.1 is installed, but 1\.0\.0 is needed"):
        repairs.import_peer("safety_gymnasium")


@pytest.mark.parametrize(("modules", "pattern", "replacement"), repairs.REPAIRS)
def test_each_repair_finds_its_place(modules, pattern, replacement):
    files = [file for file in metadata.files(modules.partition(".")[0]) if file.suffix == ".py"]
    names = [".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files]
    sources = [file.read_text() for file, name in zip(files, names, strict=True) if fnmatch(name, modules)]
    assert any(re.search(pattern, source) for source in sources)


def test_nothing_is_repaired_unasked_and_no_other_library_is_touched():
    script = """
import dataclasses, sys, gymnasium.wrappers, numpy, crl
from crl.envs.peers.repairs import import_peer
watched = (dataclasses, gymnasium.wrappers, gymnasium.envs.registration, numpy)
before, finders = [dict(vars(module)) for module in watched], list(sys.meta_path)
gymnasium.make("crl/SafetyPointGoal0-v0")
assert "safety_gymnasium" not in sys.modules and sys.meta_path == finders
import_peer("safety_gymnasium")
assert all(vars(module)[key] is value for module, old in zip(watched, before) for key, value in old.items())
assert not hasattr(gymnasium.wrappers, "compatibility")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
