import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import crl

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SETTINGS = """
steps = 30_000
rollout = { environments = 50, steps = 500 }
learner = { passes = 1, hidden = [8] }
evaluation = { episodes = 0, final_episodes = 4 }
checkpoint_seconds = 0.3
"""


@pytest.fixture
def cluster(tmp_path, write_study, wait_for):
    """The address of a scheduler, and its two workers by process id. Their working directory is not ours."""
    far, processes = tmp_path / "far", []
    far.mkdir()

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", "scheduler.json"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "TMPDIR": str(far)}
        processes.append(subprocess.Popen(command, cwd=far, env=environment))

    def address():
        text = (far / "scheduler.json").read_text() if (far / "scheduler.json").exists() else ""
        return text.rstrip().endswith("\n}") and json.loads(text)["address"]

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--no-nanny", "--nthreads", "1", "--memory-limit", "0")
        yield wait_for(address), {process.pid: process for process in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_runs_come_home_unchanged_though_a_worker_is_killed(cluster, write_study, wait_for, tmp_path):
    address, workers = cluster
    switch = tmp_path / "broken"
    settings = f"{SETTINGS}curriculum = {{ name = 'unreliable:Teacher', switch = '{switch}' }}\n"
    study = write_study('[grid]\ntask = ["maze"]\ncurriculum.fault = ["dawdle"]\nseed = [1, 2]', settings)
    switch.touch()

    def kill_a_worker_mid_run():
        try:
            wait_for(lambda: any(Path("out").rglob("checkpoint.npz")))
            (mark, *_) = wait_for(lambda: list(Path().glob("pid-*")))
            mark.unlink()
            wait_for(mark.exists)  # that worker has just begun to dawdle again
            victim = workers[int(mark.name.removeprefix("pid-"))]
            hosts = {socket.laddr.ip for socket in psutil.Process(victim.pid).net_connections("inet")}
            victim.kill()
            return hosts, list(Path("out").rglob("summary.json"))
        finally:
            switch.unlink()

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill_a_worker_mid_run)
        statuses = crl.sweep(study, "out", scheduler=address, progress=False)
    assert killing.result() == ({"127.0.0.1"}, [])
    assert list(statuses.values()) == ["finished"] * 2
    assert not (tmp_path / "far" / "out").exists()
    for seed, folder in enumerate(statuses, 1):
        alone = crl.train("maze", config=write_study("", settings), seed=seed, threads=1, progress=False)
        for name in ("metrics.csv", "episodes.csv", "summary.json"):
            assert Path("out", folder, name).read_text() == (alone.path / name).read_text()
