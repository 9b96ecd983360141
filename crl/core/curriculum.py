"""The seam between a teacher and the training loop."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from crl.core.episodes import Episodes


class Curriculum(Protocol):
    """Samples contexts and hears how they went.

    The loop builds one as `Teacher(contexts, problem, settings, rng)`, where `settings` is an instance of
    the class attribute `Settings`, if there is one. Subclass this to take the defaults below.
    """

    def sample(self, count: int) -> np.ndarray:
        """Contexts for new episodes, (count, d)."""

    def hear(self, episodes: Episodes) -> None:
        """Called as episodes end, whatever the learner is doing."""
        return

    def report(self) -> Mapping[str, float]:
        """Figures for the log. The keys never change."""
        return {}

    def support(self) -> np.ndarray | None:
        """Points that picture the present distribution, (n, d). It draws no random numbers."""
        return None

    def state_dict(self) -> dict[str, Any]:
        """Arrays and plain values. The loop saves `rng` itself."""
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        return
