"""Strong duality, and the gap that a restricted class of policies opens."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crl.core.criteria import Discounted
from crl.core.problem import AtMost, Problem
from tabular import evaluate, models, solve
from tabular.demos.common import claim, conclude
from tabular.duality import Aggregation, ClassGap, Floor, check_duality, class_gap, dual_function
from tabular.duality.checks import DualityCheck, perturbation_function
from tabular.duality.variants import problem_for, rebuilt
from tabular.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FLOORS = np.geomspace(1e-4, 0.1, 13)
GROUPS = (8, 4, 2, 1)


def demo(out: Path, seed: int) -> dict[str, Any]:
    """The dual and perturbation functions, and the gap of restricted policies beside its bound."""
    from crl.studies.style import drawing

    claim(out)
    model, random = models.monitoring(), trade_off(seed)
    problem, solution, check = problem_for(model, None), solve(model), check_duality(model, seed=seed)
    with drawing(out / "strong-duality.png", 8, 3.2) as figure:
        left, right = figure.subplots(1, 2)
        _draw_dual_function(left, model, check)
        _draw_perturbation(right, model, check)
    floored, falling = ([class_gap(each, None, Floor(f)) for f in FLOORS] for each in (random, ledge()))
    merged = [class_gap(random, None, Aggregation(np.arange(8) % count, seed=seed)) for count in GROUPS]
    with drawing(out / "class-gap.png", 10, 3.2) as figure:
        _draw_gaps(figure.subplots(1, 3), floored, falling, merged)
    return conclude(
        out,
        problem,
        np.array([solution.values[name] for name in problem.signals]),
        dual_optimum=check.dual,
        duality_gap=check.gap,
        concavity_defect=check.concavity_defect,
        largest_gap_over_bound=max(each.gap / each.bound for each in floored + falling),
        gap_of_one_group=merged[-1].gap,
    )


def trade_off(seed: int) -> Model:
    """Eight random states in which reward tends to cost. The limit is what the uniform policy spends."""
    model, criterion = models.garnet(8, 3, 3, seed=seed), Discounted(0.8)
    reward = model.signal("reward")
    model = rebuilt(model, signals={"reward": reward, "cost": (reward + model.signal("cost")) / 2})
    limit = evaluate(model, np.full((8, 3), 1 / 3), criterion)["cost"]
    return rebuilt(model, problem=Problem(criterion, [AtMost("cost", limit)]))


def ledge() -> Model:
    """Each step earns 1, until the action "fall" ends the episode."""
    problem = Problem(Discounted(0.99))
    return Model(
        [[[1], [0]]], {"reward": [[1, 1]]}, [1], ending=[[0, 1]], actions=["stay", "fall"], problem=problem
    )


def _draw_dual_function(axes: Axes, model: Model, check: DualityCheck) -> None:
    first = np.linspace(0, 2, 21)
    for second in (0.5, 1, 1.5):
        points = np.column_stack([first, np.full_like(first, second)])
        axes.plot(first, dual_function(model, None, points), label=f"λ of R2 = {second:g}")
    axes.axhline(check.primal, color="black", linestyle=":", linewidth=1, label="P*")
    axes.set(title="the dual function touches P*", xlabel="λ of R1", ylabel="d(λ)")
    axes.legend(frameon=False)


def _draw_perturbation(axes: Axes, model: Model, check: DualityCheck) -> None:
    from crl.studies.style import BLUE, GREY

    levels = np.linspace(0, 0.6, 25)
    shifts = levels[:, None] - problem_for(model, None).bounds
    optima = perturbation_function(model, None, shifts)
    axes.plot(levels, optima, color=BLUE, linewidth=2, label="P(ξ)")
    axes.plot(levels, check.primal - shifts @ list(check.multipliers.values()), "k:", label="P* − λ*·ξ")
    axes.axvspan(
        levels[np.isfinite(optima)].max(), 0.6, color=GREY, alpha=0.4, linewidth=0, label="infeasible"
    )
    axes.set(title="the optimum is concave in the requirement", xlabel="time required in R1 and in R2")
    axes.legend(frameon=False, loc="lower left")


def _draw_gaps(axes: Any, floored: list[ClassGap], falling: list[ClassGap], merged: list[ClassGap]) -> None:
    from crl.studies.style import BLUE, RED

    titles = ("a floor, on a random model", "a floor, on a ledge")
    for panel, gaps, title in zip(axes, (floored, falling), titles, strict=False):
        distances = [each.universality for each in gaps]
        panel.loglog(
            distances, [each.gap for each in gaps], "o-", color=BLUE, markersize=3, label="measured gap"
        )
        panel.loglog(distances, [each.bound for each in gaps], color="black", label="bound")
        panel.set(title=title, xlabel="ν")
    axes[1].loglog(2 * FLOORS, 2 * FLOORS / (1 - 0.99), "--", color=RED, label="ν/(1 − γ): no bound")
    for panel in axes[:2]:
        panel.legend(frameon=False, fontsize=8, loc="lower right")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter("{x:g}")
    bars = axes[2].bar(list(map(str, GROUPS)), [each.gap for each in merged], color=BLUE)
    axes[2].bar_label(bars, [f"ν = {each.universality:.2g}" for each in merged])
    axes[2].set(title="aggregation, on the random model", xlabel="groups")
