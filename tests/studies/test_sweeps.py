import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import crl
import tabular
from crl.cli.main import main

FAULTY = """
[grid]
task = ["maze"]
seed = [3]
[methods]
raises.curriculum = { name = "unreliable:Teacher", fault = "raise" }
dies.curriculum = { name = "unreliable:Teacher", fault = "die" }
sound.curriculum = "default"
"""
LONG = """
steps = 60_000
rollout = { environments = 50, steps = 500 }
learner = { passes = 1, hidden = [8] }
evaluation = { episodes = 0, final_episodes = 4 }
checkpoint_seconds = 1000
"""


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_failures_stop_no_other_run_and_the_command_again_finishes_them(write_study, capsys):
    command = ["sweep", write_study(FAULTY), "--out", "out", "--workers", "1", "--json"]
    Path("broken").touch()
    assert main(command) == 1
    output = capsys.readouterr()
    assert list(json.loads(output.out)["runs"].values()) == ["failed", "failed", "finished"]
    assert "maze/raises/seed-3 failed: ZeroDivisionError: the teacher slipped" in output.err
    assert "unreliable.py" in Path("out/maze/raises/seed-3.failure.txt").read_text()
    assert "died, with status 7" in crl.load_study("out")["note"][1]

    Path("broken").unlink()
    finished = Path("out/maze/sound/seed-3/policy.npz").stat()
    assert main(command) == 0
    assert "2 of 3 runs done, about" in capsys.readouterr().err
    assert Path("out/maze/sound/seed-3/policy.npz").stat().st_mtime_ns == finished.st_mtime_ns
    assert not list(Path("out").rglob("*.failure.txt"))

    alone = crl.train("maze", config=write_study(""), curriculum="default", seed=3, threads=1, progress=False)
    for method in ("raises", "dies", "sound"):  # this teacher, too, samples the target
        assert (
            Path(f"out/maze/{method}/seed-3/metrics.csv").read_text()
            == (alone.path / "metrics.csv").read_text()
        )
    assert crl.load_study("out", "survey").groupby("method").size().tolist() == [125] * 3


def test_ctrl_c_leaves_a_checkpoint_no_process_and_the_way_on(write_study, wait_for):
    study = write_study('[grid]\ntask = ["maze"]\ncurriculum = ["unreliable:Teacher"]\nseed = [1, 2]', LONG)
    Path("broken").touch()
    command = [Path(sys.executable).with_name("crl"), "sweep", study, "--out", "out", "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as sweep:
        try:
            (mark,) = wait_for(lambda: sweep.poll() or list(Path().glob("pid-*")))
            family = [psutil.Process(sweep.pid), *psutil.Process(sweep.pid).children(recursive=True)]
            sockets = [socket for process in family for socket in process.net_connections("inet")]
            with pytest.raises(crl.InputError, match="another process"):
                crl.sweep(study, "out")
        finally:
            os.killpg(sweep.pid, signal.SIGINT)  # as a terminal does
        assert "give the same command again" in sweep.communicate()[1]
    assert (sweep.returncode, sockets) == (130, [])
    assert not psutil.pid_exists(int(mark.name.removeprefix("pid-")))
    runs = crl.load_study("out")
    assert runs["status"].tolist() == ["unfinished", "missing"]
    assert Path("out", runs["folder"][0], "checkpoint.npz").is_file()
    assert 0 < crl.load_study("out", "metrics")["steps"].max() < 60_000


def test_a_changed_study_mixes_nothing_and_destroys_nothing(write_study, capsys):
    def study(seeds, settings=""):
        problem = 'problem = { criterion = "horizon(5)", constraints = ["risk <= 1"] }\n'
        text = f'{settings}\n{problem}[grid]\ntask = ["model.npz"]\nseed = {seeds}'
        return shutil.move(write_study(text), "studies/study.toml")

    def save_model(risk):
        model = tabular.Model([[[1.0], [1.0]]], {"reward": [[0, 1]], "risk": [[0, risk]]}, [1])
        model.save("studies/model.npz", overwrite=True)

    Path("studies").mkdir()
    save_model(1)
    crl.sweep(study([1, 2]), "out", workers=1)
    before = contents("out")
    with pytest.raises(crl.InputError, match=r"2 of the runs .* regret_block was 50000 and is now 7\b"):
        crl.sweep(study([1, 2, 3], "regret_block = 7"), "out")
    with pytest.raises(crl.InputError, match=r"feedback\.window was unset and is now 7"):
        crl.sweep(study([1], "feedback.window = 7"), "out")
    save_model(2)
    with pytest.raises(crl.InputError, match=r"model\.npz differs"):
        crl.sweep(study([1, 2]), "out")
    assert contents("out") == before

    save_model(1)
    grown = crl.sweep(study([2, 3], "checkpoint_seconds = 3"), "out", dry_run=True)
    assert list(grown.values()) == ["finished", "missing"]
    capsys.readouterr()
    crl.sweep(study([2]), "out")
    assert "no longer in the study" in capsys.readouterr().err
    assert crl.load_study("out")["seed"].tolist() == [2]
    assert {file for file, content in contents("out").items() if before[file] != content} == {
        Path("out/study.json")
    }
    assert contents("out").keys() == before.keys()
