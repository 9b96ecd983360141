"""Learning and regret curves: the median over seeds, in a band that holds them all."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from crl.studies.reporting.contest import BLOCK_REGRET, REGRET, TARGET_REGRET, Contest, Measure
from crl.studies.reporting.panels import (
    BOUND,
    COLUMNS,
    WIDTH,
    Rows,
    add_panels,
    in_rows,
    method_labels,
    shorten_ticks,
)
from crl.studies.style import Look, drawing

LEGEND_COLUMNS = 5


def draw_curves(contest: Contest, looks: Mapping[str, Look], path: Path) -> None:
    rows, legend_rows = _rows(contest), -(-len(contest.methods) // LEGEND_COLUMNS)
    with drawing(path, WIDTH, 2.4 * len(rows) + 0.3 * legend_rows, pdf=True) as figure:
        for measure, axes in add_panels(figure, rows).items():
            _draw_panel(axes, contest, measure, looks)
        lines = [Line2D([], [], linewidth=2, **looks[method]) for method in contest.methods]
        figure.legend(
            lines, method_labels(contest), loc="outside upper center", ncols=LEGEND_COLUMNS, frameon=False
        )


def _rows(contest: Contest) -> Rows:
    outcomes = contest.outcomes()
    names = [measure.title for measure in outcomes if measure.bounds]
    groups = (
        [*(measure.within("target", "on target") for measure in outcomes), TARGET_REGRET],
        [*(measure.within("train", "in training") for measure in outcomes), BLOCK_REGRET],
        [
            REGRET,
            *contest.total_cost(),
            *(Measure(f"multiplier/{name}", f"multiplier of {name}") for name in names),
        ],
    )
    known = {key for method in contest.methods for run in contest.finished(method) for key in run.curves}
    rows: Rows = [row for group in groups if (row := [m for m in group if m.key in known])]
    return rows if all(len(row) <= COLUMNS for row in rows) else in_rows([m for row in rows for m in row])


def _draw_panel(axes: Axes, contest: Contest, measure: Measure, looks: Mapping[str, Look]) -> None:
    opacity = min(0.15, 0.6 / len(contest.methods))  # many bands must not bury the lines
    for method in reversed(contest.methods):  # the first lies on top
        runs = [run for run in contest.finished(method) if measure.key in run.curves]
        if runs:
            seeds, look = (
                pd.concat([run.curves[measure.key] for run in runs], axis=1, sort=True),
                looks[method],
            )
            band = seeds.min(axis=1), seeds.max(axis=1)
            axes.fill_between(seeds.index, *band, color=look["color"], alpha=opacity, linewidth=0)
            axes.plot(seeds.median(axis=1), linewidth=1.4, marker="o" if len(seeds) == 1 else "", **look)
    for bound in measure.bounds:
        axes.axhline(bound, **BOUND)
    axes.set(xlabel="steps", xlim=(0, None))
    shorten_ticks(axes.xaxis)
    shorten_ticks(axes.yaxis)
