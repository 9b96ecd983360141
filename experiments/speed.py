"""How close whole runs come to their physics, and what a second thread and the teacher cost.

    python experiments/speed.py

Each whole run is the `crl train` command in a process of its own, from start-up to its picture. The physics
alone is `mujoco.batch` with nothing around it, replaying the states and actions of the trained
policy; it is timed before and after, on one thread. Run it on an idle machine.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

import crl
from crl.envs.arena.task import goal

RESULTS = Path(__file__).parent / "results" / "speed.csv"
ENVIRONMENTS, FRAMES, REPLAYED = 20, 10, 2000


def whole_run(task: str, threads: int, folder: Path, flags: list[str]) -> dict:
    command = [
        str(Path(sys.executable).with_name("crl")),
        "train",
        task,
        "--out",
        str(folder),
        "--threads",
        str(threads),
    ]
    start = time.perf_counter()
    process = subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{command} failed")
    steps, parts = (json.loads((folder / name).read_text()) for name in ("summary.json", "timing.json"))
    row = {"task": task, "threads": threads, "steps": steps["steps"], "regret": steps["regret"]}
    row |= {"seconds": seconds}
    row |= {"steps_per_second": steps["steps"] / seconds, "megabytes": usage.ru_maxrss / 1024}
    return row | {f"{part}_share": spent / seconds for part, spent in parts.items()}


def physics_seconds_per_step(policy) -> float:
    """Record the policy's states and actions, then time only their ten frames each."""
    envs, recorded = goal().make(ENVIRONMENTS), []
    observations, _ = envs.reset(seed=0)
    for _ in range(REPLAYED):
        state, actions = envs.batch.state.copy(), policy(observations)
        recorded.append((state, actions))
        observations, _, terminated, truncated, _ = envs.step(actions)
        if (ended := terminated | truncated).any():
            observations, _ = envs.reset(options={"reset_mask": ended})
    batch, start = envs.batch, time.perf_counter()
    for batch.state[:], batch.ctrl[:] in recorded:
        batch.step(nstep=FRAMES)
    return (time.perf_counter() - start) / (REPLAYED * ENVIRONMENTS)


def main(seed: int = 0, goal_steps: int | None = None) -> None:
    flags = ["--seed", str(seed)]
    goal_flags = flags + (["--steps", str(goal_steps)] if goal_steps else [])
    with tempfile.TemporaryDirectory() as scratch:
        runs = Path(scratch)
        rows = [whole_run("maze", 1, runs / "maze", flags), whole_run("goal", 2, runs / "two", goal_flags)]
        policy = crl.load_policy(runs / "two", seed=0)
        before = physics_seconds_per_step(policy)
        rows.append(whole_run("goal", 1, runs / "one", goal_flags))
        physics = np.mean([before, physics_seconds_per_step(policy)]) * rows[2]["steps"]
    rows[2] |= {"physics_seconds": physics, "times_physics": rows[2]["seconds"] / physics}
    rows[1] |= {"speed_up": rows[2]["seconds"] / rows[1]["seconds"]}
    table = pd.DataFrame(rows)
    table.to_csv(RESULTS, index=False, float_format="%.4g")
    print(table.T.to_string(header=False))


if __name__ == "__main__":
    cyclopts.run(main)
