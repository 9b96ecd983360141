"""A teacher that hears only success works against a learner that must avoid cost."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import crl
from crl.training.folder import SUMMARY, RunFolder
from tabular.contextual import FiniteMaze
from tabular.demos.common import claim

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

TEACHERS = {"scg": "SCG", "currot": "CURROT", "default": "no curriculum"}
WITH_PARTICLES = ("scg", "currot")
SNAPSHOTS = (0.02, 0.1, 0.2, 0.3, 1.0)  # shares of the run
TEACHERS_VIEW = crl.Problem(crl.Total(), FiniteMaze.problem.constraints, maximize="success")


@dataclass
class Trace:
    """After each update: the teacher's particles, what it believes of them, and what is true."""

    steps: list[int] = field(default_factory=list)
    target_success: list[float] = field(default_factory=list)
    particles: list[np.ndarray] = field(default_factory=list)  # each (N, 3)
    estimates: list[np.ndarray] = field(default_factory=list)  # each (N, 2): success and plain cost
    truths: list[np.ndarray] = field(default_factory=list)

    def __call__(self, course: Any) -> bool:
        """For `until`: it only watches."""
        maze, policy = course.task, course.agent().probabilities
        self.steps.append(course.steps)
        self.target_success.append(float(maze.exact_values(policy, TEACHERS_VIEW)[0]))
        if (particles := course.curriculum.support()) is not None:
            self.particles.append(particles)
            self.estimates.append(course.curriculum.estimates(particles))
            self.truths.append(maze.context_values(policy, particles, TEACHERS_VIEW))
        return False


def demo(out: Path, seed: int, **settings: Any) -> dict[str, Any]:
    """CURROT and SCG on the finite maze, with exact regret and the truth behind their estimates."""
    from crl.studies.style import drawing

    claim(out)
    traces = {name: Trace() for name in TEACHERS}
    runs = {
        name: crl.train("finite-maze", curriculum=name, seed=seed, out=out / name, until=trace, **settings)
        for name, trace in traces.items()
    }
    with drawing(out / "misalignment.png", 11, 7.2) as figure:
        maps, curves = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.7, 1])[:, 0]
        _draw_maps(maps, traces)
        _draw_curves(curves, runs, traces)
    summary = runs["scg"].summary | {"teacher": "scg"}
    for name, run in runs.items():
        summary |= {f"{name}_{key}": value for key, value in _figures(run, traces[name]).items()}
    RunFolder(out).write_json(SUMMARY, summary)
    return summary


def _figures(run: crl.Run, trace: Trace) -> dict[str, float]:
    """A teacher's errors are mean absolute ones, over its particles and the updates."""
    summary = run.summary
    figures = {key: summary[key] for key in ("exact_regret", "regret", "gap")}
    figures |= {"exact_success": trace.target_success[-1], "cost": summary["constraints"][0]["value"]}
    if trace.particles:
        errors = np.abs(np.array(trace.estimates) - trace.truths).mean(axis=(0, 1))
        named = zip(("success_error", "cost_error"), errors.tolist(), strict=True)
        figures |= {key: error for key, error in named if np.isfinite(error)}
    return figures


def _draw_maps(figure: SubFigure, traces: dict[str, Trace]) -> None:
    panels = figure.subplots(len(WITH_PARTICLES), len(SNAPSHOTS))
    for row, name in zip(panels, WITH_PARTICLES, strict=True):
        trace = traces[name]
        row[0].set_ylabel(TEACHERS[name])
        for axes, share in zip(row, SNAPSHOTS, strict=True):
            index = int(np.searchsorted(trace.steps, share * trace.steps[-1]))
            FiniteMaze().draw(axes)
            x, y, _ = trace.particles[index].T
            dots = axes.scatter(x, y, c=trace.truths[index][:, 1], s=10, vmin=0, vmax=1, cmap="plasma")
            axes.set(xticks=[], yticks=[], title=f"step {trace.steps[index]:,}")
            axes.spines[:].set_visible(False)
    figure.colorbar(dots, ax=panels, label="exact cost of an episode", shrink=0.7, pad=0.01, extend="max")


def _draw_curves(figure: SubFigure, runs: dict[str, crl.Run], traces: dict[str, Trace]) -> None:
    from matplotlib.ticker import EngFormatter

    from crl.studies.style import BLUE, GREY, RED

    regret, target, success, cost = panels = figure.subplots(1, 4)
    for (name, label), colour in zip(TEACHERS.items(), (BLUE, RED, GREY), strict=True):
        metrics, trace = runs[name].table(), traces[name]
        regret.plot(metrics["steps"], metrics["exact_regret"], color=colour)
        target.plot(trace.steps, trace.target_success, color=colour, label=label)
        if trace.particles:
            _draw_belief(success, trace, 0, colour)
            _draw_belief(cost, trace, 1, colour)
    titles = (
        "exact regret",
        "exact success on the target",
        "success at the particles",
        "cost at the particles",
    )
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel="steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    target.legend(frameon=False, loc="lower right")
    success.legend(success.lines[:2], ["exact", "the teacher's estimate"], frameon=False, loc="lower right")


def _draw_belief(axes: Axes, trace: Trace, column: int, colour: str) -> None:
    for values, line in ((trace.truths, "-"), (trace.estimates, ":")):
        axes.plot(trace.steps, np.array(values)[..., column].mean(axis=1), line, color=colour, linewidth=1.2)
