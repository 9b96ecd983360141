"""Contexts over the task's map: where each curriculum went, and how the final policies do on the target."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize

from crl.core.task import PlanarTask
from crl.studies.reporting.contest import Measure
from crl.studies.reporting.panels import WIDTH
from crl.studies.reporting.tables import number
from crl.studies.style import BLUE, RED, drawing

SHARES_OF_TRAINING = (0.01, 0.04, 0.1, 0.25, 1.0)  # curricula move early
EPISODES_IN_A_PANEL = 150
BAD_TO_GOOD = LinearSegmentedColormap.from_list("bad to good", [RED, "#f0c24b", BLUE])


def draw_curricula(
    episodes: Mapping[str, pd.DataFrame], steps: Sequence[int], chart: PlanarTask | None, path: Path
) -> None:
    """A row for each labelled run, and a column for each step. A third entry of the context is the colour."""
    everything = pd.concat(episodes.values())
    steps = steps or [round(share * everything["steps"].max()) for share in SHARES_OF_TRAINING]
    names = _context_columns(everything)
    shade = names[-1] if len(names) > 2 else None
    scale = Normalize(everything[shade].min(), everything[shade].max()) if shade else None
    with drawing(path, 1.6 + 1.9 * len(steps), 0.45 + 1.85 * len(episodes), pdf=True) as figure:
        panels = figure.subplots(len(episodes), len(steps), squeeze=False)
        for row, (label, played) in zip(panels, episodes.items(), strict=True):
            for axes, step in zip(row, steps, strict=True):
                chosen = episodes_at(played, step)
                colours = {"c": chosen[shade], "norm": scale} if shade else {"color": BLUE}
                dots = _scatter(axes, chosen, everything, chart, s=7, **colours)
            _label_row(row[0], label)
        for axes, step in zip(panels[0], steps, strict=True):
            axes.set_title(f"step {number(step)}")
        if shade:
            beside_first_row: Any = {
                "shrink": 1 / len(episodes),
                "anchor": (0, 1),
                "aspect": 12,
                "pad": 0.015,
            }
            figure.colorbar(dots, ax=panels, label=_entry(shade), **beside_first_row)


def episodes_at(episodes: pd.DataFrame, step: int) -> pd.DataFrame:
    """The latest that had ended by the step; if none had, the first to end."""
    ended = episodes[episodes["steps"] <= max(step, episodes["steps"].min())]
    return ended.tail(EPISODES_IN_A_PANEL)


def draw_surveys(
    surveys: Mapping[str, pd.DataFrame], measures: Sequence[Measure], chart: PlanarTask | None, path: Path
) -> None:
    """A row for each labelled survey, and a column for each measure."""
    everything = pd.concat(surveys.values())
    with drawing(path, WIDTH, 1.1 + (1.25 if chart else 1.9) * len(surveys), pdf=True) as figure:
        panels = figure.subplots(len(surveys), len(measures), squeeze=False)
        for column, measure in zip(panels.T, measures, strict=True):
            for axes, survey in zip(column, surveys.values(), strict=True):
                shades = survey.reindex(columns=everything.columns)[measure.key]
                dots = _scatter(
                    axes, survey, everything, chart, c=shades, s=30, **_colours(everything, measure)
                )
                if chart:
                    _crop(axes, everything[_context_columns(everything)[1]])
            figure.colorbar(
                dots,
                ax=column,
                location="top",
                label=measure.title,
                shrink=0.7,
                aspect=30,
                pad=0.15 / len(surveys),
            )
        for axes, label in zip(panels[:, 0], surveys, strict=True):
            _label_row(axes, label)


def median_survey(surveys: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Over seeds, context by context."""
    stacked = pd.concat(surveys)
    return stacked.groupby(_context_columns(stacked)).median().reset_index()


def _colours(surveys: pd.DataFrame, measure: Measure) -> dict[str, Any]:
    """One scale for all methods, with blue at its better end."""
    ends = [*surveys[measure.key].dropna(), *measure.bounds, *((0, 1) if measure.key == "success" else ())]
    low, high = min(ends, default=0), max(ends, default=0)
    scale = Normalize(low, high if high > low else low + 1)
    return {"norm": scale, "cmap": BAD_TO_GOOD if measure.sense > 0 else BAD_TO_GOOD.reversed()}


def _scatter(
    axes: Axes, points: pd.DataFrame, everything: pd.DataFrame, chart: PlanarTask | None, **style: Any
) -> Any:
    """On the map, or else on axes that fit everything. A lone entry is set against the objective."""
    x, y, *_ = *_context_columns(everything), "objective"
    if chart:
        chart.draw(axes)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(False)
    else:
        axes.update_datalim(everything[[x, y]].agg(["min", "max"]).to_numpy())
        axes.set(xlabel=_entry(x), ylabel=_entry(y))
    return axes.scatter(points[x], points[y], linewidths=0, zorder=3, **style)


def _crop(axes: Axes, heights: pd.Series) -> None:
    """To the band of the map that holds the target, with a little of its surroundings."""
    margin = 0.07 * np.ptp(axes.get_xlim())
    axes.set_ylim(heights.min() - margin, heights.max() + margin)


def _label_row(axes: Axes, label: str) -> None:
    lines = "\n".join(textwrap.fill(line, 26) for line in label.splitlines())
    axes.annotate(
        lines,
        (0, 0.5),
        (-6, 0),
        xycoords=axes.yaxis.label if axes.get_ylabel() else "axes fraction",
        textcoords="offset points",
        ha="right",
        va="center",
    )


def _context_columns(table: pd.DataFrame) -> list[str]:
    return [key for key in table if key.startswith("context/")]


def _entry(column: str) -> str:
    return column.removeprefix("context/")
