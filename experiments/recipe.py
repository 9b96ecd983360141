"""The default recipe against the paper's, and its ablations.    python experiments/recipe.py [STUDY ...]

Sweeps the named studies of studies/recipe, or all, into --folder, as far as they are not there yet. It writes
every seed, and the medians and ratios, into results/recipe. With maze and goal, it draws where cost was paid.
"""

from collections.abc import Iterator
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from common import RESULTS
from matplotlib.axes import Axes

import crl
from crl.core.registry import find
from crl.studies.statistics import estimate, ratio
from crl.studies.style import drawing, looks_for

STUDIES = Path(__file__).parent / "studies" / "recipe"
TABLES = RESULTS / "recipe"
FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "violations.png"
VIOLATIONS = ("block_regret", "total_cost", "regret")
MEASURES = ("success", "value/cost", "steps_to_success", *VIOLATIONS, "early_share", "dearest_share")
EARLY = 100_000
RUN, DRAWN = ["method", "seed"], ("maze", "goal")


def shares(episodes: pd.DataFrame) -> pd.Series:
    """Of a run's cost: what was paid early, and what in the dearest twentieth of its episodes."""
    costs = episodes["total/cost"]
    parts = {
        "early_share": costs[episodes["steps"] <= EARLY],
        "dearest_share": costs.nlargest(len(costs) // 20),
    }
    return pd.Series({name: part.sum() / costs.sum() for name, part in parts.items()})


def medians(runs: pd.DataFrame) -> Iterator[dict]:
    """A ratio is the recipe's median over the method's."""
    recipe = runs[runs["method"] == "recipe"]
    for method, own in runs.groupby("method", sort=False):
        for key in MEASURES:
            row = {"method": method, "measure": key, **estimate(own[key].to_numpy())._asdict()}
            if key in VIOLATIONS and method != "recipe":
                found = ratio(recipe[key].to_numpy(), own[key].to_numpy())
                row |= dict(zip(("ratio", "ratio_low", "ratio_high"), found, strict=True))
            yield row


def draw_course(axes: Axes, episodes: pd.DataFrame) -> None:
    looks = looks_for(episodes["method"])
    for (method, _), own in episodes.groupby(RUN):
        axes.plot(own["steps"] / 1000, own["total/cost"].cumsum(), lw=0.9, label=method, **looks[method])
    lines, labels = axes.get_legend_handles_labels()
    axes.legend(dict(zip(labels, lines, strict=True)).values(), dict.fromkeys(labels), loc="lower right")
    axes.set(xlabel="thousand steps", ylabel="cost so far", yscale="log", ylim=(100, None))
    axes.yaxis.set_major_formatter("{x:,.0f}")


def draw_places(axes: Axes, task: str, episodes: pd.DataFrame, full_cost: float) -> None:
    """A dot's area is the cost of the episodes whose goals lay in its cell, as a median over seeds."""
    made = find("task", task)()
    made.draw(axes)
    bounds = made.contexts.bounds
    edges = [np.linspace(bounds.low[axis], bounds.high[axis], 16) for axis in (0, 1)]
    costs = [
        np.histogram2d(own["context/goal_x"], own["context/goal_y"], edges, weights=own["total/cost"])[0]
        for _, own in episodes.groupby("seed")
    ]
    x, y = np.meshgrid(*((edge[1:] + edge[:-1]) / 2 for edge in edges), indexing="ij")
    axes.scatter(
        x, y, s=1500 * np.median(costs, axis=0) / full_cost, color="black", alpha=0.6, lw=0, zorder=5
    )


def draw(played: dict[str, pd.DataFrame]) -> None:
    with drawing(FIGURE, 10.5, 3.1 * len(played)) as figure:
        rows = figure.subplots(len(played), 3, width_ratios=(1.5, 1, 1))
        for (course, *maps), (task, episodes) in zip(rows, played.items(), strict=True):
            draw_course(course, episodes)
            course.set_title(f"{task}: every seed")
            full_cost = episodes.groupby(RUN)["total/cost"].sum()["paper"].median()
            for axes, method in zip(maps, ("paper", "recipe"), strict=True):
                draw_places(axes, task, episodes[episodes["method"] == method], full_cost)
                axes.set_title(f"{method}: cost by goal")


def record(name: str, folder: Path) -> pd.DataFrame:
    """Sweep a study and write its table of seeds. Returns its training episodes."""
    crl.sweep(STUDIES / f"{name}.toml", folder)
    episodes = crl.load_study(folder, "episodes")
    runs = crl.load_study(folder).join(episodes.groupby(RUN).apply(shares), RUN)
    kept = runs[["task", *RUN, "status", "steps", *MEASURES]]
    kept.to_csv(TABLES / f"{name}.csv", index=False, float_format="%.7g")
    return episodes


def main(*names: str, folder: Path = Path("runs/recipe")) -> None:
    every = sorted(study.stem for study in STUDIES.glob("*.toml"))
    played = {name: record(name, folder / name) for name in names or every}
    recorded = (path for name in every if (path := TABLES / f"{name}.csv").exists())
    tables = {path.stem: pd.DataFrame(medians(pd.read_csv(path))) for path in recorded}
    table = pd.concat(tables, names=["study", "row"]).droplevel("row")
    table.to_csv(TABLES / "medians.csv", float_format="%.4g")
    if played.keys() >= set(DRAWN):
        draw({task: played[task] for task in DRAWN})


if __name__ == "__main__":
    cyclopts.run(main)
