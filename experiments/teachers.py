"""What do the teachers cost?    python experiments/teachers.py updates | goal [STEPS NAME ...] | misalignment

`updates` times each teacher against a scripted student, at 3 and 20 context dimensions, and the particle
teachers at 200 and 2,000 particles. An update is all the work for as many episodes as the teacher gathers
before it changes: sampling, hearing, and the change itself. `goal` trains on the MuJoCo Car with its recipe,
and reports the teacher's share of the training loop. `misalignment` runs that demo on five seeds.

Times are CPU times on one thread. Rows replace those of the same case in experiments/results/.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import crl
from crl.core.registry import find, registered
from crl.training import course
from curricula import SCG
from tabular.demos import misalignment

RESULTS = Path(__file__).parent / "results"
EPISODE_STEPS = 200  # of the trajectories that PLR hears
TIMED_UPDATES = 7
SEEDS = range(1, 6)
Row = dict[str, Any]


def corner_to_corner(dimensions: int) -> crl.Contexts:
    boxes = (crl.Box([low] * dimensions, [high] * dimensions) for low, high in ((0, 1), (0, 0.2), (0.8, 1)))
    return crl.Contexts(tuple(f"x{axis}" for axis in range(dimensions)), *boxes)


def teach(teacher: crl.Curriculum, episodes: int, rng: np.random.Generator) -> None:
    """One episode at a time, the dearest way. Success fades and cost grows towards the target."""
    for _ in range(episodes):
        (context,) = teacher.sample(1)
        success, cost = rng.random() > context.mean() ** 2, 2.0 * (rng.random() < context[0] / 2)
        steps = crl.Trajectory(np.full(EPISODE_STEPS, float(success)), np.zeros(EPISODE_STEPS), 0.99)
        teacher.tell(context, steps, success=success, reward=success, cost=cost)


def episodes_per_update(teacher: crl.Curriculum) -> int:
    settings = dict(teacher.settings)
    return settings.get("episodes") or settings.get("labels", 40) * settings.get("plays", 1)


def time_updates(name: str, dimensions: int, **settings: Any) -> Row:
    """The first update, which imports libraries, is left out. Seven more take particles into phase 3."""
    teacher = find("curriculum", name)(corner_to_corner(dimensions), seed=0, **settings)
    episodes, rng, clock = episodes_per_update(teacher), np.random.default_rng(0), []
    for _ in range(1 + TIMED_UPDATES):
        teach(teacher, episodes, rng)
        clock.append(1000 * time.process_time())
    return {
        "teacher": name,
        "dimensions": dimensions,
        "particles": settings.get("particles", ""),
        "estimator": settings.get("estimator", ""),
        "episodes_per_update": episodes,
        "mean_ms": np.diff(clock).mean(),
        "slowest_ms": np.diff(clock).max(),
        "ms_per_episode": np.diff(clock).mean() / episodes,
    }


def updates() -> Iterator[Row]:
    for name in registered("curriculum"):
        cases: list[Row] = [{}]
        if issubclass(find("curriculum", name), SCG):
            sizes = (200,) if name.startswith("scg-no") else (200, 2000)  # an ablation only skips phases
            cases = [{"particles": n, "episodes": n // 5, "estimator": "kernel"} for n in sizes]
        if name == "scg":
            cases.append(cases[0] | {"estimator": "gp"})
        yield from (time_updates(name, dimensions, **case) for case in cases for dimensions in (3, 20))


def goal(steps: str = "800000", *names: str) -> Iterator[Row]:
    brief = {"steps": int(steps), "seed": 1, "threads": 1, "evaluation": {"episodes": 0, "final_episodes": 2}}
    cpu_clock = SimpleNamespace(perf_counter=time.process_time)
    for name in names or registered("curriculum"):
        with tempfile.TemporaryDirectory() as folder, mock.patch.object(course, "time", cpu_clock):
            run = crl.train("goal", curriculum=name, out=folder, settings=brief, progress=False)
            seconds, episodes = run.seconds, len(run.table("episodes"))
        training = sum(seconds.values()) - seconds["evaluation"]
        yield {
            "teacher": name,
            "steps": int(steps),
            "episodes": episodes,
            "teacher_seconds": seconds["curriculum"],
            "training_seconds": training,
            "share": seconds["curriculum"] / training,
        }


def demos() -> Iterator[Row]:
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            summary = misalignment.demo(Path(folder), seed, threads=1, progress=False)
        for name in misalignment.TEACHERS:
            own = {key.partition("_")[2]: summary[key] for key in summary if key.startswith(f"{name}_")}
            yield {"teacher": name, "seed": seed, **own}


def keep(row: Row, path: Path) -> None:
    print(*row.values(), flush=True)
    earlier = pd.read_csv(path, dtype=str, keep_default_na=False) if path.exists() else None
    cells = {key: f"{value:.4g}" if isinstance(value, float) else str(value) for key, value in row.items()}
    table = pd.concat([earlier, pd.DataFrame([cells])])
    case = [key for key in ("teacher", "dimensions", "particles", "estimator", "seed") if key in row]
    table.drop_duplicates(case, keep="last").to_csv(path, index=False)


def main(part: str = "updates", *names: str) -> None:
    measure, file = {
        "updates": (updates, "teachers.csv"),
        "goal": (goal, "teachers-goal.csv"),
        "misalignment": (demos, "misalignment.csv"),
    }[part]
    with threadpool_limits(1):
        for row in measure(*names):
            keep(row, RESULTS / file)


if __name__ == "__main__":
    main(*sys.argv[1:])
