"""Train one task on several seeds, and keep each run's result as a row of a table.

    python experiments/seeds.py maze 1 2 3 --threads 1

Given again, it finishes what is left.
"""

from pathlib import Path

import cyclopts
import pandas as pd

import crl

RESULTS = Path(__file__).parent / "results"


def result(run: crl.Run) -> dict:
    summary, metrics = run.summary, run.table()
    (constraint,) = summary["constraints"]
    solved = metrics.query("`target/success` >= 0.95 and `target/value/cost` <= 0")["steps"]
    row = {"seed": run.plan.config.seed, "cost": constraint["value"], "verdict": constraint["verdict"]}
    row |= {
        key: summary[key] for key in ("success", "objective", "steps", "regret", "block_regret", "total_cost")
    }
    return row | {"first_solved": solved.min()}


def finished(task: str, folder: Path, **settings) -> crl.Run:
    if (folder / "config.toml").exists():
        return crl.resume(folder)
    return crl.train(task, out=folder, **settings)


def main(
    task: str, *seeds: int, preset: str = "default", threads: int = 1, runs: Path = Path("runs")
) -> None:
    name = task if preset == "default" else f"{task}-{preset}"
    table = pd.DataFrame(
        result(finished(task, runs / name / str(seed), seed=seed, preset=preset, threads=threads))
        for seed in seeds
    )
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.6g")
    print(
        table.to_string(index=False),
        table.drop(columns=["seed", "verdict"]).median().to_string(),
        sep="\n\nmedian\n",
    )


if __name__ == "__main__":
    cyclopts.run(main)
