"""Safe Curriculum Generation (Koprulu, Simão, Jansen and Topcu, ICLR 2025): the one particle curriculum."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from crl.core.contexts import Box
from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from crl.core.errors import InputError
from curricula.aims import Aims
from curricula.buffers import Outcomes
from curricula.common import require_contexts
from curricula.estimators import GaussianProcesses, KernelRegression
from curricula.memory import Memory
from curricula.settings import ParticleSettings, SCGSettings
from curricula.source import scatter
from curricula.transport import constrained_step, transport

JITTER = 0.001  # of each side of the context box
DEFAULT_STEP = 0.1  # of its diagonal


class SCG(Curriculum):
    """Find safe contexts, then successful ones, then approach the target through those that are both."""

    Settings: ClassVar[type[ParticleSettings]] = SCGSettings
    Memory: ClassVar[type[Memory]] = Memory
    fixed: ClassVar[Mapping[str, Any]] = {}  # the settings that make a variant what it is
    saved = ("particles", "memory", "estimator")

    def prepare(self) -> None:
        require_contexts(self.contexts)
        if self.fixed:
            self.settings = SCGSettings(**dict(self.settings), **self.fixed)
        settings = self.settings
        if settings.episodes > settings.particles:
            raise InputError(
                f"curriculum.episodes, {settings.episodes}, exceeds the {settings.particles} particles"
            )
        # Everything inside the teacher, its particles and buffers included, is measured in these units.
        bounds = self.contexts.bounds
        sides = np.where(bounds.sides > 0, bounds.sides, 1)
        self.units = np.ones(len(sides)) if settings.step_bound else sides
        self.bounds = Box(bounds.low / self.units, bounds.high / self.units)
        self.step_bound = settings.step_bound or len(sides) * DEFAULT_STEP**2 / 2
        self.aims = Aims(self.problem, settings)
        self.memory = self.Memory(self.aims, settings, sides / self.units)
        self.estimator = (
            GaussianProcesses(self.aims.priors)
            if settings.estimator == "gp"
            else KernelRegression(self.aims.priors, settings.bandwidth * sides / self.units)
        )
        self.particles = self.contexts.initial.sample(settings.particles, self.rng) / self.units

    def sample(self, count: int) -> np.ndarray:
        bounds = self.contexts.bounds
        chosen = self.particles[self.rng.integers(len(self.particles), size=count)] * self.units
        return bounds.clip(chosen + JITTER * bounds.sides * self.rng.uniform(-1, 1, chosen.shape))

    def hear(self, episodes: Episodes) -> None:
        for batch in self.memory.batches(self.aims.outcomes(episodes, self.units)):
            self._update(batch)

    def estimates(self, contexts: np.ndarray) -> np.ndarray:
        return self.aims.in_users_terms(self._values(self._checked(contexts) / self.units))

    def report(self) -> dict[str, float]:
        return {"phase": int(self.memory.phase)}

    def support(self) -> np.ndarray:
        return self.particles * self.units

    def _update(self, batch: Outcomes) -> None:
        """File the batch, fit the estimates, let infeasible particles jump, and step towards the target."""
        self.memory.file(batch, self._targets)
        known = self.memory.known()
        self.estimator.fit(known.contexts, np.column_stack([known.performance, known.costs]))
        stuck, points = ~self._feasible(self.particles), self.particles
        if stuck.any() and len(self.memory.successes):  # B₊ can be empty only if phase 3 comes first
            points = np.where(stuck[:, None], transport(points, self._source()), points)
        self.particles = constrained_step(points, self._targets(), self._feasible, self.step_bound)

    def _source(self) -> np.ndarray:
        """N points of ϱ₊, with the deviations 0.005·ε + (s_i / 4 + least spread)·L on the sides L."""
        centres, sides = self.memory.centres(self.rng), self.bounds.sides
        shares = self.memory.spreads(centres)[:, None] / 4 + self.settings.least_spread
        deviations = 0.005 * self.step_bound * (sides > 0) + shares * sides
        return scatter(centres.contexts, deviations, self.bounds, self.rng)

    def _targets(self) -> np.ndarray:
        return self.contexts.target.sample(self.settings.particles, self.rng) / self.units

    def _feasible(self, points: np.ndarray) -> np.ndarray:
        return self.aims.met_by(self._values(points))

    def _values(self, points: np.ndarray) -> np.ndarray:
        if not self.memory.phase_batches:
            return np.tile(self.aims.priors, (len(points), 1))
        return self.estimator.predict(points)
