"""Steps per CPU second beside OmniSafe's PPOLag on its own stack, on one thread, without start-up.

    python experiments/omnisafe_speed.py

The first call installs that stack, with Python 3.11, into the folder `--stack`.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import cyclopts
import pandas as pd

from crl import train

HERE = Path(__file__).parent
EPOCH = 20_000
# Their own pins, but for pygame, whose pinned release has no build for Python 3.11.
LIBRARIES = (
    "torch==2.13.0 numpy<2 gymnasium==0.28.1 mujoco==2.3.3 pandas==2.0.3 gymnasium-robotics==1.2.2"
    " pygame>=2.1.3 xmltodict pyyaml imageio tensorboard wandb rich typer seaborn gdown moviepy"
)


def install(stack: Path) -> None:
    pip = [stack / "bin" / "pip", "install", "--quiet"]
    subprocess.run(["python3.11", "-m", "venv", stack], check=True)
    subprocess.run([*pip, *LIBRARIES.split()], check=True)
    subprocess.run([*pip, "--no-deps", "safety-gymnasium==1.0.0", "omnisafe==0.5.0"], check=True)


def theirs(stack: Path, task: str, steps: int, skybox: bool) -> dict:
    command = [
        stack / "bin" / "python",
        HERE / "omnisafe_side.py",
        task,
        str(steps),
        "yes" if skybox else "no",
    ]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "WANDB_MODE": "disabled"}
    return json.loads(
        subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment).stdout.splitlines()[-1]
    )


def ours(task: str, steps: int, **settings) -> dict:
    """OmniSafe plays no evaluation episodes, so we play only the two that a verdict needs."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        run = train(
            task,
            out=folder,
            steps=steps,
            threads=1,
            evaluation={"episodes": 0, "final_episodes": 2},
            **settings,
        )
        return {
            "speed": steps / (time.process_time() - start),
            "passes": run.table()["learner/passes"].iloc[-1],
        }


def main(stack: Path = Path("runs/omnisafe-stack"), epochs: int = 1) -> None:
    if not list(stack.glob("lib/*/site-packages/omnisafe")):
        install(stack)
    rows, steps = [], epochs * EPOCH
    for task in ("SafetyPointGoal1-v0", "SafetyCarGoal1-v0"):
        ours(task, 400)  # start-up: imports and compiling
        pairs = {
            "each side's defaults": (ours(task, 10 * steps), theirs(stack, task, steps, skybox=True)),
            "OmniSafe's hyperparameters, no skybox": (
                ours(task, steps, preset="paper", rollout={"environments": 20}),
                theirs(stack, task, steps, skybox=False),
            ),
        }
        for settings, (crl, omnisafe) in pairs.items():
            speeds = {
                "crl": crl["speed"],
                "omnisafe": omnisafe["speed"],
                "ratio": crl["speed"] / omnisafe["speed"],
            }
            passes = {"crl_passes": crl["passes"], "omnisafe_passes": omnisafe["passes"]}
            rows.append({"task": task, "settings": settings} | speeds | passes)
            print(rows[-1], flush=True)
    pd.DataFrame(rows).to_csv(HERE / "results" / "omnisafe-speed.csv", index=False, float_format="%.5g")


if __name__ == "__main__":
    cyclopts.run(main)
