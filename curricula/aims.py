"""What a particle curriculum asks of a context: performance r of at least ζ, and costs c of at most D̃."""

from collections.abc import Mapping

import numpy as np

from crl.core.episodes import Episodes, averaged
from crl.core.errors import InputError, unknown
from crl.core.problem import Problem
from curricula.buffers import Outcomes
from curricula.common import reported, success_of
from curricula.settings import SCGSettings


def cost_thresholds(problem: Problem, chosen: float | Mapping[str, float] | None) -> np.ndarray:
    """D̃ for each constraint, (m,), signed like the costs. One number is for the upper bounds alone."""
    costs = [name for name, sign in zip(problem.names, problem.signs, strict=True) if sign > 0]
    named = chosen if isinstance(chosen, Mapping) else dict.fromkeys(costs, chosen)
    for name in named:
        if name not in problem.names:
            raise unknown("constraint", name, problem.names)
        if named[name] == 0:
            raise InputError("a cost threshold cannot be 0: estimates are smooth, so no context would pass")
    limits = [
        named.get(name) or bound or sign
        for name, bound, sign in zip(problem.names, problem.bounds, problem.signs, strict=True)
    ]
    return problem.signs * limits


class Aims:
    """A teacher that is deaf to cost has no cost columns. For one that is deaf to success, r is always 1."""

    def __init__(self, problem: Problem, settings: SCGSettings) -> None:
        if settings.signals == "cost" and not problem.constraints:
            raise InputError("a curriculum that hears only cost needs a problem with a constraint")
        self.problem, self.signals, self.needed = problem, settings.signals, settings.performance_threshold
        self.hears_success = settings.signals != "cost"
        self.cost_count = len(problem.constraints) if settings.signals in ("both", "cost") else 0
        self.signs = problem.signs[: self.cost_count]
        self.thresholds = cost_thresholds(problem, settings.cost_threshold)[: self.cost_count]
        # Unlike the paper's zero mean, the prior calls a context that nobody has tried unsafe.
        self.priors = np.array([float(not self.hears_success), *(self.thresholds + np.abs(self.thresholds))])

    def outcomes(self, episodes: Episodes, units: np.ndarray) -> Outcomes:
        totals = np.where(averaged(self.problem), episodes.values, episodes.totals)[:, 1:]
        if self.signals != "success":
            reported(totals, self.problem.signals[1:])
        performance = success_of(episodes) if self.hears_success else np.ones(len(episodes))
        if self.signals == "difference":  # r − c under the paper's one bound of 0
            performance = performance - np.maximum(self.problem.violations(totals), 0).sum(axis=1)
        return Outcomes(episodes.contexts / units, performance, self.signs * totals[:, : self.cost_count])

    def excess(self, outcomes: Outcomes) -> np.ndarray:
        """max_i (c_i − D̃_i) / |D̃_i|, (n,). With one constraint it ranks and weighs as the cost does."""
        relative = (outcomes.costs - self.thresholds) / np.abs(self.thresholds)
        return relative.max(axis=1) if self.cost_count else np.full(len(outcomes), -1.0)

    def shortfalls(self, outcomes: Outcomes) -> np.ndarray:
        """(n,), positive where an episode misses r ≥ ζ or c ≤ D̃."""
        return np.maximum(self.needed - outcomes.performance, self.excess(outcomes))

    def met_by(self, values: np.ndarray) -> np.ndarray:
        """(q,): whether estimates have V_r > ζ, and V_c < D̃ for every constraint."""
        return (values[:, 0] > self.needed) & (values[:, 1:] < self.thresholds).all(axis=1)

    def in_users_terms(self, values: np.ndarray) -> np.ndarray:
        """Estimates as (q, 1 + m), in the signals' own signs, and NaN for those that are not heard."""
        columns = np.full((len(values), len(self.problem.signals)), np.nan)
        columns[:, 0] = values[:, 0] if self.hears_success else np.nan
        columns[:, 1 : 1 + self.cost_count] = self.signs * values[:, 1:]
        return columns
