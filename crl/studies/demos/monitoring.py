"""State augmentation in the plane, and new requirements without new training."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from crl.dual.controller import Controller
from crl.envs.monitoring import REGIONS, SHARES, SIDE, Monitoring
from crl.studies.deployment import Trace, deploy, draw_averages, draw_multipliers
from crl.studies.rivals import shortfall
from crl.studies.style import drawing
from crl.training.agents import load_policy
from crl.training.api import train

REQUIREMENTS = {"trained": SHARES, "reversed": SHARES[::-1], "demanding": (0.1, 0.1, 0.2, 0.35)}
FROZEN = ((5, 0, 0, 0), (0, 5, 5, 0))
STEPS, ROBOTS, CLOSE_UP = 4000, 20, 400


def demo(out: Path, seed: int) -> dict[str, Any]:
    """One policy shares a robot's time among four regions, and then meets two other sets of requirements."""
    run = train("monitoring", out=out, seed=seed)
    controller, traces = load_policy(out, seed), {}
    for name, shares in REQUIREMENTS.items():
        controller.require(dict(zip(REGIONS, shares, strict=True)))
        traces[name] = deploy(controller, run.plan.task, STEPS, ROBOTS, seed)
    _draw(out / "monitoring.png", controller, traces)
    others = {f"{name}_shortfall": shortfall(traces[name].summary(STEPS // 2)) for name in list(traces)[1:]}
    return run.summary | {"shortfall": shortfall(run.summary)} | others


def _draw(path: Path, controller: Controller, traces: dict[str, Trace]) -> None:
    with drawing(path, 11, 5.8) as figure:
        above, below = figure.subfigures(2, 1, squeeze=False)[:, 0]
        *policies, occupation, multipliers = above.subplots(1, 4)
        for axes, frozen in zip(policies, FROZEN, strict=True):
            _draw_policy(axes, controller, frozen)
        _draw_occupation(occupation, traces["trained"])
        draw_multipliers(multipliers, traces["trained"], CLOSE_UP)
        for axes, (name, trace) in zip(below.subplots(1, 3), traces.items(), strict=True):
            draw_averages(axes, trace)
            axes.set(title=f"averages, for {REQUIREMENTS[name]}", ylim=(0, 0.5))


def _draw_policy(axes: Axes, controller: Controller, multipliers: tuple[float, ...]) -> None:
    places = np.stack(np.meshgrid(*[np.linspace(0.5, SIDE - 0.5, 13)] * 2), axis=-1).reshape(-1, 2)
    moves = controller.maximiser(places, np.tile(multipliers, (len(places), 1)), True)
    axes.quiver(*places.T, *moves.T, color="0.3", angles="xy", scale_units="xy", scale=2)
    Monitoring().draw(axes)
    axes.set_title(f"policy at λ = {multipliers}")


def _draw_occupation(axes: Axes, trace: Trace) -> None:
    x, y = trace.observations.reshape(-1, 2).T
    axes.hist2d(x, y, bins=40, range=[(0, SIDE)] * 2, cmap="Greys")
    axes.plot(*trace.observations[: CLOSE_UP // 2, 0].T, color="C4", linewidth=0.6)
    Monitoring().draw(axes)
    axes.set_title("deployed occupation, and a path")
