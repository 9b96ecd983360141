"""What a constrained run is compared with: fixed penalties and constant actions."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from crl.studies.style import BLUE, GREY
from crl.training.api import train
from crl.training.run import Run

Summary = Mapping[str, Any]
COLOURS = (BLUE, GREY, "#5f6670")


def train_with_penalty(run: Run, penalty: float, name: str) -> Run:
    """The run's own task, learner, budget and seed, with every multiplier held at the penalty."""
    settings = run.plan.to_dict() | {"augment": False, "multiplier": {"name": "fixed", "initial": penalty}}
    return train(out=run.path / name, settings=settings)


def constant(action: ArrayLike) -> Callable[[np.ndarray], np.ndarray]:
    """The policy that always takes this action."""
    return lambda observations: np.tile(action, (len(observations), 1))


def shortfall(summary: Summary) -> float:
    """The worst violation as a share of its bound, which may not be 0. Negative where all have slack."""
    return max(
        (1 if row["relation"] == "<=" else -1) * (row["value"] - row["bound"]) / abs(row["bound"])
        for row in summary["constraints"]
    )


def extras(summaries: Mapping[str, Summary]) -> dict[str, float]:
    """Each rival's objective, shortfall and any success rate, as entries of a demo's summary."""
    entries: dict[str, float] = {}
    for name, summary in summaries.items():
        facts = {
            "objective": summary["objective"],
            "shortfall": shortfall(summary),
            "success": summary["success"],
        }
        entries |= {
            f"{name}_{key}".replace(" ", "_"): value for key, value in facts.items() if value is not None
        }
    return entries


def draw_comparison(axes: Axes, summaries: Mapping[str, Summary], objective: str) -> None:
    """A bar for each of up to three methods at each constraint, and the methods' objectives in the legend."""
    width, rows = 0.8 / len(summaries), next(iter(summaries.values()))["constraints"]
    places = np.arange(len(rows))
    for index, (name, summary) in enumerate(summaries.items()):
        values, label = [row["value"] for row in summary["constraints"]], f"{summary['objective']:.4g}"
        left = places - 0.4 + index * width
        axes.bar(
            left, values, width, align="edge", color=COLOURS[index], label=f"{name}: {objective} {label}"
        )
    axes.hlines([row["bound"] for row in rows], places - 0.5, places + 0.5, "black", ":", linewidth=1)
    axes.set_xticks(places, [row["name"].replace("_", "\n") for row in rows])
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    axes.legend(frameon=False, fontsize=8, loc="upper left")
