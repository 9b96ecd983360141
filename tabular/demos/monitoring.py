"""State augmentation on its smallest task."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tabular import solve
from tabular.duality.tasks import three_state_monitoring

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from crl.dual.controller import Controller

STEPS, CLOSE_UP = 6000, 400


def demo(out: Path, seed: int) -> dict[str, Any]:
    """One learned policy, steered by its multipliers, spends a third of the time in each of three rooms."""
    from crl.studies.deployment import deploy, draw_averages, draw_multipliers
    from crl.studies.style import drawing
    from crl.training.agents import load_policy
    from crl.training.api import train

    run, task = train("monitoring-3", out=out, seed=seed, augment=True), three_state_monitoring()
    controller = load_policy(out, seed)
    trace = deploy(controller, task, STEPS, seed=seed)
    with drawing(out / "monitoring-3.png", 10, 3) as figure:
        policy, multipliers, averages = figure.subplots(1, 3)
        _draw_policy(policy, controller)
        draw_multipliers(multipliers, trace, CLOSE_UP)
        draw_averages(averages, trace)
    optimal = solve(task).values
    misses = trace.running_averages()[-1, 0] - [optimal[name] for name in trace.problem.signals]
    return run.summary | {"deployed_steps": STEPS, "largest_miss_on_that_path": float(np.abs(misses).max())}


def _draw_policy(axes: Axes, controller: Controller) -> None:
    """Where the learned policy spends its time if the multipliers are frozen."""
    side, ceiling = 40, controller.maximiser.ceilings[0]
    grid = np.stack(np.meshgrid(*[np.linspace(0, ceiling, side)] * 2), axis=-1).reshape(-1, 2)
    envs, time_in = three_state_monitoring().make(len(grid)), np.zeros((len(grid), 3))
    rooms, _ = envs.reset(seed=0)
    for _ in range(40):
        rooms = envs.step(controller.maximiser(rooms, grid, False))[0]
        time_in[np.arange(len(grid)), rooms] += 1 / 40
    white, blue, orange = (1, 1, 1), (0.12, 0.47, 0.71), (1, 0.5, 0.05)
    colours = (time_in @ [white, blue, orange]).clip(0, 1).reshape(side, side, 3)
    axes.imshow(colours, origin="lower", extent=(0, ceiling, 0, ceiling))
    axes.set(title="time in each room (R0: white)", xlabel="λ of R1", ylabel="λ of R2")
