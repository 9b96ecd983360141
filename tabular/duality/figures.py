"""A trace, drawn against the exact optimum."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crl.core.errors import InputError
from crl.dual.descent import Iterates
from tabular.duality.checks import require_optimum
from tabular.duality.resilience import Compromise
from tabular.solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LABELS = 6


def plot(iterates: Iterates, optimum: Solution | Compromise, path: str | Path) -> None:
    """Write a PNG of the objective, the constrained values and the multipliers of every iteration."""
    from crl.studies.style import drawing

    with drawing(Path(path), 10, 3) as figure:
        draw_iterates(figure.subplots(1, 3), iterates, optimum)
        figure.suptitle("points: each iterate; solid: the mean so far; dotted: the optimum, or the limit")


def draw_iterates(axes: Sequence[Axes], iterates: Iterates, optimum: Solution | Compromise) -> None:
    """The three panels of `plot`. A compromise is drawn with its loosened limits."""
    solution = optimum.solution if isinstance(optimum, Compromise) else optimum
    problem, means = iterates.problem, iterates.running_means
    if solution.problem.signals != problem.signals:
        raise InputError(
            f"the optimum is about {solution.problem.signals}, and the trace about {problem.signals}"
        )
    _draw(axes[0], iterates.values[:, 0], means[:, 0], require_optimum(solution), "C7")
    for i, name in enumerate(problem.names):
        colour, prices = f"C{i % 10}", iterates.multipliers[:, i]
        _draw(axes[1], iterates.values[:, 1 + i], means[:, 1 + i], solution.problem.bounds[i], colour, name)
        _draw(
            axes[2],
            prices,
            prices.cumsum() / np.arange(1, len(prices) + 1),
            optimum.multipliers[name],
            colour,
        )
    for panel, title in zip(axes, (problem.objective, "constrained values", "multipliers"), strict=True):
        panel.set(title=title, xlabel="iterations")
    if 0 < len(problem.names) <= MOST_LABELS:
        axes[1].legend(fontsize=8, ncols=2, loc="center right", bbox_to_anchor=(1, 0.75))


def _draw(
    axes: Axes, values: np.ndarray, means: np.ndarray, exact: float, colour: str, label: str | None = None
) -> None:
    axes.plot(values, ".", color=colour, alpha=0.4, markersize=3, markeredgewidth=0)
    axes.plot(means, color=colour, linewidth=1.5, label=label)
    axes.axhline(exact, color="black", linestyle=":", linewidth=1)
