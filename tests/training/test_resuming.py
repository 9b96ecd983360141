import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import crl
from crl.core import archive
from crl.training.trainer import Trainer

CRL = str(Path(sys.executable).with_name("crl"))
SMALL = {
    "steps": 12_000,
    "threads": 1,
    "checkpoint_seconds": 0,
    "rollout.environments": 10,
    "rollout.steps": 500,
    "curriculum.particles": 20,
    "curriculum.episodes": 10,
    "evaluation.every": 4000,
    "evaluation.episodes": 2,
    "evaluation.final_episodes": 4,
}
RESULTS = ("metrics.csv", "episodes.csv", "curriculum.csv", "summary.json")


def assert_same_run(first, second):
    for name in RESULTS:
        assert (first / name).read_text() == (second / name).read_text(), name
    np.testing.assert_equal(archive.load(first / "policy.npz"), archive.load(second / "policy.npz"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return crl.train("maze", out=tmp_path_factory.mktemp("unbroken"), settings=SMALL).path


class Died(BaseException):
    pass


def die_at(monkeypatch, owner, method, call):
    real, calls = getattr(owner, method), iter(range(1, 10**6))

    def dying(*arguments):
        if next(calls) == call:
            raise Died
        return real(*arguments)

    monkeypatch.setattr(owner, method, dying)


# A checkpoint renames five files; these fall before the first, on each file of another, and on the summary.
@pytest.mark.parametrize("rename", [2, 27, 28, 29, 30, 31, 123])
def test_death_between_any_two_files_resumes_to_the_same_run(rename, unbroken, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Died):  # noqa: PT012
        die_at(patch, Path, "replace", rename)
        crl.train("maze", out=tmp_path, settings=SMALL)
    assert_same_run(crl.resume(tmp_path).path, unbroken)


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        (
            "goal",
            {
                "steps": 3000,
                "curriculum.episodes": 2,
                "evaluation.episodes": 0,
                "evaluation.final_episodes": 2,
            },
        ),
        (
            "maze",
            {
                "steps": 2000,
                "preset": "paper",
                "rollout.environments": 1,
                "learner.passes": 2,
                "curriculum.episodes": 2,
            },
        ),
    ],
)
def test_physics_and_the_paper_preset_resume_exactly(task, settings, tmp_path, monkeypatch):
    whole = crl.train(task, out=tmp_path / "whole", settings=SMALL | settings | {"threads": 2})
    with monkeypatch.context() as patch, pytest.raises(Died):  # noqa: PT012
        die_at(patch, Trainer, "update", 3)
        crl.train(task, out=tmp_path / "broken", settings=SMALL | settings)
    assert_same_run(crl.resume(tmp_path / "broken").path, whole.path)


def start(arguments, folder):
    """The command, once it has written a new checkpoint."""
    checkpoint = folder / "checkpoint.npz"
    old = checkpoint.stat().st_mtime_ns if checkpoint.exists() else None
    process = subprocess.Popen(
        [CRL, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    while not checkpoint.exists() or checkpoint.stat().st_mtime_ns == old:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    return process


def test_ctrl_c_then_kill_then_resume_from_the_command_line(unbroken, tmp_path):
    folder = tmp_path / "my run"
    process = start(["train", "--config", unbroken / "config.toml", "--out", folder], folder)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].endswith(f"crl resume '{folder}'\n")
    assert process.returncode == 130

    process = start(["resume", folder], folder)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(crl.InputError, match="another process"):
        crl.resume(folder)
    process.kill()
    process.communicate()
    assert not (folder / "summary.json").exists()

    done = subprocess.run([CRL, "resume", folder, "--json"], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == json.loads((unbroken / "summary.json").read_text())
    assert_same_run(folder, unbroken)


def test_evaluating_during_training_does_not_change_the_policy(unbroken, tmp_path):
    run = crl.train("maze", out=tmp_path, settings=SMALL | {"evaluation.episodes": 0})
    np.testing.assert_equal(archive.load(run.path / "policy.npz"), archive.load(unbroken / "policy.npz"))


def test_another_seed_gives_another_run(unbroken, tmp_path):
    assert crl.train("maze", out=tmp_path, settings=SMALL, seed=1).summary != crl.resume(unbroken).summary
