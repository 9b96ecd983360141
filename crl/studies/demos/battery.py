"""State augmentation where actions have consequences."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from crl.dual.controller import Controller, MultiplierRangeWarning
from crl.envs.wireless.battery import CAPACITY, PERIOD
from crl.studies.deployment import Trace, deploy, draw_averages, draw_multipliers
from crl.studies.rivals import constant, draw_comparison, extras, shortfall
from crl.studies.style import drawing
from crl.training.agents import LearnedMaximiser, load_policy
from crl.training.api import train
from crl.training.run import Run

STEPS, NETWORKS = 3000, 20


class Blind(LearnedMaximiser):
    """A policy of the `power` task, which looks at the fades alone."""

    def __call__(self, observations: np.ndarray, multipliers: np.ndarray, deterministic: bool) -> np.ndarray:
        return super().__call__(observations[:, : len(self.ceilings)], multipliers, deterministic)


def demo(out: Path, seed: int) -> dict[str, Any]:
    """Transmitters get their rates and make their batteries last, beside two ways of ignoring the charge."""
    run = train("battery", out=out, seed=seed)
    task, pairs = run.plan.task, len(run.plan.problem.constraints)
    trace = deploy(load_policy(out, seed), task, STEPS, seed=seed)
    agents: dict[str, Any] = {
        "blind": _train_blind(run, seed),
        "even spending": constant([0.999 * CAPACITY / PERIOD] * pairs),
    }
    # That the blind controller's multipliers run away is the point, and shows in its shortfall.
    with warnings.catch_warnings(action="ignore", category=MultiplierRangeWarning):
        traces = {name: deploy(agent, task, STEPS, NETWORKS, seed) for name, agent in agents.items()}
    rivals = {name: each.summary(STEPS // 2) for name, each in traces.items()}
    with drawing(out / "battery.png", 9, 5.6) as figure:
        (multipliers, averages), (charges, comparison) = figure.subplots(2, 2)
        draw_multipliers(multipliers, trace)
        draw_averages(averages, trace)
        _draw_charges(charges, trace, pairs)
        draw_comparison(comparison, {"controller": run.summary} | rivals, "empty")
        comparison.set_title("mean rates (dotted: required)")
    return run.summary | {"shortfall": shortfall(run.summary)} | extras(rivals)


def _train_blind(run: Run, seed: int) -> Controller:
    """The controller that spends the least power when it has no battery to think of, on the same budget."""
    trained = load_policy(
        train("power", out=run.path / "blind", seed=seed, steps=run.plan.config.steps).path, seed
    )
    space = run.policy.maximiser.observation_space
    maximiser = Blind(trained.maximiser.policy, space, trained.maximiser.ceilings)
    return Controller(maximiser, run.plan.problem, trained.rule, trained.epoch)


def _draw_charges(axes: Axes, trace: Trace, pairs: int) -> None:
    shown = np.arange(STEPS)[-4 * PERIOD :]
    axes.step(shown, trace.observations[shown, 0, pairs : 2 * pairs], where="post", linewidth=1)
    axes.set(title="charges", xlabel="steps", ylim=(0, None))
