"""Absolute learning progress with Gaussian mixtures (Portelas, Colas, Hofmann and Oudeyer, CoRL 2019)."""

import warnings

import numpy as np
from pydantic import Field, PositiveInt

from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from crl.core.settings import Settings as BaseSettings
from curricula.common import PICTURE_POINTS, UnitCube, normalise, reported, whole_batches


def progress(history: np.ndarray, point: np.ndarray, achieved: float) -> float:
    """|G − G′|, where G′ is the return of the nearest earlier context. Rows of history are (x, G′)."""
    if not len(history):
        return 0.0
    return abs(achieved - history[((history[:, :-1] - point) ** 2).sum(axis=1).argmin(), -1])


def best_mixture(rows: np.ndarray, most_components: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The means (c, k) and covariances (c, k, k) of the mixture of least AIC, with c ≥ 2, on rows (n, k)."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    counts = range(2, min(most_components, len(rows)) + 1)
    # A fit that stops early is still a mixture, and the AIC judges it like the others.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits = [GaussianMixture(c, init_params="k-means++", random_state=seed).fit(rows) for c in counts]
    best = min(fits, key=lambda fit: fit.aic(rows))
    return best.means_, best.covariances_


class ALPGMM(Curriculum):
    """Sample where the return has lately changed the most."""

    class Settings(BaseSettings):
        episodes: int = Field(200, ge=2)
        """Episodes between fits, and in each fit."""
        components: int = Field(10, ge=2)
        """The most Gaussians in the mixture."""
        history: PositiveInt = 500
        """The recent episodes among which the nearest is sought."""
        exploration: float = Field(0.2, ge=0, le=1)
        """The share of contexts that are uniform."""

    saved = ("history", "pending", "weights", "means", "factors")

    def prepare(self) -> None:
        self.cube = UnitCube(self.contexts)
        k = self.cube.dimensions
        self.history = self.pending = np.empty((0, k + 1))  # a context, then its return or its progress
        self.weights, self.means, self.factors = np.empty(0), np.empty((0, k)), np.empty((0, k, k))

    def sample(self, count: int) -> np.ndarray:
        return self._draw(count, self.rng)

    def hear(self, episodes: Episodes) -> None:
        returns = reported(episodes.values[:, :1], self.problem.signals[:1])[:, 0]
        for point, achieved in zip(self.cube.encode(episodes.contexts), returns, strict=True):
            self.pending = np.vstack([self.pending, [*point, progress(self.history, point, achieved)]])
            self.history = np.vstack([self.history, [*point, achieved]])[-self.settings.history :]
        batches, self.pending = whole_batches(self.pending, self.settings.episodes)
        for batch in batches:
            self._fit(batch[:, :-1], batch[:, -1])

    def report(self) -> dict[str, float]:
        return {"components": len(self.weights)}

    def support(self) -> np.ndarray:
        return self._draw(PICTURE_POINTS, np.random.default_rng(0))

    def _fit(self, points: np.ndarray, gains: np.ndarray) -> None:
        """Progress is scaled to [0, 1] like the contexts, so that the reward's unit does not matter."""
        rows = np.column_stack([points, gains / (gains.max() or 1)])
        means, covariances = best_mixture(rows, self.settings.components, int(self.rng.integers(2**31)))
        self.weights, self.means = normalise(means[:, -1]), means[:, :-1]
        self.factors = np.linalg.cholesky(covariances[:, :-1, :-1])

    def _draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        points = self.cube.sample(count, rng)
        if len(self.weights):
            rows = np.flatnonzero(rng.random(count) >= self.settings.exploration)
            chosen = rng.choice(len(self.weights), len(rows), p=self.weights)
            noise = rng.standard_normal((len(rows), self.cube.dimensions))
            points[rows] = self.means[chosen] + np.einsum("nij,nj->ni", self.factors[chosen], noise)
        return self.cube.decode(points)
