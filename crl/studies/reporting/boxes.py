"""Box plots that hide no seed."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from crl.studies.reporting.contest import Contest, Measure
from crl.studies.reporting.panels import BOUND, WIDTH, add_panels, in_rows, method_labels, shorten_ticks
from crl.studies.reporting.tables import number
from crl.studies.style import GREY, RED, Look, drawing

HALF_BOX = 0.36


def draw_boxes(contest: Contest, looks: Mapping[str, Look], path: Path) -> None:
    rows, labels = in_rows([*contest.main_measures(), *contest.further_measures()]), method_labels(contest)
    lines = max(label.count("\n") + 1 for label in labels)
    with drawing(path, WIDTH, len(rows) * (0.8 + (0.1 + 0.14 * lines) * len(labels)), pdf=True) as figure:
        panels = add_panels(figure, rows)
        for measure, axes in panels.items():
            draw_panel(axes, contest, measure, looks)
        for row in rows:
            panels[row[0]].set_yticks(range(len(labels)), labels)


def draw_panel(axes: Axes, contest: Contest, measure: Measure, looks: Mapping[str, Look]) -> None:
    """Seeds that never got there stand apart, to the right of all the others."""
    samples = {method: contest.values(method, measure.key) for method in contest.methods}
    values = np.concatenate(list(samples.values()))
    largest = values[np.isfinite(values)].max(initial=0)
    never = 1.25 * largest or 1  # where they are drawn
    for place, (method, sample) in enumerate(samples.items()):
        _draw_box(axes, place, np.minimum(sample, never), never, looks[method]["color"])
    for bound in measure.bounds:
        axes.axvline(bound, **BOUND)
    axes.set(yticks=[], ylim=(len(samples) - 0.4, -0.6))
    shorten_ticks(axes.xaxis)
    if np.isinf(values).any():
        ticks = [tick for tick in MaxNLocator(4, integer=True).tick_values(0, never) if tick <= largest]
        axes.set_xticks([*ticks, never], [*map(number, ticks), "never"])
        axes.axvline(0.9 * never, color=GREY, linewidth=0.8)


def _draw_box(axes: Axes, place: int, values: np.ndarray, never: float, colour: str) -> None:
    """Quartiles and the median, whiskers to the extremes, and a dot for each seed."""
    if not len(values):
        across = axes.get_yaxis_transform()
        axes.text(0.5, place, "no result", color=RED, ha="center", va="center", transform=across)
        return
    between, above = (np.quantile(values, np.linspace(0, 1, 5), method=way) for way in ("linear", "higher"))
    least, lower, median, upper, most = np.where(above == never, never, between)  # halfway to never is never
    sides = place - HALF_BOX, place + HALF_BOX
    axes.plot([least, most], [place, place], color=colour, linewidth=0.8)
    axes.fill_between([lower, upper], *sides, color=colour, alpha=0.25, linewidth=0)
    axes.plot([median, median], sides, color="black", linewidth=1.3)
    heights = np.linspace(*sides, len(values) + 2)[1:-1]
    axes.plot(values, heights, "o", color=colour, markersize=3.2, markeredgewidth=0)
