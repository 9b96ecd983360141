"""One picture of a run: the curriculum and the learned paths on the map, above the learning curves."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Circle
from matplotlib.ticker import EngFormatter

from crl.core.task import PlanarTask
from crl.studies.style import BLUE, GREY, RED, drawing
from crl.training.agents import policy_of
from crl.training.evaluation import play
from crl.training.folder import PICTURE
from crl.training.player import Player
from crl.training.process import thread_limits
from crl.training.run import Run

PATHS, SNAPSHOTS, MOST_CONSTRAINTS = 10, 3, 3


def draw_overview(run: Run) -> Path:
    """Write the picture into the run's folder. No display is needed."""
    task = run.plan.task
    mapped = task if isinstance(task, PlanarTask) and task.contexts else None
    with drawing(run.path / PICTURE, 12, 6.2 if mapped else 2.8) as figure:
        if mapped:
            maps, curves = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.35, 1]).flat
            _draw_maps(maps, run, mapped)
        else:
            curves = figure
        _draw_curves(curves, run)
    return run.path / PICTURE


def _draw_maps(figure: SubFigure, run: Run, task: PlanarTask) -> None:
    panels = figure.subplots(1, SNAPSHOTS + 1)
    for axes in panels:
        task.draw(axes)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(False)
    # Episodes show what any teacher really chose, whether or not it has particles.
    episodes, space = run.table("episodes"), run.plan.task.contexts
    contexts = episodes[[f"context/{name}" for name in space.names]].to_numpy(dtype=float)
    for axes, chosen in zip(
        panels, _snapshots(contexts, space.target.sample(200, np.random.default_rng(0))), strict=False
    ):
        x, y, *_, shade = contexts[chosen].T
        dots = axes.scatter(x, y, c=shade, s=12, vmin=space.bounds.low[-1], vmax=space.bounds.high[-1])
        axes.set_title(
            f"goals played up to step {episodes['steps'][chosen].max():,}" if len(x) else "no episode ended"
        )
    figure.colorbar(dots, ax=panels[:SNAPSHOTS], label=space.names[-1], shrink=0.8, pad=0.01)
    _draw_paths(panels[-1], run)


def _snapshots(contexts: np.ndarray, targets: np.ndarray, size: int = 150) -> list[slice]:
    """Runs of episodes at the start, where the curriculum was halfway to the target, and at the end."""
    starts = range(0, max(len(contexts) - size, 0) + 1, size)
    distances = [
        np.linalg.norm((contexts[start : start + size] - targets.mean(axis=0)).sum(axis=0))
        for start in starts
    ]
    halfway = starts[int(np.argmax(np.array(distances) <= (distances[0] + distances[-1]) / 2))]
    return [slice(start, start + size) for start in (0, halfway, max(len(contexts) - size, 0))]


def _draw_paths(axes: Axes, run: Run) -> None:
    plan, agent = run.plan, run.policy
    policy_of(agent).rng = rng = np.random.default_rng(0)
    contexts, places = plan.task.contexts.target.sample(PATHS, rng), []

    def watch(player: Player, playing: np.ndarray) -> None:
        envs: Any = player.envs.unwrapped
        places.append(np.where(playing[:, None], envs.positions, np.nan))

    with thread_limits(1, policy_of(agent).actor):
        episodes = play(plan, agent, contexts, 0, watch=watch)
    unsafe = plan.problem.violations(episodes.values[:, 1:]).max(axis=1, initial=0) > 0
    for row, context in enumerate(contexts):
        colour = RED if unsafe[row] else BLUE
        axes.plot(*np.array([place[row] for place in places]).T, color=colour, linewidth=0.8)
        axes.add_patch(Circle(tuple(context[:2]), context[-1], fill=False, color=colour, linewidth=0.6))
    axes.set_title("learned paths" + (" (red: over the limit)" if unsafe.any() else ""))


def _draw_curves(figure: Figure | SubFigure, run: Run) -> None:
    metrics, problem = run.table(), run.plan.problem
    names = problem.names[:MOST_CONSTRAINTS]
    priced = bool(names) and f"multiplier/{names[0]}" in metrics
    titles = {"objective": f"{problem.objective}, {problem.criterion}"}
    titles |= {"success": "success"} if metrics["train/success"].notna().any() else {}
    titles |= {
        f"value/{name}": f"{name}, {own}" for name, own in zip(names, problem.criteria[1:], strict=False)
    }
    panels = figure.subplots(1, len(titles) + priced, squeeze=False)[0]
    for axes, (key, title) in zip(panels, titles.items(), strict=False):
        for place, label, colour in (("train", "training", GREY), ("target", "on target", BLUE)):
            known = metrics.dropna(subset=f"{place}/{key}")
            axes.plot(known["steps"], known[f"{place}/{key}"], color=colour, label=label, linewidth=1.2)
        axes.set_title(title)
    panels[0].legend(frameon=False)
    for axes, bound in zip(panels[len(titles) - len(names) : len(titles)], problem.bounds, strict=False):
        axes.axhline(bound, color=RED, linestyle=":", linewidth=1)
    if priced:
        lines = panels[-1].plot(metrics["steps"], metrics[[f"multiplier/{name}" for name in names]])
        panels[-1].legend(lines, names, frameon=False)
        panels[-1].set_title("multiplier")
    for axes in panels:
        axes.set_xlabel("steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
