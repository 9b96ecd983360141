"""Figures of frontiers and of solutions on grids. They need no display."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.figure import Figure

from crl.core.errors import InputError
from crl.envs.colours import HAZARD, WALL
from tabular.frontiers import Frontier
from tabular.model import Model
from tabular.solution import Solution

INK = "#1f3b5c"
MAX_ARROWS = 10_000  # cells; more would be a blur


def frontier_figure(frontier: Frontier) -> Figure:
    """The optimum against the limit, with a dot at each breakpoint."""
    figure, problem = Figure(figsize=(5.5, 3.6), layout="constrained"), frontier.problem
    axes, constraint = figure.subplots(), problem.constraints[problem.names.index(frontier.name)]
    axes.plot(frontier.limits, frontier.values, "o-", color=INK, markersize=3.5)
    if frontier.limits.min() <= constraint.bound <= frontier.limits.max():
        axes.axvline(constraint.bound, color="grey", linestyle=":", label="the given limit")
        axes.legend(frameon=False)
    axes.set_xlabel(f"limit on {constraint.signal}", parse_math=False)
    axes.set_ylabel(f"optimal {problem.objective}, {problem.criterion}", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def map_figure(model: Model, solution: Solution) -> Figure:
    """The policy and its occupation measure, side by side, for a model with a grid."""
    if model.grid is None:
        raise InputError("only a model with a grid has a map")
    if solution.occupation is None:
        raise InputError(f"the problem is {solution.status}, so there is no policy to draw")
    height, width = model.grid.shape
    figure = Figure(figsize=(10, 0.7 + 4.3 * min(height / width, 1.5)), layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw_policy(left, model, model.grid, solution.occupation, solution.problem.signals[1:])
    visits = np.nan_to_num(solution.occupation.sum(axis=1), posinf=np.nan)
    image = right.imshow(
        np.where(model.grid < 0, np.nan, visits[model.grid]), cmap="Blues", norm=PowerNorm(0.5, 0)
    )
    figure.colorbar(image, ax=right, shrink=0.8)
    for axes, title in ((left, "policy"), (right, f"occupation, {solution.problem.criterion}")):
        axes.set(title=title, xticks=[], yticks=[], facecolor=WALL)
    return figure


def _draw_policy(
    axes: Axes, model: Model, grid: np.ndarray, uses: np.ndarray, costs: tuple[str, ...]
) -> None:
    """An arrow for each action in each visited cell, as long as its share of the visits."""
    dynamics, hazards = model.dynamics, np.zeros(len(model.states), bool)
    for name in costs:
        hazards |= _hazards(model, np.abs(model.payoffs[name]))
    axes.imshow(
        np.where(grid < 0, np.nan, hazards[grid]), cmap=ListedColormap(["white", HAZARD]), vmin=0, vmax=1
    )
    if grid.size > MAX_ARROWS:
        return
    places = np.zeros((len(model.states), 2))
    places[grid[grid >= 0]] = np.argwhere(grid >= 0)[:, ::-1]
    uses = np.nan_to_num(uses[model.available], posinf=1)
    shares = uses / np.maximum(dynamics.sum_by_state(uses), 1e-300)[dynamics.owner]
    origins = places[dynamics.owner]
    drift = dynamics.transitions @ places - origins * (1 - dynamics.ending[:, None])
    lengths = np.linalg.norm(drift, axis=1)
    moving, still = (
        (shares > 0.01) & ~model.final[dynamics.owner] & mask for mask in (lengths > 0.2, lengths <= 0.2)
    )
    arrows = 0.7 * drift[moving] * (np.maximum(shares, 0.3) / np.maximum(lengths, 0.2))[moving, None]
    axes.quiver(
        *origins[moving].T,
        *arrows.T,
        color=INK,
        angles="xy",
        scale_units="xy",
        scale=1,
        units="xy",
        width=0.07,
    )
    axes.plot(*origins[still].T, ".", color=INK, markersize=2)


def _hazards(model: Model, cost: np.ndarray) -> np.ndarray:
    """(S,): the cells that carry a cost, whether it is charged for being there or for stepping there."""
    dynamics, moves = model.dynamics, model.dynamics.transitions.tocoo()
    if np.array_equal(dynamics.max_by_state(cost)[dynamics.owner], cost):
        return dynamics.max_by_state(cost) > 0
    cleared = np.bincount(moves.col, cost[moves.row] == 0, len(model.states)) > 0
    return ~cleared & (np.bincount(moves.col, minlength=len(model.states)) > 0)
