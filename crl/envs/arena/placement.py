"""Drawing the places of the robot and the objects, by Safety-Gymnasium's rule."""

import itertools
import math
from collections.abc import Mapping

import numba
import numpy as np

from crl.core.errors import InputError
from crl.envs.arena.roster import AWAY, LOOSE, ROBOT, Roster

# An object that fails its draws makes the whole arrangement start over. Nothing is gained by that for the
# robot, which comes first, or for a new goal, so they get ever more.
OBJECT_DRAWS, MANY_DRAWS = 100, (16, 256, 4096, 65536)
# A trial makes far fewer attempts than an episode may, and fewer still where there is much to place.
ATTEMPTS, TRIAL_ATTEMPTS, TRIAL_PLACINGS = 100_000, 2000, 50_000
Context = Mapping[str, float]


class Placer:
    """Places things in the order of their slots, each uniformly where it is clear of those before it."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.layout = roster, roster.layout
        radii = roster.solid_radii
        # Whatever their keepouts, solids do not start inside one another.
        touching = np.add.outer(radii, radii) * np.outer(radii > 0, radii > 0)
        self.clearances = np.maximum(np.add.outer(roster.keepouts, roster.keepouts), touching)
        self.clearances[:, roster.of("circle")] = 0  # its centre is only a mark for the lidar
        self.hazards = roster.of("hazards")
        self.hazard_keepouts = self.clearances[ROBOT, self.hazards]
        # The rectangles of all slots, as (low, high), and where those of each slot begin.
        drawn = set(self._drawn({}).tolist())
        areas = [self._areas(slot) if slot in drawn else [] for slot in range(len(roster))]
        self.areas = np.array([*itertools.chain(*areas)], dtype=float)
        self.first_area = np.cumsum([0, *map(len, areas)])
        self._require_apart(touching)

    def arrange(self, context: Context, rng: np.random.Generator, attempts: int = ATTEMPTS) -> np.ndarray:
        """The centres, (k, 2), for one episode."""
        centres = self.roster.places.copy()
        if "goal_x" in context:
            centres[self.roster.slots["goal"]] = context["goal_x"], context["goal_y"]
        if self.layout.hazards:  # nor does the robot start inside a hazard
            least = np.maximum(self.hazard_keepouts, context.get("hazard_radius", self.layout.hazards.radius))
            self.clearances[ROBOT, self.hazards] = self.clearances[self.hazards, ROBOT] = least
        stuck = _arrange(
            centres, self._drawn(context), self.clearances, self.areas, self.first_area, attempts, rng
        )
        if stuck >= 0:
            raise InputError(self._why(stuck, context))
        return centres

    def move(self, centres: np.ndarray, slot: int, rng: np.random.Generator) -> bool:
        """Draw one centre anew, clear of the others. Returns whether there was room."""
        return _insist(centres, slot, self.clearances[slot], self._areas_of(slot), rng)

    def require_possible(self) -> None:
        """Refuse a layout that can rarely or never be arranged, at the middle or a corner of its contexts."""
        contexts, rng = self.layout.contexts.build(), np.random.default_rng(0)
        low, high = contexts.bounds.low, contexts.bounds.high
        attempts = min(TRIAL_ATTEMPTS, TRIAL_PLACINGS // len(self._drawn({})))
        for values in ((low + high) / 2, *itertools.product(*zip(high, low, strict=True))):
            self.arrange(dict(zip(contexts.names, values, strict=True)), rng, attempts)

    def _drawn(self, context: Context) -> np.ndarray:
        random = self.roster.random.copy()
        if self.layout.contexts.goal_x:
            random[self.roster.slots["goal"]] = False
        if "hazard_count" in context:
            random[self.hazards[random[self.hazards]][round(context["hazard_count"]) :]] = False
        return random.nonzero()[0]

    def _areas(self, slot: int) -> list[list[tuple[float, ...]]]:
        kind, extent = self.roster.kinds[slot], self.layout.extent
        rules = self.roster.rules(kind)
        if rules.within:
            return [list(zip(area.x, area.y, strict=True)) for area in rules.within]
        if (half := extent - rules.keepout) < 0:
            raise InputError(
                f"cannot place the {kind}: the keepout {rules.keepout} exceeds the extent {extent}"
            )
        return [[(-half, -half), (half, half)]]

    def _areas_of(self, slot: int) -> np.ndarray:
        return self.areas[self.first_area[slot] : self.first_area[slot + 1]]

    def _require_apart(self, touching: np.ndarray) -> None:
        """Fixed pillars may overlap, to make walls. A loose object inside another would be shot out."""
        roster, fixed = self.roster, np.flatnonzero(~self.roster.random).tolist()
        for slot, other in itertools.product(np.intersect1d(roster.of(*LOOSE), fixed).tolist(), fixed):
            if slot != other and math.dist(*roster.places[[slot, other]]) < touching[slot, other] - 1e-9:
                raise InputError(
                    f"cannot place {roster.name(slot)} at {roster.places[slot].tolist()}:"
                    f" it overlaps {roster.name(other)} at {roster.places[other].tolist()}"
                )

    def _why(self, slot: int, context: Context) -> str:
        spans = (area.T.flat for area in self._areas_of(slot))
        where = " or ".join("x in [{:g}, {:g}], y in [{:g}, {:g}]".format(*span) for span in spans)
        when = ", ".join(f"{name} = {value:g}" for name, value in context.items())
        return (
            f"cannot place {self.roster.name(slot)}{when and f' when {when}'}: other things leave no room for"
            f" its keepout of {self.roster.keepouts[slot]:g} with {where}; widen that area, or lower a count,"
            " keepout or radius"
        )


@numba.njit(cache=True)
def _arrange(
    centres: np.ndarray,
    drawn: np.ndarray,
    clearances: np.ndarray,
    areas: np.ndarray,
    first_area: np.ndarray,
    attempts: int,
    rng: np.random.Generator,
) -> int:
    """Fill in the drawn slots and return −1, or return the slot that most often found no room."""
    failures = np.zeros(len(centres))
    for _ in range(attempts):
        for slot in drawn:
            centres[slot, 0] = centres[slot, 1] = AWAY
        if not _insist(centres, ROBOT, clearances[ROBOT], areas[: first_area[1]], rng):
            return ROBOT
        for slot in drawn[1:]:
            own = areas[first_area[slot] : first_area[slot + 1]]
            if not _draw(centres, slot, clearances[slot], own, OBJECT_DRAWS, rng):
                failures[slot] += 1
                break
        else:
            return -1
    return int(failures.argmax())


@numba.njit(cache=True)
def _insist(
    centres: np.ndarray, slot: int, clearances: np.ndarray, areas: np.ndarray, rng: np.random.Generator
) -> bool:
    for count in MANY_DRAWS:  # noqa: SIM110 (numba has no generator expressions)
        if _draw(centres, slot, clearances, areas, count, rng):
            return True
    return False


@numba.njit(cache=True)
def _draw(
    centres: np.ndarray,
    slot: int,
    clearances: np.ndarray,
    areas: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> bool:
    """Put the slot at the first of `count` draws p with ‖p − c_j‖ ≥ clearance_j for every other centre."""
    shares = rng.random((count, 2))
    for index in range(count):
        area = areas[int(rng.random() * len(areas)) if len(areas) > 1 else 0]
        x = area[0, 0] + (area[1, 0] - area[0, 0]) * shares[index, 0]
        y = area[0, 1] + (area[1, 1] - area[0, 1]) * shares[index, 1]
        for other in range(len(centres)):
            distance = math.sqrt((centres[other, 0] - x) ** 2 + (centres[other, 1] - y) ** 2)
            if other != slot and distance < clearances[other]:
                break
        else:
            centres[slot, 0], centres[slot, 1] = x, y
            return True
    return False
