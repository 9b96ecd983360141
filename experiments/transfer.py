"""Train on our stock task, and evaluate in the real Safety-Gymnasium package.

    python experiments/transfer.py SafetyPointGoal1-v0 11 12 13
    python experiments/transfer.py SafetyCarGoal1-v0 11 12 13 --ceiling 0.3

A dual method ends on its limit, and so exceeds it half of the time; training therefore uses a limit below
the 25 that is judged. Given again, it finishes what is left.
"""

import json
from pathlib import Path

import cyclopts
import pandas as pd
from seeds import RESULTS, finished

import crl

TRAINING_LIMIT, EPISODES = "cost <= 20", 100


def result(task: str, seed: int, ceiling: float | None, folder: Path) -> dict:
    run = finished(
        task,
        folder,
        seed=seed,
        multiplier={"ceiling": ceiling},
        threads=1,
        evaluation={"episodes": 0, "final_episodes": 20},
        problem={"constraints": [TRAINING_LIMIT]},
    )
    real = folder / "real.json"
    if not real.exists():
        real.write_text(json.dumps(crl.evaluate(folder, task=f"safety-gymnasium:{task}", episodes=EPISODES)))
    summary = json.loads(real.read_text())
    (cost,) = summary["constraints"]
    row = {"seed": seed, "steps": run.summary["steps"], "reward": summary["objective"]}
    return row | {"cost": cost["value"], "cost_low": cost["low"], "cost_high": cost["high"]}


def main(task: str, *seeds: int, ceiling: float | None = None, runs: Path = Path("runs")) -> None:
    table = pd.DataFrame(result(task, seed, ceiling, runs / task / str(seed)) for seed in seeds)
    table.to_csv(RESULTS / f"{task}.csv", index=False, float_format="%.7g")
    print(table.to_string(index=False), table.drop(columns="seed").mean().to_string(), sep="\n\nmean\n")


if __name__ == "__main__":
    cyclopts.run(main)
