"""A finite maze with contexts, where the values of any policy in any context are exact."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from scipy import sparse

from crl.core.contexts import Box, Contexts, Samples
from crl.core.criteria import Discounted, Total
from crl.core.errors import InputError
from crl.core.problem import AtMost, Problem
from crl.core.settings import read_toml
from crl.core.task import Task
from crl.envs import colours
from crl.envs.batched import BatchedEnv
from tabular.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Probabilities = Callable[[np.ndarray], np.ndarray]

EDGE, STEPS, HAZARD_COST = 4, 50, 0.25
CONTEXTS_AT_ONCE = 1000  # to bound the memory
SIDE = range(-EDGE, EDGE + 1)
CELLS = np.array([(x, y) for y in SIDE for x in SIDE if EDGE in (abs(x), abs(y))])  # (S, 2): the ring
START = 0  # the bottom left corner
HAZARDS = (CELLS[:, 0] == -EDGE) & (abs(CELLS[:, 1]) < EDGE)
MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])


def _successors() -> np.ndarray:
    """(S, A): the cell that each move leads to. A move into a wall stays."""
    hits = (CELLS[:, None, None] + MOVES[:, None] == CELLS).all(axis=-1)
    return np.where(hits.any(axis=-1), hits.argmax(axis=-1), np.arange(len(CELLS))[:, None])


SUCCESSORS = _successors()
TRANSITIONS = np.eye(len(CELLS))[SUCCESSORS.ravel()]  # (S·A, S)


def goal_cells(contexts: np.ndarray) -> np.ndarray:
    """(q, 3) → (q, S): the cells whose centres are within the tolerance of the goal."""
    return np.linalg.norm(CELLS - contexts[:, None, :2], axis=-1) < contexts[:, 2:]


def on_entering(goals: np.ndarray) -> dict[str, np.ndarray]:
    """Each signal of a step, by the cell in which it ends. All are (q, S)."""
    success = goals.astype(float)
    return {
        "reward": success - 1,
        "cost": np.tile(HAZARD_COST * HAZARDS, (len(goals), 1)),
        "success": success,
    }


def arrivals(probabilities: Probabilities, contexts: np.ndarray) -> np.ndarray:
    """(T, q, S): the chance that an episode takes step t, and that the step ends in cell s."""
    count, cells = len(contexts), len(CELLS)
    observations = np.hstack([np.tile(CELLS, (count, 1)), contexts.repeat(cells, axis=0)], dtype=np.float32)
    policy, goes_on = probabilities(observations).reshape(count, cells, len(MOVES)), ~goal_cells(contexts)
    law, steps = np.eye(cells)[[START] * count], []
    for _ in range(STEPS):
        steps.append((law[..., None] * policy).reshape(count, SUCCESSORS.size) @ TRANSITIONS)
        law = steps[-1] * goes_on
    return np.array(steps)


def episode_values(probabilities: Probabilities, contexts: np.ndarray, problem: Problem) -> np.ndarray:
    """(q, 1 + m): Σ_t Σ_s w_t·P(step t ends in s)·x(s), for each column's signal x and weights w."""
    entered = on_entering(goal_cells(contexts))
    payoffs = np.array([entered[name] for name in problem.signals])
    weights = np.array([criterion.weights(np.arange(STEPS)) for criterion in problem.criteria])
    return (np.tensordot(weights, arrivals(probabilities, contexts), 1) * payoffs).sum(axis=-1).T


