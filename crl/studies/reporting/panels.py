"""What the figures with a panel for each measure share."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from crl.studies.reporting.contest import Contest, Measure
from crl.studies.style import Look

COLUMNS, WIDTH = 4, 12
BOUND: Look = {"color": "black", "linestyle": ":", "linewidth": 0.8}

Rows = list[Sequence[Measure]]


def in_rows(measures: Sequence[Measure]) -> Rows:
    return [measures[start : start + COLUMNS] for start in range(0, len(measures), COLUMNS)]


def add_panels(figure: Figure, rows: Rows) -> dict[Measure, Axes]:
    grid = figure.add_gridspec(len(rows), max(map(len, rows)))
    places = {measure: grid[i, j] for i, row in enumerate(rows) for j, measure in enumerate(row)}
    panels = {measure: figure.add_subplot(place) for measure, place in places.items()}
    for measure, axes in panels.items():
        axes.set_title(textwrap.fill(measure.title, 32))
        if measure.key in ("success", "train/success", "target/success"):
            axes.update_datalim([(0, 0), (1, 1)])
    return panels


def method_labels(contest: Contest) -> list[str]:
    """Each with its number of runs, which stays on one line."""
    counts = (contest.count(method).replace(" ", "\N{NO-BREAK SPACE}") for method in contest.methods)
    return [
        textwrap.fill(f"{name} ({count})", 30) for name, count in zip(contest.methods, counts, strict=True)
    ]


def shorten_ticks(axis: Axis) -> None:
    """Few enough not to collide, with large numbers as 400k and 1.2M."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if max(map(abs, axis.get_data_interval())) > 3000:
        axis.set_major_formatter(EngFormatter(sep=""))
