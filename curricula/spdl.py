"""Self-paced deep reinforcement learning (Klink, D'Eramo, Peters and Pajarinen, NeurIPS 2020)."""

from functools import partial

import numpy as np
from pydantic import Field

from crl.core.contexts import Distribution
from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from curricula import gaussians
from curricula.common import PICTURE_POINTS, UnitCube, success_of, whole_batches
from curricula.gaussians import Smooth, affine
from curricula.settings import PacedSettings

MOMENT_SAMPLES = 4000
OPEN_DEVIATION = 0.25  # of a side, at the start, where the initial contexts do not vary
SLACK = 0.95  # of ζ


class SPDL(Curriculum):
    """Move one Gaussian towards the target, as fast as the agent's success allows."""

    class Settings(PacedSettings):
        max_kl: float = Field(0.25, gt=0, le=10)
        """The limit on KL(old‖new) in one update."""
        least_deviation: float = Field(0.01, ge=1e-6, le=1)
        """A floor under the Gaussian's deviations, as a share of each side of the context box."""

    saved = ("whitener", "target", "approaching", "pending")

    def prepare(self) -> None:
        self.cube = UnitCube(self.contexts)
        self.whitener = self._fit(self.contexts.initial, OPEN_DEVIATION)
        # The released code takes a box's density. A Gaussian's KL has a closed form, and fits any target.
        self.target = self._fit(self.contexts.target, 0)
        self.approaching, self.pending = False, np.empty((0, self.cube.dimensions + 1))

    def sample(self, count: int) -> np.ndarray:
        return self._draw(count, self.rng)

    def hear(self, episodes: Episodes) -> None:
        heard = np.column_stack([self.cube.encode(episodes.contexts), success_of(episodes)])
        batches, self.pending = whole_batches(np.vstack([self.pending, heard]), self.settings.episodes)
        for batch in batches:
            self._update(batch[:, :-1], batch[:, -1])

    def report(self) -> dict[str, float]:
        return {"stage": 1 + self.approaching, "kl_to_target": gaussians.divergence(self._to_target())[0]}

    def support(self) -> np.ndarray:
        return self._draw(PICTURE_POINTS, np.random.default_rng(0))

    def _update(self, points: np.ndarray, success: np.ndarray) -> None:
        """Seek success until its mean first reaches ζ. From then on approach the target, keeping it there."""
        whitened = gaussians.apply(self.whitener, points)
        performance = partial(gaussians.reweighted_mean, whitened=whitened, outcomes=success)
        enough = bool(success.mean() >= self.settings.performance_threshold)
        self.approaching |= enough
        step = self._approach(performance, may_retreat=not enough) if self.approaching else None
        if step is None and not enough:
            step = self._best_step(affine(performance, -1))
            step = step if performance(step)[0] > success.mean() else None
        if step is not None:
            self.whitener = step @ self.whitener

    def _approach(self, performance: Smooth, may_retreat: bool) -> np.ndarray | None:
        """The step that ends nearest the target with a mean success of ζ, if the solver finds one.

        The released code never retreats. Then every lucky batch moves it on for good, and success decays.
        """
        needed, ratio = self.settings.performance_threshold, self._to_target()
        before, distance = gaussians.divergence(ratio)[0], partial(gaussians.divergence_after, ratio=ratio)
        # The solver's tolerance is absolute, so the loss is scaled to about 1.
        step = self._best_step(affine(distance, 1 / (1 + before)), affine(performance, 1, -needed))
        acceptable = performance(step)[0] >= SLACK * needed and (may_retreat or distance(step)[0] < before)
        return step if acceptable else None

    def _best_step(self, loss: Smooth, *margins: Smooth) -> np.ndarray:
        largest = 1 / (np.diag(self.whitener) * self.settings.least_deviation)
        return gaussians.best_step(loss, margins, self.settings.max_kl, largest)

    def _to_target(self) -> np.ndarray:
        return self.target @ np.linalg.inv(self.whitener)

    def _fit(self, distribution: Distribution, where_constant: float) -> np.ndarray:
        """The Gaussian with a distribution's moments, widened by the floor."""
        points = self.cube.encode(distribution.sample(MOMENT_SAMPLES, self.rng))
        added = np.maximum(self.settings.least_deviation, where_constant * (np.ptp(points, axis=0) == 0))
        return gaussians.whitener(points.mean(axis=0), np.cov(points.T) + np.diag(added**2))

    def _draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        colouring, cube = np.linalg.inv(self.whitener), self.cube
        points = cube.draw_inside(
            lambda rows: gaussians.apply(colouring, rng.standard_normal((len(rows), cube.dimensions))), count
        )
        return cube.decode(points)
