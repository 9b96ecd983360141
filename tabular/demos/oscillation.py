"""Why the last iterate of a dual method fails, and what to do about it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crl.dual.descent import Iterates, dual_descent
from crl.dual.mixing import best_mixture, uniform_mixture
from tabular import duality, evaluate, models, solve
from tabular.demos.common import claim, conclude, discounted_monitoring
from tabular.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ITERATIONS, RATE = 3000, 0.2


def demo(out: Path, seed: int) -> dict[str, Any]:
    """Last iterates of dual methods oscillate, while their averages and optimistic steps converge."""
    from crl.studies.style import drawing

    claim(out)
    model, problem = models.monitoring(), discounted_monitoring(0.4, 0.25)
    solution, descent = solve(model, problem), dual_descent(duality.ExactOracle(model, problem), problem, 200)
    duality.plot(descent, solution, out / "dual-descent.png")
    traces = _primal_dual_methods(model)
    with drawing(out / "last-iterates.png", 9, 4.2) as figure:
        panels = figure.subplots(2, 3, sharex=True, sharey=True)
        for axes, (title, iterates) in zip(panels.flat, traces.items(), strict=True):
            _draw_values(axes, title, iterates)
        panels[0, -1].legend(frameon=False, ncols=2)
        figure.supxlabel("iterations (dotted: required)", fontsize=9)
    recovered = evaluate(model, duality.average_occupation(model, best_mixture(descent)), problem.criterion)
    values = np.array([recovered[name] for name in problem.signals])
    return conclude(
        out,
        problem,
        values,
        policy="the best mixture, as one policy",
        optimum=solution.value,
        least_violation_of_any_iterate=float(descent.violations.max(axis=1).min()),
        violation_of_their_average=float(uniform_mixture(descent).violations.max()),
        error_of_last_optimistic_iterate=float(np.abs(traces["OPG-PD"].values[-1] - values).max()),
    )


def _primal_dual_methods(model: Model) -> dict[str, Iterates]:
    problem, too_much = discounted_monitoring(0.4, 0.25), discounted_monitoring(0.6, 0.6)
    steps: dict[str, Any] = {"iterations": ITERATIONS, "rate": RATE}
    return {
        "policy gradient": duality.primal_dual(model, problem, iterations=ITERATIONS),
        "NPG-PD": duality.npg_pd(model, problem, **steps),
        "RPG-PD": duality.rpg_pd(model, problem, regularisation=0.05, **steps),
        "OPG-PD": duality.opg_pd(model, problem, **steps),
        "ReLOAD": duality.reload(model, problem, **steps),
        "resilient, asked too much": duality.resilient_pd(
            model, too_much, stiffness=0.5, iterations=ITERATIONS
        ),
    }


def _draw_values(axes: Axes, title: str, iterates: Iterates) -> None:
    problem = iterates.problem
    for column, (name, bound) in enumerate(zip(problem.names, problem.bounds, strict=True), 1):
        axes.plot(iterates.values[:, column], linewidth=0.8, label=name)
        axes.axhline(bound, color="black", linestyle=":", linewidth=1)
    axes.set_title(title)
