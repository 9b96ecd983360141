"""Chance constraints, priced by the multipliers and by hand."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from crl.envs.navigation import OBSTACLES, RISK, Navigation
from crl.studies.rivals import draw_comparison, extras, shortfall, train_with_penalty
from crl.studies.style import BLUE, RED, drawing
from crl.training.agents import load_policy
from crl.training.api import train
from crl.training.evaluation import play
from crl.training.player import Player
from crl.training.run import Run

LOW_PENALTY, PATHS = 10.0, 24


def demo(out: Path, seed: int) -> dict[str, Any]:
    """Multipliers learn what each of five obstacles should cost, beside a low and a high fixed penalty."""
    run = train("navigation", out=out, seed=seed)
    # The high penalty is the cautious choice: what the dearest obstacle turned out to need.
    largest = float(run.table().filter(like="multiplier/").iloc[-1].max())
    penalties = {"low penalty": LOW_PENALTY, "high penalty": largest}
    rivals = {name: train_with_penalty(run, size, name.replace(" ", "-")) for name, size in penalties.items()}
    runs = {"primal-dual": run} | {f"penalty {penalties[name]:.0f}": rival for name, rival in rivals.items()}
    with drawing(out / "navigation.png", 11, 6.4) as figure:
        above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.15, 1])[:, 0]
        for axes, (name, each) in zip(above.subplots(1, 3), runs.items(), strict=True):
            _draw_paths(axes, each, seed)
            axes.set_title(f"{name}: {each.summary['success']:.0%} reach the goal")
        multipliers, times, comparison = below.subplots(1, 3)
        _draw_training(multipliers, times, run)
        draw_comparison(comparison, {name: each.summary for name, each in runs.items()}, "return")
        comparison.set_title("final steps in each (dotted: allowed)")
    compared = extras({name: rival.summary for name, rival in rivals.items()})
    return run.summary | {"shortfall": shortfall(run.summary), "high_penalty": largest} | compared


def _draw_paths(axes: Axes, run: Run, seed: int) -> None:
    """A path is red if it touches an obstacle."""
    places = []

    def watch(player: Player, playing: np.ndarray) -> None:
        places.append(np.where(playing[:, None], player.observations[:, :2], np.nan))

    episodes = play(run.plan, load_policy(run.path, seed), np.empty((PATHS, 0)), seed, watch=watch)
    Navigation().draw(axes)
    for path, touches in zip(np.stack(places, axis=1), episodes.totals[:, 1:], strict=True):
        axes.plot(*path.T, color=RED if touches.any() else BLUE, linewidth=0.6)


def _draw_training(multipliers: Axes, times: Axes, run: Run) -> None:
    metrics = run.table().set_index("steps")
    for name in OBSTACLES:
        multipliers.plot(metrics[f"multiplier/{name}"], label=name, linewidth=1)
        times.plot(metrics[f"train/value/{name}"].rolling(10, min_periods=1).mean(), linewidth=1)
    multipliers.legend(frameon=False, fontsize=8, ncols=2, loc="upper center")
    multipliers.set(title="multipliers", ylim=(0, 1.35 * multipliers.get_ylim()[1]))
    times.axhline(RISK, color="black", linestyle=":", linewidth=1)
    times.set_yscale("symlog", linthresh=RISK)
    times.yaxis.set_major_formatter("{x:g}")
    times.set(title="steps in each obstacle, in training", ylim=(0, None))
    for axes in (multipliers, times):
        axes.set_xlabel("training steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
