"""Safe Curriculum Generation (Koprulu, Simão, Jansen and Topcu, ICLR 2025)."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from crl.core.contexts import Box, Contexts
from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from crl.core.errors import InputError, unknown
from crl.core.problem import Problem
from crl.core.settings import Settings
from curricula.buffers import Outcomes, admit_by_median, admit_towards_target, median
from curricula.estimators import GaussianProcesses, KernelRegression
from curricula.source import annealed, mixture_weights, scatter, spreads
from curricula.transport import constrained_step, transport

JITTER = 0.001  # of each side of the context box
DEFAULT_STEP = 0.1  # of its diagonal


class Phase(IntEnum):
    SAFETY = 1
    PERFORMANCE = 2
    TARGET = 3


class ParticleSettings(Settings):
    particles: int = Field(100, ge=1, le=5000)
    """N: the number of particles, and the size of each buffer."""
    episodes: PositiveInt = 40
    """M: episodes between updates. At most N."""
    performance_threshold: float = Field(0.6, gt=0, lt=1)
    """ζ: the success probability that a context needs."""
    cost_threshold: float | dict[str, float] | None = None
    """D̃: the undiscounted episode cost that a context may have, for all constraints or by name.
    Unset, it is the constraint's bound, or 1 where that is 0."""
    step_bound: PositiveFloat | None = None
    """ε: the limit on half the squared Wasserstein distance of one step.
    Unset, distances are in sides of the context box, and a step may cover a tenth of its diagonal."""
    priority: float = Field(1.0, ge=0, le=1)
    """α: the mixture's share for a phase's own aim, reached in phase 1 and left in phase 2."""
    annealing: PositiveInt = 10
    """J: the updates over which that share changes."""
    least_spread: NonNegativeFloat = 0.0
    """A deviation that the mixture always has, as a share of each side of the context box."""
    estimator: Literal["kernel", "gp"] = "kernel"
    """Kernel regression, or the paper's Gaussian processes."""
    bandwidth: PositiveFloat = 0.05
    """The kernel's width, as a share of each side of the context box."""


def cost_thresholds(problem: Problem, chosen: float | Mapping[str, float] | None) -> np.ndarray:
    """D̃ for each constraint, (m,), signed like the costs."""
    named = chosen if isinstance(chosen, Mapping) else dict.fromkeys(problem.names, chosen)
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


