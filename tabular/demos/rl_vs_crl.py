"""Constraints can ask for what no reward can."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crl.core.problem import Problem
from tabular import evaluate, models, occupation, solve
from tabular.demos.common import claim, conclude
from tabular.duality.variants import problem_for, rebuilt
from tabular.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REWARDS = 100
HABITS = {(1, 0): "stay in R1", (0, 1): "stay in R2", (0.5, 0): "cycle R0, R1", (0, 0.5): "cycle R0, R2"}


def demo(out: Path, seed: int) -> dict[str, Any]:
    """No fixed reward has only the three-state task's solutions as its maximisers."""
    from crl.studies.style import drawing

    claim(out)
    model = models.monitoring()
    problem, solution = problem_for(model, None), solve(model)
    policies = [np.eye(2)[list(actions)] for actions in itertools.product(range(2), repeat=3)]
    tables = [evaluate(model, policy, problem.criterion) for policy in policies]
    values = np.array([[table[name] for name in problem.signals] for table in tables])
    feasible = (problem.violations(values[:, 1:]) <= 0).all(axis=1)
    optimum = np.array([solution.values[name] for name in problem.signals])
    with drawing(out / "rl-vs-crl.png", 8, 3.8) as figure:
        left, right = figure.subplots(1, 2)
        _draw_shares(left, values, optimum)
        _draw_maximisers(right, np.array(list(solution.multipliers.values())))
    infeasible = list(np.array(policies)[~feasible])
    return conclude(
        out,
        problem,
        optimum,
        deterministic_policies=len(policies),
        of_which_feasible=int(feasible.sum()),
        random_rewards=REWARDS,
        with_an_infeasible_maximiser=_maximised_by(model, problem, infeasible, seed),
    )


def _maximised_by(model: Model, problem: Problem, policies: list[np.ndarray], seed: int) -> int:
    """For how many random rewards one of these policies attains the unconstrained optimum."""
    uses = np.array([occupation(model, policy, problem.criterion) for policy in policies])
    count = 0
    for reward in np.random.default_rng(seed).standard_normal((REWARDS, *model.available.shape)):
        best = solve(rebuilt(model, signals={"reward": reward}), Problem(problem.criterion)).values["reward"]
        count += bool((uses * reward).sum(axis=(1, 2)).max() >= best - 1e-7)
    return count


def _draw_shares(axes: Axes, values: np.ndarray, optimum: np.ndarray) -> None:
    from crl.studies.style import BLUE, GREY, RED

    first, second = optimum[1:]
    axes.fill([0.5, 1, 0, 0], [0, 0, 1, 0.5], color=GREY, alpha=0.4, linewidth=0, label="all policies")
    axes.fill(
        [first, 1 - second, first], [second, second, 1 - first], color=BLUE, alpha=0.5, label="feasible"
    )
    axes.plot(*values[:, 1:].T, "o", color=RED, label="deterministic")
    axes.plot(first, second, "*", color="black", markersize=12, label="optimal")
    for shares, habit in HABITS.items():
        axes.annotate(habit, shares, xytext=(6, 3), textcoords="offset points", fontsize=8)
    axes.set(
        title="a reward is maximised at a corner", xlabel="time in R1", ylabel="time in R2", xlim=(-0.05, 1.3)
    )
    axes.legend(frameon=False)


def _draw_maximisers(axes: Axes, optimal: np.ndarray) -> None:
    """The best corner for r = 1(R0) + λ₁·1(R1) + λ₂·1(R2)."""
    grid = np.stack(np.meshgrid(*[np.linspace(0, 2, 400)] * 2), axis=-1)
    corners = np.array(list(HABITS))
    best = (1 - corners.sum(axis=1) + grid @ corners.T).argmax(axis=-1)
    axes.imshow(best, origin="lower", extent=(0, 2, 0, 2), cmap="Pastel1", vmax=8, interpolation="nearest")
    for index, habit in enumerate(HABITS.values()):
        x, y = grid[best == index].mean(axis=0)
        axes.text(x, y, habit, ha="center", va="center", fontsize=8)
    axes.plot(*optimal, "*", color="black", markersize=12)
    axes.set(title="the best policy for each penalty; all tie at λ*", xlabel="λ of R1", ylabel="λ of R2")
