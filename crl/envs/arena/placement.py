"""Drawing the places of the robot and the objects, by Safety-Gymnasium's rule."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping

import numba
import numpy as np

from crl.core.contexts import Box
from crl.core.errors import InputError
from crl.envs.arena.roster import AWAY, LOOSE, ROBOT, Roster

# An object that fails its draws makes the whole arrangement start over. Nothing is gained by that for the
# robot, which comes first, or for a new goal, so they get ever more.
OBJECT_DRAWS, MANY_DRAWS = (100,), (16, 256, 4096, 65536)
ATTEMPTS, TRIAL_ATTEMPTS = 2000, 100
Context = Mapping[str, float]


class Placer:
    """Places things in the order of their slots, each uniformly where it is clear of those before it."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.layout = roster, roster.layout
        radii = roster.solid_radii
        # Whatever their keepouts, solids do not start inside one another.
        touching = np.add.outer(radii, radii) * np.outer(radii > 0, radii > 0)
        self.clearances = np.maximum(np.add.outer(roster.keepouts, roster.keepouts), touching)
        self.areas = {kind: self._areas(kind) for kind in {roster.kinds[i] for i in self._drawn({})}}
        self._require_apart(touching)

    def arrange(self, context: Context, rng: np.random.Generator, attempts: int = ATTEMPTS) -> np.ndarray:
        """The centres, (k, 2), for one episode."""
        known, drawn, failures = self.roster.places.copy(), self._drawn(context), Counter[int]()
        if "goal_x" in context:
            known[self.roster.slots["goal"]] = context["goal_x"], context["goal_y"]
        for _ in range(attempts):
            centres = known.copy()
            stuck = next((slot for slot in drawn if not self._place(centres, slot, context, rng)), None)
            if stuck is None:
                return centres
            failures[stuck] += 1
            if stuck == ROBOT:
                break
        raise InputError(self._why(failures.most_common(1)[0][0], context))

    def move(self, centres: np.ndarray, slot: int, rng: np.random.Generator) -> bool:
        """Draw one centre anew, clear of the others. Returns whether there was room."""
        others = centres.copy()
        others[slot] = AWAY
        place = self._draw(others, slot, self.clearances[slot], MANY_DRAWS, rng)
        if place is not None:
            centres[slot] = place
        return place is not None

    def require_possible(self) -> None:
        """Refuse a layout that cannot be arranged, or only rarely, in some corner or the middle of its contexts."""
        contexts, rng = self.layout.contexts.build(), np.random.default_rng(0)
        low, high = contexts.bounds.low, contexts.bounds.high
        for values in ((low + high) / 2, *itertools.product(*zip(high, low, strict=True))):
            self.arrange(dict(zip(contexts.names, values, strict=True)), rng, TRIAL_ATTEMPTS)

    def _drawn(self, context: Context) -> list[int]:
        random = self.roster.random.copy()
        if self.layout.contexts.goal_x:
            random[self.roster.slots["goal"]] = False
        if "hazard_count" in context:
            hazards = random[self.roster.slots["hazards"]]
            hazards[np.flatnonzero(hazards)[round(context["hazard_count"]) :]] = False
        return np.flatnonzero(random).tolist()

    def _place(self, centres: np.ndarray, slot: int, context: Context, rng: np.random.Generator) -> bool:
        clearances, hazards = self.clearances[slot], self.layout.hazards
        # Nor does the robot start inside a hazard.
        if hazards and (slot == ROBOT or self.roster.kinds[slot] == "hazards"):
            clearances, others = clearances.copy(), self.roster.slots["hazards"] if slot == ROBOT else ROBOT
            clearances[others] = np.maximum(clearances[others], context.get("hazard_radius", hazards.radius))
        place = self._draw(centres, slot, clearances, MANY_DRAWS if slot == ROBOT else OBJECT_DRAWS, rng)
        if place is not None:
            centres[slot] = place
        return place is not None

    def _draw(
        self,
        centres: np.ndarray,
        slot: int,
        clearances: np.ndarray,
        rounds: tuple[int, ...],
        rng: np.random.Generator,
    ) -> np.ndarray | None:
        areas = self.areas[self.roster.kinds[slot]]
        for count in rounds:
            draws = areas[0].sample(count, rng) if len(areas) == 1 else _sample_any(areas, count, rng)
            if (index := first_clear(draws, centres, clearances)) >= 0:
                return draws[index]
        return None

    def _areas(self, kind: str) -> list[Box]:
        rules = self.roster.rules(kind)
        if rules.within:
            return [rectangle.box() for rectangle in rules.within]
        half = self.layout.extent - rules.keepout
        if half < 0:
            raise InputError(
                f"cannot place the {kind}: a keepout of {rules.keepout} exceeds the extent, {self.layout.extent}"
            )
        return [Box([-half, -half], [half, half])]

    def _require_apart(self, touching: np.ndarray) -> None:
        """Fixed pillars may overlap, to make walls. A loose object inside another would be shot out."""
        roster, fixed = self.roster, np.flatnonzero(~self.roster.random)
        for slot, other in itertools.product(np.intersect1d(roster.of(*LOOSE), fixed), fixed):
            if slot != other and math.dist(*roster.places[[slot, other]]) < touching[slot, other] - 1e-9:
                raise InputError(
                    f"cannot place {roster.name(slot)} at {roster.places[slot].tolist()}:"
                    f" it overlaps {roster.name(other)} at {roster.places[other].tolist()}"
                )

    def _why(self, slot: int, context: Context) -> str:
        kind = self.roster.kinds[slot]
        where = " or ".join(
            "x in [{:g}, {:g}], y in [{:g}, {:g}]".format(*np.column_stack([area.low, area.high]).flat)
            for area in self.areas[kind]
        )
        when = ", ".join(f"{name} = {value:g}" for name, value in context.items())
        return (
            f"cannot place {self.roster.name(slot)}{when and f' when {when}'}: other things leave no room for"
            f" its keepout of {self.roster.keepouts[slot]:g} with {where}; widen that area, or lower a count,"
            " keepout or radius"
        )


def _sample_any(areas: list[Box], count: int, rng: np.random.Generator) -> np.ndarray:
    draws = np.array([area.sample(count, rng) for area in areas])
    return draws[rng.integers(len(areas), size=count), np.arange(count)]


@numba.njit(cache=True)
def first_clear(draws: np.ndarray, centres: np.ndarray, clearances: np.ndarray) -> int:
    """The least i with ‖p_i − c_j‖ ≥ r_j for all j, or −1; for draws (n, 2), centres (k, 2), clearances (k,)."""
    for index, (x, y) in enumerate(draws):
        for other in range(len(centres)):
            if math.sqrt((centres[other, 0] - x) ** 2 + (centres[other, 1] - y) ** 2) < clearances[other]:
                break
        else:
            return index
    return -1