class SCG(Curriculum):
    """Find safe contexts, then successful ones, then approach the target through those that are both."""

    Settings = ParticleSettings

    def __init__(
        self, contexts: Contexts, problem: Problem, settings: ParticleSettings, rng: np.random.Generator
    ) -> None:
        if not contexts:
            raise InputError("a particle curriculum needs a task with contexts; use the curriculum 'default'")
        if settings.episodes > settings.particles:
            raise InputError(
                f"curriculum.episodes, {settings.episodes}, exceeds the {settings.particles} particles"
            )
        self.contexts, self.settings, self.rng, self.signs = contexts, settings, rng, problem.signs
        # Everything inside the teacher, its particles and buffers included, is measured in these units.
        sides = np.where(contexts.bounds.sides > 0, contexts.bounds.sides, 1)
        self.units = np.ones(len(sides)) if settings.step_bound else sides
        self.bounds = Box(contexts.bounds.low / self.units, contexts.bounds.high / self.units)
        self.step_bound = settings.step_bound or len(sides) * DEFAULT_STEP**2 / 2
        self.thresholds = cost_thresholds(problem, settings.cost_threshold)
        # Unlike the paper's zero mean, the prior calls a context that nobody has tried unsafe.
        priors = np.array([0.0, *(self.thresholds + np.abs(self.thresholds))])
        bandwidths = settings.bandwidth * sides / self.units
        self.estimator = (
            GaussianProcesses(priors) if settings.estimator == "gp" else KernelRegression(priors, bandwidths)
        )
        self.particles = contexts.initial.sample(settings.particles, rng) / self.units
        empty = Outcomes(self.particles[:0], np.empty(0), np.empty((0, len(self.signs))))
        self.successes = self.failures = self.pending = empty
        self.phase, self.phase_updates = Phase.SAFETY if problem.constraints else Phase.PERFORMANCE, 0
        self.worst_excess, self.worst_performance = -1.0, 1.0

    def sample(self, count: int) -> np.ndarray:
        bounds, chosen = (
            self.contexts.bounds,
            self.particles[self.rng.integers(len(self.particles), size=count)],
        )
        return bounds.clip(
            chosen * self.units + JITTER * bounds.sides * self.rng.uniform(-1, 1, chosen.shape)
        )

    def hear(self, episodes: Episodes) -> None:
        if np.isnan(episodes.success).any():
            raise InputError(
                "a particle curriculum needs info['success'] by the end of every episode, if only as False"
            )
        heard = Outcomes(
            episodes.contexts / self.units, episodes.success, self.signs * episodes.totals[:, 1:]
        )
        self.pending, size = Outcomes.join([self.pending, heard]), self.settings.episodes
        while len(self.pending) >= size:
            batch, self.pending = self.pending[:size], self.pending[size:]
            self._update(batch)

    def estimates(self, contexts: np.ndarray) -> np.ndarray:
        """(q, 1 + m): V_r, the chance of success, then V_c for each constraint."""
        return self._values(contexts / self.units) * [1, *self.signs]

    def _feasible(self, contexts: np.ndarray) -> np.ndarray:
        """(q,): V_r > ζ, and V_c < D̃ for every constraint."""
        values = self._values(contexts)
        return (values[:, 0] > self.settings.performance_threshold) & (values[:, 1:] < self.thresholds).all(
            axis=1
        )

    def _values(self, contexts: np.ndarray) -> np.ndarray:
        if not len(self.successes):
            return np.tile(self.estimator.priors, (len(contexts), 1))
        return self.estimator.predict(contexts)

    def _update(self, batch: Outcomes) -> None:
        self._advance_phase()
        self._file(batch)
        known = Outcomes.join([self.successes, self.failures])
        self.estimator.fit(known.contexts, np.column_stack([known.performance, known.costs]))
        stuck, points = ~self._feasible(self.particles), self.particles
        if stuck.any():
            points = np.where(stuck[:, None], transport(points, self._source()), points)
        self.particles = constrained_step(points, self._targets(), self._feasible, self.step_bound)
        self.phase_updates += 1

    def _advance_phase(self) -> None:
        """The test reads B₊ before the new batch, so phases change one at a time, and never go back."""
        if not len(self.successes) or self.phase is Phase.TARGET:
            return
        needed = 0.0 if self.phase is Phase.SAFETY else self.settings.performance_threshold
        if median(self._merits(self.successes)[0]) > needed:
            self.phase, self.phase_updates = Phase(self.phase + 1), 0

    def _file(self, batch: Outcomes) -> None:
        """Put each new episode into B₊, or else into B₋, a queue of the last N."""
        old, capacity = self.successes, self.settings.particles
        self.worst_excess = max(self.worst_excess, float(self._excess(batch).max()))
        self.worst_performance = min(self.worst_performance, float(batch.performance.min()))
        if self.phase is Phase.TARGET:
            kept, admitted = admit_towards_target(
                old.contexts,
                self._shortfalls(old),
                batch.contexts,
                self._shortfalls(batch) <= 0,
                self._targets(),
            )
        else:
            kept, admitted = admit_by_median(self._merits(old)[0], self._merits(batch)[0], capacity)
        self.successes = Outcomes.join([old[kept], batch[admitted]])
        self.failures = Outcomes.join([self.failures, batch[~admitted]])[-capacity:]

    def _source(self) -> np.ndarray:
        """N points of ϱ₊. The further an entry is from the phase's aim, the wider the search around it."""
        settings, entries, bounds = self.settings, self.successes, self.bounds
        if self.phase is Phase.TARGET:
            rows = np.append(
                np.arange(len(entries)),
                self.rng.integers(len(entries), size=settings.particles - len(entries)),
            )
        else:
            ends = (1, settings.priority) if self.phase is Phase.SAFETY else (settings.priority, 1)
            share = annealed(*ends, self.phase_updates, settings.annealing)
            rows = self.rng.choice(
                len(entries), settings.particles, p=mixture_weights(*self._merits(entries), share)
            )
        if self.phase is Phase.SAFETY:
            spread = spreads(self._excess(entries), self.worst_excess)
        else:
            threshold = settings.performance_threshold
            spread = spreads(threshold - entries.performance, threshold - self.worst_performance)
        deviations = (
            0.005 * self.step_bound * (bounds.sides > 0)
            + (spread[rows, None] / 4 + settings.least_spread) * bounds.sides
        )
        return scatter(entries.contexts[rows], deviations, bounds, self.rng)

    def _targets(self) -> np.ndarray:
        return self.contexts.target.sample(self.settings.particles, self.rng) / self.units

    def _excess(self, outcomes: Outcomes) -> np.ndarray:
        """max_i (c_i − D̃_i) / |D̃_i|, (n,). With one constraint it ranks and weighs as the cost does."""
        relative = (outcomes.costs - self.thresholds) / np.abs(self.thresholds)
        return relative.max(axis=1) if relative.shape[1] else np.full(len(outcomes), -1.0)

    def _merits(self, outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
        """What the phase ranks by, and then the other signal. More is better."""
        safety = -self._excess(outcomes)
        return (
            (safety, outcomes.performance) if self.phase is Phase.SAFETY else (outcomes.performance, safety)
        )

    def _shortfalls(self, outcomes: Outcomes) -> np.ndarray:
        """Positive where an episode misses r ≥ ζ or c ≤ D̃."""
        return np.maximum(self.settings.performance_threshold - outcomes.performance, self._excess(outcomes))

    def report(self) -> dict[str, float]:
        return {"phase": int(self.phase)}

    def support(self) -> np.ndarray:
        return self.particles * self.units

    def state_dict(self) -> dict[str, Any]:
        return {
            "particles": self.particles,
            "buffers": [vars(buffer) for buffer in (self.successes, self.failures, self.pending)],
            "progress": [int(self.phase), self.phase_updates, self.worst_excess, self.worst_performance],
            "estimator": self.estimator.state_dict(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.particles = state["particles"]
        self.successes, self.failures, self.pending = (Outcomes(**buffer) for buffer in state["buffers"])
        phase, self.phase_updates, self.worst_excess, self.worst_performance = state["progress"]
        self.phase = Phase(phase)
        self.estimator.load_state_dict(state["estimator"])
