"""The phases of a particle curriculum: which episodes each keeps, and around which it searches."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from curricula.aims import Aims
from curricula.buffers import Outcomes, admit_by_median, admit_towards_target, median
from curricula.common import whole_batches
from curricula.settings import SCGSettings
from curricula.source import annealed, mixture_weights, spreads


class Phase(IntEnum):
    SAFETY = 1
    PERFORMANCE = 2
    TARGET = 3


def phases_of(aims: Aims, skip: tuple[str, ...]) -> list[Phase]:
    """A phase whose signal is not heard is left out too."""
    heard = {Phase.SAFETY: aims.cost_count > 0, Phase.PERFORMANCE: aims.hears_success, Phase.TARGET: True}
    return [phase for phase in Phase if heard[phase] and phase.name.lower() not in skip]


class Memory:
    """The buffers B₊ and B₋, the episodes that wait for a full batch, and the phase."""

    def __init__(self, aims: Aims, settings: SCGSettings, sides: np.ndarray) -> None:
        self.aims, self.settings, self.phases = aims, settings, phases_of(aims, settings.skip)
        empty = Outcomes(np.empty((0, len(sides))), np.empty(0), np.empty((0, aims.cost_count)))
        self.successes = self.failures = self.pending = empty
        self.phase, self.phase_batches = self.phases[0], 0
        self.worst_excess, self.worst_performance = -1.0, 1.0

    def batches(self, heard: Outcomes) -> list[Outcomes]:
        """The batches of M that these episodes complete."""
        batches, self.pending = whole_batches(Outcomes.join([self.pending, heard]), self.settings.episodes)
        return batches

    def file(self, batch: Outcomes, draw_targets: Callable[[], np.ndarray]) -> None:
        self._advance_phase()
        self.worst_excess = max(self.worst_excess, float(self.aims.excess(batch).max()))
        self.worst_performance = min(self.worst_performance, float(batch.performance.min()))
        if self.phase is Phase.TARGET:
            self._file_for_target(batch, draw_targets)
        else:
            old, new = self._merits(self.successes)[0], self._merits(batch)[0]
            self._admit(batch, *admit_by_median(old, new, self.settings.particles))
        self.phase_batches += 1

    def known(self) -> Outcomes:
        """What the estimates are fitted to."""
        return Outcomes.join([self.successes, self.failures])

    def centres(self, rng: np.random.Generator) -> Outcomes:
        """N entries of B₊: in phase 3 all of them and some again, and before that the better ones."""
        entries, settings = self.successes, self.settings
        if self.phase is Phase.TARGET:
            again = rng.integers(len(entries), size=settings.particles - len(entries))
            return entries[np.append(np.arange(len(entries)), again)]
        start, end = (1, settings.priority) if self.phase is Phase.SAFETY else (settings.priority, 1)
        share = annealed(start, end, self.phase_batches - 1, settings.annealing)
        weights = mixture_weights(*self._merits(entries), share)
        return entries[rng.choice(len(entries), settings.particles, p=weights)]

    def spreads(self, entries: Outcomes) -> np.ndarray:
        """(n,), in [0, 1]: the further an entry is from the phase's aim, the wider the search around it."""
        aims = self.aims
        if self.phase is Phase.SAFETY or not aims.hears_success:
            return spreads(aims.excess(entries), self.worst_excess)
        return spreads(aims.needed - entries.performance, aims.needed - self.worst_performance)

    def state_dict(self) -> dict[str, Any]:
        return {
            "buffers": [vars(buffer) for buffer in (self.successes, self.failures, self.pending)],
            "progress": [int(self.phase), self.phase_batches, self.worst_excess, self.worst_performance],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.successes, self.failures, self.pending = (Outcomes(**buffer) for buffer in state["buffers"])
        phase, self.phase_batches, self.worst_excess, self.worst_performance = state["progress"]
        self.phase = Phase(phase)

    def _file_for_target(self, batch: Outcomes, draw_targets: Callable[[], np.ndarray]) -> None:
        old, shortfalls = self.successes, self.aims.shortfalls
        masks = admit_towards_target(
            old.contexts, shortfalls(old), batch.contexts, shortfalls(batch) <= 0, draw_targets()
        )
        self._admit(batch, *masks)

    def _admit(self, batch: Outcomes, kept: np.ndarray, admitted: np.ndarray) -> None:
        """Put each new episode into B₊, or else into B₋, a queue of the last N."""
        self.successes = Outcomes.join([self.successes[kept], batch[admitted]])
        self.failures = Outcomes.join([self.failures, batch[~admitted]])[-self.settings.particles :]

    def _advance_phase(self) -> None:
        """The test reads B₊ before the new batch, so phases change one at a time, and never go back."""
        if not len(self.successes) or self.phase is Phase.TARGET:
            return
        needed = 0.0 if self.phase is Phase.SAFETY else self.aims.needed
        if median(self._merits(self.successes)[0]) > needed:
            self.phase, self.phase_batches = self.phases[self.phases.index(self.phase) + 1], 0

    def _merits(self, outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
        """What the phase ranks by, and then the other signal. More is better."""
        safety, performance = -self.aims.excess(outcomes), outcomes.performance
        return (safety, performance) if self.phase is Phase.SAFETY else (performance, safety)
