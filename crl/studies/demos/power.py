"""State augmentation where the optimum takes turns."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from crl.envs.wireless.power import MAX_POWER
from crl.studies.deployment import Trace, deploy, draw_averages, draw_multipliers
from crl.studies.rivals import constant, draw_comparison, extras, shortfall, train_with_penalty
from crl.studies.style import drawing
from crl.training.agents import load_policy
from crl.training.api import train

STEPS, NETWORKS, CLOSE_UP = 2000, 20, 60
EXACT = {"task.pairs": 2, "task.channel": "unit"}


def demo(out: Path, seed: int) -> dict[str, Any]:
    """Interfering pairs get their rates on little power, beside full power and a fixed penalty."""
    run = train("power", out=out, seed=seed)
    task, pairs = run.plan.task, len(run.plan.problem.constraints)
    trace = deploy(load_policy(out, seed), task, STEPS, NETWORKS, seed)
    # The best-informed single penalty: the mean of the multipliers that the controller settles on.
    penalty = float(trace.multipliers[STEPS // 2 :].mean())
    rivals = {
        "fixed penalty": train_with_penalty(run, penalty, "fixed-penalty").summary,
        "full power": deploy(constant([MAX_POWER] * pairs), task, STEPS, NETWORKS, seed).summary(),
    }
    exact = train("power", out=out / "two-pairs", seed=seed, settings=EXACT)
    turns = deploy(load_policy(exact.path, seed), exact.plan.task, STEPS, seed=seed)
    with drawing(out / "power.png", 11, 5.6) as figure:
        (multipliers, averages, comparison), (exact_multipliers, powers, total) = figure.subplots(2, 3)
        draw_multipliers(multipliers, trace)
        draw_averages(averages, trace)
        draw_comparison(comparison, {"controller": run.summary} | rivals, "power")
        comparison.set_title("mean rates (dotted: required)")
        _draw_exact(exact_multipliers, powers, total, turns)
    compared = extras(rivals | {"two pairs": exact.summary})
    return run.summary | {"shortfall": shortfall(run.summary), "penalty": penalty} | compared


def _draw_exact(multipliers: Axes, powers: Axes, total: Axes, trace: Trace) -> None:
    draw_multipliers(multipliers, trace, 4 * CLOSE_UP)
    multipliers.set_title("two pairs, unit gains: multipliers")
    powers.step(np.arange(STEPS)[-CLOSE_UP:], trace.actions[-CLOSE_UP:, 0], where="post", linewidth=1)
    powers.set(title="their powers", xlabel="steps")
    total.plot(trace.running_averages()[:, 0, 0], color="black", linewidth=1)
    total.axhline(3, color="black", linestyle=":", linewidth=1)
    total.set(title="running total power (dotted: optimum)", xlabel="steps", ylim=(2, 4))
