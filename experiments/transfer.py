"""Train on our stock task, and evaluate in the real Safety-Gymnasium package.

    python experiments/transfer.py SafetyPointGoal1-v0 1 2 3

A dual method ends on its limit, and so exceeds it half of the time; training therefore uses a limit below the 25
that is judged. Given again, it finishes what is left.
"""

import json
from pathlib import Path

import cyclopts
import pandas as pd
from seeds import RESULTS, finished

import crl

TRAINING_LIMIT, EPISODES = "cost <= 20", 100


def figures(summary: dict, prefix: str) -> dict:
    (cost,) = summary["constraints"]
    return {
        f"{prefix}_reward": summary["objective"],
        f"{prefix}_cost": cost["value"],
        f"{prefix}_cost_high": cost["high"],
    }


def result(task: str, seed: int, folder: Path) -> dict:
    run = finished(task, folder, seed=seed, threads=1, problem={"constraints": [TRAINING_LIMIT]})
    real = folder / "real.json"
    if not real.exists():
        real.write_text(json.dumps(crl.evaluate(folder, task=f"safety-gymnasium:{task}", episodes=EPISODES)))
    row = {"seed": seed, "steps": run.summary["steps"]}
    return row | figures(run.summary, "our") | figures(json.loads(real.read_text()), "real")


def main(task: str, *seeds: int, runs: Path = Path("runs")) -> None:
    table = pd.DataFrame(result(task, seed, runs / task / str(seed)) for seed in seeds)
    table.to_csv(RESULTS / f"{task}.csv", index=False, float_format="%.7g")
    print(table.to_string(index=False), table.drop(columns="seed").mean().to_string(), sep="\n\nmean\n")


if __name__ == "__main__":
    cyclopts.run(main)
