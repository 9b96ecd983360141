"""What every learner offers: both kinds of action, several constraints, own networks and warm starts."""

import shutil

import numpy as np
import pytest
import torch

import crl
import tabular
from crl.cli.main import main
from crl.core import archive
from crl.training.plan import make_plan
from crl.training.trainer import Trainer

LEARNERS = ["ppo", "ppo-lag", "ppo-pid", "focops", "trpo-lag", "cpo", "pcpo"]
QUICK = {
    "curriculum": "default",
    "steps": 600,
    "rollout": {"environments": 10, "steps": 200},
    "evaluation": {"episodes": 2, "final_episodes": 2},
    "problem": crl.Problem(crl.Horizon(10), [crl.AtMost("cost", -1), crl.AtLeast("reward", 20)]),
}
TASKS = {"box": "maze", "discrete": tabular.models.garnet(4, 3, 2)}


def gated(inputs, outputs):
    """Unlike ours: it has dropout, and frozen weights."""
    frozen = torch.nn.Linear(inputs, 8).requires_grad_(False)
    return torch.nn.Sequential(frozen, torch.nn.GLU(), torch.nn.Dropout(0.5), torch.nn.Linear(4, outputs))


def train(folder, task="maze", **settings):
    return crl.train(task, out=folder, settings=QUICK, progress=False, **settings)


def weights(policy):
    return np.concatenate([array.ravel() for array in policy.state_dict()["actor"].values()])


@pytest.mark.parametrize("network", [{}, {"network": gated}], ids=["ours", "own"])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_it_learns_and_resumes_bit_for_bit(learner, task, network, tmp_path):
    plan = make_plan(QUICK, {"task": TASKS[task], "learner": learner}, network)
    unbroken, resumed = Trainer(plan), Trainer(plan)
    first = weights(unbroken.agent())
    unbroken.update()
    archive.save(tmp_path / "state.npz", unbroken.state_dict())
    resumed.load_state_dict(archive.load(tmp_path / "state.npz"))
    for trainer in (unbroken, resumed):
        trainer.run(lambda _: None)
    assert np.array_equal(weights(unbroken.agent()), weights(resumed.agent()))
    changed = weights(unbroken.agent()) != first
    assert changed.any()
    assert not network or changed.sum() <= 5 * 3  # the last layer, and the deviations


@pytest.mark.parametrize("learner", ["ppo", "cpo"])
def test_the_command_draws_a_run_without_multipliers(learner, tmp_path):
    flags = ["--steps", "200", "--set", "evaluation={episodes=2,final_episodes=2}", "--out", str(tmp_path)]
    assert main(["train", "maze", "--learner", learner, *flags]) == 0
    assert (tmp_path / "overview.png").exists()


def test_ppo_pid_refuses_another_rule():
    with pytest.raises(crl.InputError, match="needs the multiplier rule 'pid'"):
        make_plan({"task": "maze", "learner": "ppo-pid", "multiplier": "adam"})


def test_an_own_network_is_imported_only_when_given_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_layers.py").write_text("from torch.nn import Linear\n")
    run, given = train("run", network="my_layers:Linear"), ["--network", "my_layers:Linear"]
    assert run.policy(np.zeros((3, 6))).shape == (3, 2)
    for command in ("eval", "resume"):
        assert main([command, "run"]) == 2
        assert "--network" in capsys.readouterr().err
        assert main([command, "run", *given]) == 0
    with pytest.raises(crl.InputError, match="do not fit the network"):
        crl.load_policy("run", network=gated)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (lambda inputs, outputs: torch.nn.Linear(inputs, 7), r"shape \(3, 7\), not \(3, 2\)"),
        (lambda inputs, outputs: torch.nn.Linear(1, outputs), r"for inputs \(n, 6\)"),
        (lambda inputs, outputs: None, "must make a torch module"),
        (torch.nn.Linear(6, 2), "must make a torch module"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(network, cause, tmp_path):
    with pytest.raises(crl.InputError, match=cause):
        train(tmp_path / "run", network=network)
    assert not (tmp_path / "run").exists()


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    return train(tmp_path_factory.mktemp("earlier"), seed=5)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_warm_start_goes_on_from_the_saved_policy(learner, earlier, tmp_path):
    timid = {"trust_region": 1e-12} if learner in LEARNERS[4:] else {"actor_rate": 1e-9}
    run = train(tmp_path, learner={"name": learner} | timid, start_from=earlier.path / "policy.npz")
    assert weights(run.policy) == pytest.approx(weights(earlier.policy), abs=1e-4)


def test_a_warm_start_from_a_run_keeps_its_multipliers_and_critics(earlier, tmp_path):
    warm = train(tmp_path / "warm", start_from=earlier.path)
    cold = train(tmp_path / "cold", start_from=earlier.path / "policy.npz")
    last = earlier.table()["multiplier/cost"].iloc[-1]
    assert warm.table()["multiplier/cost"][0] > last > cold.table()["multiplier/cost"][0]
    counts = [
        archive.load(run.path / "checkpoint.npz")["trainer"]["learner"]["critic"] for run in (warm, cold)
    ]
    assert [critic["returns"]["count"] for critic in counts] == [1200, 600]


def test_a_warm_run_resumes_without_the_run_that_it_started_from(earlier, tmp_path, monkeypatch):
    source = shutil.copytree(earlier.path, tmp_path / "source")
    whole = train(tmp_path / "whole", start_from=source)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(Trainer, "update", lambda _: 1 / 0)
        train(tmp_path / "broken", start_from=source)
    shutil.rmtree(source)
    assert np.array_equal(weights(crl.resume(tmp_path / "broken").policy), weights(whole.policy))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"learner": {"hidden": [8]}}, r"learner.hidden \(64, 64\)"),
        ({"task": TASKS["discrete"]}, "observations"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(change, cause, earlier, tmp_path):
    with pytest.raises(crl.InputError, match=cause):
        train(tmp_path / "run", start_from=earlier.path, **change)
