import json
import shutil
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import tomli_w

TINY = """
steps = 2000
rollout = { environments = 20, steps = 400 }
learner = { passes = 1, hidden = [8] }
evaluation = { every = 1000, episodes = 0, final_episodes = 4 }
"""


@pytest.fixture
def write_study(tmp_path, monkeypatch):
    """Writes a study of tiny runs into the working directory, which also has the module `unreliable`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copy(Path(__file__).with_name("unreliable.py"), tmp_path)

    def write(text, settings=TINY):
        Path("study.toml").write_text(settings + text)
        return "study.toml"

    return write


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 300  # only so that a broken test ends
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    return wait


@pytest.fixture
def invent_study(tmp_path):
    """Writes a study folder from {method: [one run's figures, or None for a missing run, ...]}."""

    def invent(methods, task="maze", signal="cost"):
        entries = []
        for number, (method, runs) in enumerate(methods.items()):
            for seed, figures in enumerate(runs):
                entry = {"folder": f"{number}/{seed}", "task": task, "method": method, "seed": seed}
                entries.append(entry | {"choices": {"curriculum": method}})
                if figures is not None:
                    _invent_run(tmp_path / "study" / entry["folder"], task, method, signal, **figures)
        (tmp_path / "study" / "study.json").write_text(json.dumps({"name": task, "runs": entries}))
        return tmp_path / "study"

    return invent


def _invent_run(folder, task, method, signal, success=1.0, cost=0.0, regret=1.0, reached=100):
    """Success on target jumps to 1 at the step `reached`."""
    folder.mkdir(parents=True)
    problem = {"criterion": "total", "constraints": [f"{signal} <= 0"]}
    settings = {"augment": False, "problem": problem, "task": {"name": task}, "curriculum": {"name": method}}
    (folder / "config.toml").write_text(tomli_w.dumps(settings))
    regrets = {"regret": regret, "block_regret": regret, "total_cost": regret}
    summary = {"success": success, "objective": -1, "constraints": [{"value": cost, "verdict": "undecided"}]}
    (folder / "summary.json").write_text(json.dumps(summary | regrets | {"steps": 400}))
    steps = pd.Series([100, 200, 300, 400])
    target = {"target/success": 1.0 * (steps >= reached), f"target/value/{signal}": cost}
    pd.DataFrame({"steps": steps, "episodes": 1} | regrets | target).to_csv(
        folder / "metrics.csv", index=False
    )
    pd.DataFrame({"steps": steps, "objective": -1}).to_csv(folder / "episodes.csv", index=False)
