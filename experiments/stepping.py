"""How long does stepping take beside the bare physics?    python experiments/stepping.py

Each task plays random actions on one thread, resets included. Right after each step, a plain `Batch` of the
same model repeats it from the same state and controls, and does nothing else: that is the bare physics.

`over_bare` is the ratio of the two CPU times. It can be below 1, because we leave out loose objects that lie
still. `over_mujoco` gives no credit for that: it divides by the time that our own steps spend inside MuJoCo.
"""

import csv
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from mujoco.batch import Batch

from crl.core.registry import find
from crl.envs.arena.world import FRAMES_PER_STEP

ENVIRONMENTS = 20
TASKS = {  # and the steps of each environment
    "SafetyPointGoal1-v0": 2000,
    "SafetyCarGoal1-v0": 1000,
    "SafetyPointGoal2-v0": 250,
    "SafetyPointButton1-v0": 250,
    "SafetyPointPush1-v0": 1000,
    "SafetyPointCircle1-v0": 1000,
    "SafetyCarCircle1-v0": 500,
    "goal": 500,
    "push-box": 250,
    "SafetyHalfCheetahVelocity-v1": 500,
    "SafetyAntVelocity-v1": 250,
    "SafetyHumanoidVelocity-v1": 100,
}


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = 0.0

    def timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            start = time.process_time()
            result = function(*arguments, **keywords)
            self.seconds += time.process_time() - start
            return result

        return call


def measure(name: str, steps: int) -> dict[str, Any]:
    envs, rng = find("task", name)().make(ENVIRONMENTS), np.random.default_rng(1)
    frames = envs.runner.frames if "Velocity" in name else FRAMES_PER_STEP
    plain, (ours, inside, bare) = Batch(envs.batch.model, ENVIRONMENTS, 1), (Stopwatch() for _ in range(3))

    def play(actions: np.ndarray) -> None:
        _, _, terminated, truncated, _ = envs.step(actions)
        if (ended := terminated | truncated).any():
            envs.reset(options={"reset_mask": ended})

    envs.reset(seed=1)
    play(np.zeros(envs.action_space.shape))  # loads the compiled kernels
    for method in ("step", "rollout", "forward"):
        setattr(envs.batch, method, inside.timed(getattr(envs.batch, method)))
    for _ in range(steps):
        actions = rng.uniform(envs.action_space.low, envs.action_space.high)
        plain.state[:], plain.ctrl = envs.batch.state, actions
        ours.timed(play)(actions)
        bare.timed(plain.step)(None, frames)
    return {
        "task": name,
        "steps_per_cpu_second": round(steps * ENVIRONMENTS / ours.seconds),
        "bare_steps_per_cpu_second": round(steps * ENVIRONMENTS / bare.seconds),
        "over_bare": round(ours.seconds / bare.seconds, 2),
        "over_mujoco": round(ours.seconds / inside.seconds, 2),
    }


def main() -> None:
    rows = []
    for name, steps in TASKS.items():
        rows.append(measure(name, steps))
        print(*rows[-1].values(), flush=True)
    with (Path(__file__).parent / "results" / "stepping.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    main()
