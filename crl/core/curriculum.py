"""The seam between a teacher and a training loop, ours or a user's."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from crl.core import archive
from crl.core.contexts import Contexts, as_rows
from crl.core.criteria import Total
from crl.core.episodes import Episodes
from crl.core.errors import InputError
from crl.core.problem import AtMost, Problem
from crl.core.settings import Settings as BaseSettings
from crl.core.settings import validate
from crl.core.trajectories import Trajectory

NO_COST = Problem(Total(), [AtMost("cost", 0)])


class Curriculum:
    """Samples contexts and hears how they went.

    Our loop builds one as `Teacher(contexts, problem, settings, rng)`. In your own, the contexts are enough,
    and settings may be keywords: `SCG(contexts, seed=0, particles=50)`. The default problem is to maximise
    "reward" at no "cost".

    A subclass writes `sample`. If it learns, it also writes `prepare` and `hear`, and lists in `saved` the
    attributes that change: arrays, plain values, or objects with a `state_dict`.
    """

    Settings: ClassVar[type[BaseSettings]] = BaseSettings
    saved: ClassVar[tuple[str, ...]] = ()
    needs_steps: ClassVar[bool] = False  # whether `hear_steps` is called
    needs_critic: ClassVar[bool] = False  # whether those steps must carry values

    def __init__(
        self,
        contexts: Contexts,
        problem: Problem | None = None,
        settings: BaseSettings | None = None,
        rng: np.random.Generator | None = None,
        *,
        seed: int | None = None,
        **changes: Any,
    ) -> None:
        if not isinstance(contexts, Contexts):
            raise InputError(f"a curriculum is built from crl.Contexts, not from {contexts!r}")
        self.contexts, self.problem = contexts, problem or NO_COST
        self.settings: Any = validate(self.Settings, dict(settings or {}) | changes)
        self.rng = rng or np.random.default_rng(seed)
        self.prepare()

    def prepare(self) -> None:
        """Set up the first distribution, from `contexts`, `problem`, `settings` and `rng`."""

    def sample(self, count: int) -> np.ndarray:
        """Contexts for new episodes, (count, d)."""
        raise NotImplementedError

    def hear(self, episodes: Episodes) -> None:
        """Called as episodes end, whatever the learner is doing."""

    def hear_steps(self, episodes: Episodes, trajectories: Sequence[Trajectory]) -> None:
        """Called just before `hear`, with a trajectory for each episode, if the class sets `needs_steps`."""

    def tell(
        self,
        contexts: ArrayLike,
        /,
        steps: Trajectory | Sequence[Trajectory] = (),
        **totals: ArrayLike,
    ) -> None:
        """Report from a loop of your own: `tell(context, success=True, reward=-12, cost=0.5)`.

        Give one context, (d,), or many, (n, d), and the episodes' sums of the signals that the teacher uses.
        Where the problem takes a time average, give the mean.
        """
        episodes = Episodes.of_totals(self.problem, self._checked(contexts), totals)
        if self.needs_steps:
            trajectories = [steps] if isinstance(steps, Trajectory) else steps
            if len(trajectories) != len(episodes):
                raise InputError(f"{type(self).__name__} needs steps=, a crl.Trajectory for each context")
            self.hear_steps(episodes, trajectories)
        self.hear(episodes)

    def estimates(self, contexts: np.ndarray) -> np.ndarray | None:
        """(q, 1 + m): the chance of success, then each constraint's plain sum; NaN where it has no view."""
        return None

    def report(self) -> Mapping[str, float]:
        """Figures for the log. The keys never change."""
        return {}

    def support(self) -> np.ndarray | None:
        """Points that picture the present distribution, (n, d). It leaves `rng` as it is."""
        return None

    def state_dict(self) -> dict[str, Any]:
        """Arrays and plain values, without `rng`."""
        parts = {name: getattr(self, name) for name in self.saved}
        return copy.deepcopy(
            {name: part.state_dict() if hasattr(part, "state_dict") else part for name, part in parts.items()}
        )

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, value in copy.deepcopy(state).items():
            if hasattr(getattr(self, name), "load_state_dict"):
                getattr(self, name).load_state_dict(value)
            else:
                setattr(self, name, value)

    def save(self, path: str | Path) -> None:
        """Write all state, that of `rng` included, to an .npz file."""
        whole = {"teacher": self._identity(), "state": self.state_dict(), "rng": self.rng.bit_generator.state}
        archive.save(Path(path), whole)

    def load(self, path: str | Path) -> None:
        """Go on from a file that a teacher like this one saved."""
        whole = archive.load(Path(path))
        if whole.get("teacher") != self._identity():
            raise InputError(f"{path} holds {whole.get('teacher', 'no teacher')}, not {self._identity()}")
        self.load_state_dict(whole["state"])
        self.rng.bit_generator.state = whole["rng"]

    def _identity(self) -> str:
        return f"{type(self).__name__}({self.settings!s}) on {self.contexts.bounds} for {self.problem.names}"

    def _checked(self, contexts: ArrayLike) -> np.ndarray:
        """(n, d). A trip through float32 may have pushed a context just over the edge."""
        points, bounds = as_rows(contexts), self.contexts.bounds
        if points.shape[1:] == bounds.low.shape and np.allclose(points, bounds.clip(points)):
            points = bounds.clip(points)
        self.contexts.require_inside(points)
        return points
