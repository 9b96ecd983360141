"""Deploy a controller on a task with time-average constraints, record what happens, and draw it."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from crl.core.episodes import Episodes
from crl.core.problem import Problem
from crl.core.task import Task
from crl.dual.controller import Controller
from crl.training.player import Player
from crl.training.verdicts import summarise

MOST_LABELS = 6
MOST_POINTS = 2000


@dataclass(frozen=True)
class Trace:
    """T steps of n environments. Row t holds what the agent saw and did at step t, and what came of it."""

    problem: Problem
    observations: np.ndarray  # (T, n, ...)
    actions: np.ndarray  # (T, n, ...)
    signals: np.ndarray  # (T, n, 1 + m), the problem's columns
    multipliers: np.ndarray  # (T, n, m); 0 for an agent that has none

    def running_averages(self) -> np.ndarray:
        """(1/t) Σ_{k<t} x_k for t = 1..T: (T, n, 1 + m)."""
        return self.signals.cumsum(axis=0) / np.arange(1, len(self.signals) + 1)[:, None, None]

    def summary(self, settle: int = 0) -> dict[str, Any]:
        """Verdicts on the averages after `settle` steps. The intervals are over the n ≥ 2 environments."""
        totals, steps = self.signals[settle:].sum(axis=0), len(self.signals) - settle
        lengths, success = np.full(len(totals), steps), np.full(len(totals), np.nan)
        return summarise(Episodes(totals[:, :0], lengths, success, totals, totals / steps), self.problem)


def deploy(
    agent: Controller | Callable[[np.ndarray], np.ndarray],
    task: Task,
    steps: int,
    count: int = 1,
    seed: int = 0,
) -> Trace:
    """Run `count` environments for `steps` steps, restarting any episode that ends.

    A controller starts afresh and hears every step. Any other map from observations to actions is a rival,
    held against the task's own problem. The seed fixes the environments, but not the agent's own draws.
    """
    controller = agent if isinstance(agent, Controller) else None
    problem = controller.problem if controller else task.problem
    assert problem is not None
    if controller:
        controller.reset(count)
    contexts = task.contexts.target.sample(count, np.random.default_rng(seed))
    player, rows = Player(task.make(count), problem, len(task.contexts)), []
    with contextlib.closing(player.envs):
        player.start(np.ones(count, dtype=bool), contexts, seed)
        for _ in range(steps):
            observations, actions = player.observations, agent(player.observations)
            multipliers = controller.multipliers if controller else np.zeros((count, len(problem.names)))
            signals, terminated, truncated = player.step(actions)
            rows.append((observations, actions, signals, multipliers.copy()))
            if controller:
                controller.hear(dict(zip(problem.signals, signals.T, strict=True)))
            if (ended := terminated | truncated).any():
                player.start(ended, contexts[ended])
    return Trace(problem, *(np.stack(column) for column in zip(*rows, strict=True)))


def draw_multipliers(
    axes: Axes, trace: Trace, steps: int | None = None, row: int = 0, only: slice = slice(None)
) -> None:
    """The multipliers of one environment, over its first `steps` steps. `only` picks constraints."""
    _draw_lines(axes, trace.multipliers[:steps, row], trace.problem, only)
    axes.set(title="multipliers", ylim=(0, 1.2 * axes.get_ylim()[1]))  # room for the legend


def draw_averages(
    axes: Axes, trace: Trace, steps: int | None = None, row: int = 0, only: slice = slice(None)
) -> None:
    """One environment's running averages, each against its requirement."""
    averages, bounds = trace.running_averages()[:steps, row, 1:], trace.problem.bounds
    _draw_lines(axes, averages, trace.problem, only)
    for column in range(len(bounds))[only]:
        shared = (bounds[only] == bounds[column]).sum() > 1
        axes.axhline(bounds[column], color="black" if shared else f"C{column}", linestyle=":", linewidth=1)
    # The first few averages swing too widely to set the scale.
    shown = np.append(averages[len(averages) // 20 :, only], bounds[only])
    margin = 0.25 * np.ptp(shown) + 0.05 * np.abs(shown).max() + 1e-9
    axes.set(title="running averages (dotted: required)", ylim=(shown.min() - margin, shown.max() + margin))


def _draw_lines(axes: Axes, values: np.ndarray, problem: Problem, only: slice = slice(None)) -> None:
    """Values (T, m). Constraint i has the colour "Ci" in every figure."""
    times, columns = np.arange(0, len(values), -(-len(values) // MOST_POINTS)), range(values.shape[1])[only]
    for column in columns:
        axes.plot(times, values[times, column], f"C{column % 10}", label=problem.names[column], linewidth=1)
    if len(columns) <= MOST_LABELS:
        axes.legend(frameon=False, ncols=2, fontsize=8)
    axes.set_xlabel("steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
