"""Prioritised level replay (Jiang, Grefenstette and Rocktäschel, ICML 2021)."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from crl.core.errors import InputError
from crl.core.settings import Settings as BaseSettings
from crl.core.trajectories import Trajectory
from curricula.common import UnitCube, find_row, normalise


def replay_law(scores: np.ndarray, ages: np.ndarray, temperature: float, staleness: float) -> np.ndarray:
    """(1 − ρ)·P_rank + ρ·P_stale, with P_rank ∝ rank^(−1/β) from the top, and P_stale ∝ age. All are (n,)."""
    ranks = 1.0 + np.argsort(np.argsort(-scores, kind="stable"))
    return (1 - staleness) * normalise(ranks ** (-1 / temperature)) + staleness * normalise(ages)


def return_and_values(trajectory: Trajectory) -> tuple[float, np.ndarray]:
    """G = Σ γ^t·r_t, and V(s_t), (T,)."""
    rewards, values = (np.array(part, dtype=float) for part in (trajectory.rewards, trajectory.values))
    shaped = rewards.ndim == 1 and len(rewards) and values.shape == rewards.shape
    if not shaped or not np.isfinite([rewards, values]).all():
        raise InputError("PLR needs a finite reward and a critic's value for each step of a trajectory")
    return rewards @ trajectory.discount ** np.arange(len(rewards), dtype=float), values


class PLR(Curriculum):
    """Replay the contexts where the critic expects much less than the best return so far."""

    class Settings(BaseSettings):
        capacity: PositiveInt = 100
        """The contexts that are kept."""
        replay: float = Field(0.55, ge=0, le=1)
        """The chance of replaying a kept context; otherwise a uniform one is tried."""
        temperature: PositiveFloat = 0.15
        """β: the lower, the more the replays favour the top scores."""
        staleness: float = Field(0.45, ge=0, le=1)
        """ρ: the share of replays that go by the time since a context was last played."""

    # The released code trains a value network of its own; the learner's critic estimates the same thing.
    needs_steps = needs_critic = True
    saved = ("points", "scores", "best_returns", "last_played", "clock")

    def prepare(self) -> None:
        self.cube, capacity = UnitCube(self.contexts), self.settings.capacity
        # A free place matches no context, and any score beats it.
        self.points = np.full((capacity, self.cube.dimensions), np.inf)
        self.scores, self.best_returns = np.full(capacity, -np.inf), np.full(capacity, -np.inf)
        self.last_played, self.clock = np.zeros(capacity, dtype=np.int64), 0

    def sample(self, count: int) -> np.ndarray:
        points, kept = self.cube.sample(count, self.rng), self._kept()
        for point in points:
            self.clock += 1
            if len(kept) and self.rng.random() < self.settings.replay:
                ages = self.clock - self.last_played[kept]
                law = replay_law(self.scores[kept], ages, self.settings.temperature, self.settings.staleness)
                row = self.rng.choice(kept, p=law)
                point[:], self.last_played[row] = self.points[row], self.clock
        return self.cube.decode(points)

    def hear_steps(self, episodes: Episodes, trajectories: Sequence[Trajectory]) -> None:
        for point, trajectory in zip(self.cube.encode(episodes.contexts), trajectories, strict=True):
            self._score(point, *return_and_values(trajectory))

    def report(self) -> dict[str, float]:
        scores = self.scores[self._kept()]
        return {"score": scores.mean() if len(scores) else np.nan}

    def support(self) -> np.ndarray:
        return self.cube.decode(self.points[self._kept()])

    def _score(self, point: np.ndarray, achieved: float, values: np.ndarray) -> None:
        """The score is mean_t [G* − V(s_t)]₊. A new context displaces the lowest, if it beats that."""
        row = find_row(self.points, point)
        best = achieved if row is None else max(achieved, self.best_returns[row])
        score = np.maximum(best - values, 0).mean()
        if row is None and score > self.scores.min():
            row = int(self.scores.argmin())
            self.points[row], self.last_played[row] = point, self.clock
        if row is not None:
            self.scores[row], self.best_returns[row] = score, best

    def _kept(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.scores))
