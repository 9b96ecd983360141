"""How unsafe training was. With several constraints, each figure is the sum over them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crl.core.episodes import Episodes
from crl.core.problem import Problem


def excess(episodes: Episodes, problem: Problem) -> float:
    """Σ_i [mean value_i − limit_i]₊ over the constraints, or 0 without episodes. It clips only means."""
    return (
        float(np.maximum(problem.violations(episodes.mean(problem)[1:]), 0).sum()) if len(episodes) else 0.0
    )


class Regret:
    """regret = Σ_updates (episodes ended) · excess (eq. 2 of Koprulu et al.); block regret = Σ_blocks excess.

    Total cost is the plain sum, over all steps, of the signals that have an upper bound.
    """

    def __init__(self, problem: Problem, block_steps: int, dimensions: int) -> None:
        self.problem, self.block_steps = problem, block_steps
        signals = problem.signals
        bounded = {constraint.signal for constraint in problem.constraints if constraint.sign > 0}
        self.cost_columns = sorted(signals.index(signal) for signal in bounded)
        self.regret = self.closed_blocks = self.total_cost = 0.0
        self.block, self.open_block = 0, Episodes.none(problem, dimensions)
        self.exact: float | None = None  # only where the task gives exact values

    def add(self, episodes: Episodes, ended_at: np.ndarray, signals: np.ndarray) -> None:
        """One update: its episodes, the step count at which each ended, and all its signals (T, n, 1 + m)."""
        self.regret += len(episodes) * excess(episodes, self.problem)
        self.total_cost += float(signals[..., self.cost_columns].sum())
        blocks = (ended_at - 1) // self.block_steps
        for block in np.unique(blocks).tolist():
            if block != self.block:
                self.closed_blocks += excess(self.open_block, self.problem)
                self.block, self.open_block = block, self.open_block[:0]
            self.open_block = Episodes.join([self.open_block, episodes[blocks == block]])

    def add_exact(self, values: np.ndarray) -> None:
        """One update: the policy's exact values, (n, 1 + m), in the n contexts that were begun under it."""
        summed = self.problem.violations(values[:, 1:]).sum(axis=0)
        self.exact = (self.exact or 0.0) + float(np.maximum(summed, 0).sum())

    def report(self) -> dict[str, float]:
        block_regret = self.closed_blocks + excess(self.open_block, self.problem)
        sampled = {"regret": self.regret, "block_regret": block_regret, "total_cost": self.total_cost}
        return sampled if self.exact is None else sampled | {"exact_regret": self.exact}

    def state_dict(self) -> dict[str, Any]:
        return {
            "sums": [self.regret, self.closed_blocks, self.total_cost, self.block, self.exact],
            "open": vars(self.open_block),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.regret, self.closed_blocks, self.total_cost, self.block, self.exact = state["sums"]
        self.open_block = Episodes(**state["open"])
