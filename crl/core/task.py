"""The seam between dynamics and everything that learns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from crl.core.contexts import NO_CONTEXTS, Contexts
from crl.core.problem import Problem

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv
    from matplotlib.axes import Axes


@runtime_checkable
class Task(Protocol):
    """Makes environments, and knows its signals, contexts, default problem and recommended settings.

    Subclass it to take the defaults below.
    """

    signals: tuple[str, ...]
    problem: Problem | None = None
    contexts: Contexts = NO_CONTEXTS
    max_steps: int | None = None  # the environments' own time limit

    def make(self, count: int, threads: int = 1) -> VectorEnv:
        """`count` environments with autoreset disabled, that follow `crl.envs.batched.BatchedEnv`'s rules."""

    def recipe(self, preset: str) -> Mapping[str, Any]:
        """Recommended settings under "default" or "paper", in the form of a settings file."""
        return {}


@runtime_checkable
class AdaptiveTask(Protocol):
    """A task that knows its signals well enough to recommend settings for any problem."""

    def recipe_for(self, problem: Problem) -> Mapping[str, Any]:
        """It lies beneath `recipe`, under the default preset and without augmentation."""


@runtime_checkable
class FiniteTask(Protocol):
    """A task with exact answers, observed as state indices (n,), or as (state, time) under `Horizon`."""

    @property
    def available(self) -> np.ndarray:
        """(S, A), true where the state offers the action."""

    def exact_values(self, probabilities: Callable[[np.ndarray], np.ndarray], problem: Problem) -> np.ndarray:
        """The value of each column of the problem, (1 + m,), for a map from observations to (n, A)."""

    def optimum(self, problem: Problem) -> float | None:
        """The certified optimal value, or None where there is none."""


@runtime_checkable
class FiniteContextualTask(Protocol):
    """A task with exact values in every context, so that its regret is exact too."""

    def context_values(
        self, probabilities: Callable[[np.ndarray], np.ndarray], contexts: np.ndarray, problem: Problem
    ) -> np.ndarray:
        """Each column's value in each context, (q, 1 + m), or NaN for a problem without exact values."""


@runtime_checkable
class StorableTask(Protocol):
    """A task that is data, so that a run can keep its own copy."""

    def store(self, folder: Path) -> Path:
        """Write one file into the folder, of a kind that the `crl.readers` entry points open."""


@runtime_checkable
class PlanarTask(Protocol):
    """A task with a map. Its environments have `positions`, (n, 2). A context is a goal: x, y, radius."""

    def draw(self, axes: Axes) -> None:
        """Draw the map from above."""
