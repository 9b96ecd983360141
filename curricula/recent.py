"""SCG on the latest episodes alone: the default teacher where contexts place a goal.

SCG's B₊ keeps the qualified episodes nearest the target, however old. Those are the lucky ones at the edge of
a hazard, and they hold the particles there, and V_c down. Here every episode ages out, and none is picked.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeFloat

from curricula.aims import Aims
from curricula.buffers import Outcomes
from curricula.memory import Memory, Phase
from curricula.scg import SCG
from curricula.settings import SCGSettings
from curricula.source import even_weights


class RecentSettings(SCGSettings):
    cost_cap: float = Field(4.0, gt=0)
    """The estimates count a cost at most this many times |D̃| above D̃."""
    crowd_width: NonNegativeFloat = 0.0
    """Episodes within about this share of each side of the context box share one weight in the mixture."""


class RecentMemory(Memory):
    """The last N episodes are all that the estimates know, and in phase 3 B₊ is those that qualify."""

    settings: RecentSettings

    def __init__(self, aims: Aims, settings: RecentSettings, sides: np.ndarray) -> None:
        super().__init__(aims, settings, sides)
        self.recent, self.crowd_widths = self.pending, settings.crowd_width * sides

    def file(self, batch: Outcomes, draw_targets: Callable[[], np.ndarray]) -> None:
        self.recent = Outcomes.join([self.recent, batch])[-self.settings.particles :]
        super().file(batch, draw_targets)

    def known(self) -> Outcomes:
        """Costs are capped, since one long stay in a hazard would condemn all the contexts around it."""
        recent, limits = self.recent, self.aims.thresholds
        caps = limits + self.settings.cost_cap * np.abs(limits)
        return Outcomes(recent.contexts, recent.performance, np.minimum(recent.costs, caps))

    def centres(self, rng: np.random.Generator) -> Outcomes:
        """Even weights keep a crowd at a dead end from drawing in the few particles that have found a way."""
        if self.phase is not Phase.TARGET or not self.settings.crowd_width:
            return super().centres(rng)
        weights = even_weights(self.successes.contexts / self.crowd_widths)
        return self.successes[rng.choice(len(weights), self.settings.particles, p=weights)]

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"recent": vars(self.recent)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self.recent = Outcomes(**state["recent"])

    def _file_for_target(self, batch: Outcomes, draw_targets: Callable[[], np.ndarray]) -> None:
        """If none qualifies, B₊ stays, so that the particles have somewhere to go back to."""
        if (qualified := self.aims.shortfalls(self.recent) <= 0).any():
            self.successes = self.recent[qualified]


class RecentSCG(SCG):
    """SCG that judges contexts by the latest episodes alone, lucky or not."""

    Settings, Memory = RecentSettings, RecentMemory
