"""State augmentation with signals in different units."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.optimize import newton

from crl.envs.wireless.slicing import SLICES, WINDOWS, Slicing, action_for, shares_of
from crl.studies.deployment import Trace, deploy, draw_averages, draw_multipliers
from crl.studies.rivals import Summary, constant, extras, shortfall
from crl.studies.style import BLUE, GREY, drawing
from crl.training.agents import load_policy
from crl.training.api import train

SETTLE, STEPS, ACCESS_POINTS = 2000, 4000, 50


def demo(out: Path, seed: int) -> dict[str, Any]:
    """An access point keeps two guarantees and leaves more for best effort than any fixed shares can."""
    run = train("slicing", out=out, seed=seed)
    # Networks differ far more than methods do, so all three are judged on the same ones.
    controller = load_policy(out, seed)
    trace = deploy(controller, run.plan.task, STEPS, ACCESS_POINTS, seed)
    rivals = {
        "best fixed shares": _fixed(best_fixed_shares(seed), seed).summary(SETTLE),
        "equal shares": _fixed(np.full(2, 1 / 3), seed).summary(SETTLE),
    }
    summary = run.summary | trace.summary(SETTLE) | {"left_trained_range": controller.left_range}
    _draw(out / "slicing.png", trace, {"controller": summary, **rivals})
    return summary | {"shortfall": shortfall(summary)} | extras(rivals)


def best_fixed_shares(seed: int) -> np.ndarray:
    """The two guaranteed slices' shares, (2,), that just keep their guarantees, in hindsight.

    A slice's service depends on its own share alone, and grows with it, so these leave the third the most.
    """

    def violations(shares: np.ndarray) -> np.ndarray:
        return Slicing.problem.violations(_fixed(shares, seed).signals[SETTLE:, :, 1:].mean(axis=(0, 1)))

    return newton(violations, np.full(2, 0.36), tol=1e-3)


def _fixed(shares: np.ndarray, seed: int) -> Trace:
    action = action_for(np.append(shares, 1 - shares.sum()))
    return deploy(constant(action), Slicing(), STEPS, ACCESS_POINTS, seed)


def _draw(path: Path, trace: Trace, summaries: dict[str, Summary]) -> None:
    with drawing(path, 11, 5.6) as figure:
        panels = figure.subplots(2, 3)
        for column, (multiplier, average, _) in enumerate(panels):
            draw_multipliers(multiplier, trace, only=slice(column, column + 1))
            draw_averages(average, trace, only=slice(column, column + 1))
        _draw_shares(panels[0, 2], trace)
        _draw_best_effort(panels[1, 2], summaries)


def _draw_shares(axes: Axes, trace: Trace) -> None:
    shown = np.arange(STEPS)[-3 * WINDOWS :]
    axes.stackplot(shown, shares_of(trace.actions[shown, 0]).T, labels=SLICES, alpha=0.8)
    axes.legend(frameon=False, fontsize=7, ncols=3, loc="upper center", columnspacing=0.8, handlelength=1)
    axes.set(title="shares of the band, over three networks", xlabel="steps", ylim=(0, 1.12))


def _draw_best_effort(axes: Axes, summaries: dict[str, Summary]) -> None:
    names = [name.replace(" shares", "\nshares") for name in summaries]
    bars = axes.bar(names, [each["objective"] for each in summaries.values()], color=[BLUE, GREY, GREY])
    facts = (
        (each["objective"], *(row["value"] for row in each["constraints"])) for each in summaries.values()
    )
    axes.bar_label(bars, ["{:.2f}\n({:.2f} Mb/s,\n{:.0f} ms)".format(*each) for each in facts], fontsize=8)
    axes.set(title="best effort (throughput, latency)", ylabel="Mb/s", ylim=(0, 9.5))
