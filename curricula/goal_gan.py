"""Goal GAN (Florensa, Held, Geng and Abbeel, ICML 2018)."""

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from crl.core.settings import Settings as BaseSettings
from curricula.common import PICTURE_POINTS, UnitCube, find_row, success_of, whole_batches

HARDEST, EASIEST = 0.25, 0.75  # the success rates of intermediate difficulty
SPACING = 0.01  # between mastered contexts, as a share of the diagonal
PRETRAINING_POINTS = 1000
MOST_TRIALS = 1000  # those whose episodes were abandoned never close


class GoalGAN(Curriculum):
    """Train a generator of the contexts in which the agent sometimes succeeds and sometimes fails."""

    class Settings(BaseSettings):
        plays: int = Field(4, ge=2)
        """Episodes in each context, whose mean success labels it."""
        labels: PositiveInt = 200
        """Labelled contexts between updates."""
        iterations: PositiveInt = 250
        """Gradient steps in each update."""
        pretraining: NonNegativeInt = 500
        """Gradient steps on uniform contexts, at the start."""
        noise: NonNegativeFloat = 0.1
        """The deviation added to each context, as a share of each side of the context box."""
        replay: float = Field(0.2, ge=0, le=1)
        """The share of contexts that come from the mastered ones."""

    saved = ("gan", "queue", "trials", "labelled", "mastered")

    def prepare(self) -> None:
        from curricula.gan import LeastSquaresGAN  # it loads torch

        self.cube = UnitCube(self.contexts)
        k = self.cube.dimensions
        self.queue = self.mastered = np.empty((0, k))
        self.trials = np.empty((0, k + 2))  # a context, its plays and its successes
        self.labelled = np.empty((0, k + 1))  # a context, and whether it is of intermediate difficulty
        self.gan, uniform = LeastSquaresGAN(k, self.rng), self.cube.sample(PRETRAINING_POINTS, self.rng)
        self.gan.train(uniform, np.ones(len(uniform)), self.settings.pretraining, self.rng)

    def sample(self, count: int) -> np.ndarray:
        if count > len(self.queue):
            fresh = self._draw(-((len(self.queue) - count) // self.settings.plays), self.rng)
            self.queue = np.vstack([self.queue, fresh.repeat(self.settings.plays, axis=0)])
        chosen, self.queue = self.queue[:count], self.queue[count:]
        return self.cube.decode(chosen)

    def hear(self, episodes: Episodes) -> None:
        for point, success in zip(self.cube.encode(episodes.contexts), success_of(episodes), strict=True):
            self._count(point, success)
        batches, self.labelled = whole_batches(self.labelled, self.settings.labels)
        for batch in batches:
            if batch[:, -1].any():
                self.gan.train(batch[:, :-1], batch[:, -1], self.settings.iterations, self.rng)

    def report(self) -> dict[str, float]:
        return {"mastered": len(self.mastered)}

    def support(self) -> np.ndarray:
        return self.cube.decode(self._draw(PICTURE_POINTS, np.random.default_rng(0)))

    def _draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        points = self.gan.sample(count, rng)
        if len(self.mastered):
            replayed = rng.random(count) < self.settings.replay
            points[replayed] = rng.choice(self.mastered, replayed.sum())
        return self.cube.clip(rng.normal(points, self.settings.noise))

    def _count(self, point: np.ndarray, success: float) -> None:
        """Episodes end in any order, so the plays of a context are matched by the context itself."""
        row, tally = find_row(self.trials[:, :-2], point), np.array([1, success])
        if row is not None:
            tally, self.trials = tally + self.trials[row, -2:], np.delete(self.trials, row, axis=0)
        if tally[0] < self.settings.plays:
            self.trials = np.vstack([self.trials, [*point, *tally]])[-MOST_TRIALS:]
        else:
            self._label(point, tally[1] / tally[0])

    def _label(self, point: np.ndarray, rate: float) -> None:
        self.labelled = np.vstack([self.labelled, [*point, HARDEST <= rate <= EASIEST]])
        if rate > EASIEST and (((self.mastered - point) ** 2).mean(axis=1) >= SPACING**2).all():
            self.mastered = np.vstack([self.mastered, point])