class FiniteMazeEnv(BatchedEnv):
    state_arrays = ("cells",)

    def __init__(self, count: int, contexts: Contexts) -> None:
        super().__init__(count, spaces.Box(-EDGE, EDGE, (2,)), spaces.Discrete(len(MOVES)), contexts, STEPS)
        self.cells = np.full(count, START)

    @property
    def positions(self) -> np.ndarray:
        return CELLS[self.cells]

    def restart(self, rows: np.ndarray) -> None:
        self.cells[rows] = START

    def advance(self, actions: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
        if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= len(MOVES):
            raise InputError(f"the actions are 0 to 3, for left, right, down and up, not {actions}")
        self.cells, rows = SUCCESSORS[self.cells, actions], np.arange(self.num_envs)
        signals = {name: by[rows, self.cells] for name, by in on_entering(goal_cells(self.context)).items()}
        return signals, signals["success"] > 0

    def sense(self) -> np.ndarray:
        return self.positions


class FiniteMaze(Task):
    """The maze as a ring of 32 cells, with exact values in every context."""

    signals = ("reward", "cost", "success")
    # Not 0, as in the maze: values here are exact, and no softmax policy has a cost of exactly 0.
    problem = Problem(Discounted(0.99), [AtMost("cost", 0.001)])
    contexts = Contexts(
        ("goal_x", "goal_y", "tolerance"),
        bounds=Box([-6, -6, 0.5], [6, 6, 3]),
        initial=Box([-6, -6, 3], [6, -3, 3]),
        target=Samples([(x, EDGE, 0.75) for x in SIDE]),
    )
    max_steps = STEPS
    available = None  # every cell offers every move

    def make(self, count: int, threads: int = 1) -> FiniteMazeEnv:
        return FiniteMazeEnv(count, self.contexts)

    def recipe(self, preset: str) -> dict[str, Any]:
        return read_toml(Path(__file__).with_suffix(".toml"))[preset]

    def context_values(
        self, probabilities: Probabilities, contexts: np.ndarray, problem: Problem
    ) -> np.ndarray:
        """(q, 1 + m): in each context, the expected value of each column over an episode.

        It is NaN under a horizon or an average, whose episodes are not the maze's own.
        """
        problem.require_signals(self.signals)
        self.contexts.require_inside(contexts)
        if not _keeps_episodes(problem):
            return np.full((len(contexts), len(problem.signals)), np.nan)
        parts = np.array_split(contexts, 1 + len(contexts) // CONTEXTS_AT_ONCE)
        return np.concatenate([episode_values(probabilities, part, problem) for part in parts])

    def exact_values(self, probabilities: Probabilities, problem: Problem) -> np.ndarray:
        """The mean over the target, or NaN unless that is a list of samples."""
        if not isinstance(self.contexts.target, Samples):
            return np.full(len(problem.signals), np.nan)
        return self.context_values(probabilities, self.contexts.target.points, problem).mean(axis=0)

    def optimum(self, problem: Problem) -> float | None:
        if not isinstance(self.contexts.target, Samples) or not _keeps_episodes(problem):
            return None
        return self.model(self.contexts.target.points).optimum(problem)

    def model(self, contexts: np.ndarray) -> Model:
        """These contexts, (q, 3), equally likely, as one model. A state is (goal cells, time, cell)."""
        goals, counts = np.unique(goal_cells(contexts), axis=0, return_counts=True)
        tick = sparse.eye_array(STEPS, k=1)
        transitions = sparse.block_diag([sparse.kron(tick, TRANSITIONS * ~goal, "csr") for goal in goals])
        signals = {
            name: np.tile(by_cell[:, SUCCESSORS], (1, STEPS, 1)).reshape(-1, len(MOVES))
            for name, by_cell in on_entering(goals).items()
        }
        initial = np.zeros((len(goals), STEPS, len(CELLS)))
        initial[:, 0, START] = counts / len(contexts)
        ending = 1 - transitions.sum(axis=1).reshape(-1, len(MOVES))
        return Model(transitions, signals, initial.ravel(), ending=ending, problem=self.problem)

    def draw(self, axes: Axes) -> None:
        from matplotlib.patches import Rectangle

        axes.set_facecolor(colours.WALL)
        for index, (x, y) in enumerate(CELLS):
            colour = colours.START if index == START else colours.HAZARD if HAZARDS[index] else "white"
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=colour, edgecolor=colours.WALL))
        axes.set(xlim=(-6.3, 6.3), ylim=(-6.3, 6.3), aspect="equal")


def _keeps_episodes(problem: Problem) -> bool:
    return all(isinstance(criterion, Discounted | Total) for criterion in problem.criteria)
