"""A layout's robot and objects as numbered slots, so that the engine can treat them as arrays."""

import numpy as np

from crl.envs.arena.layout import Layout, Objects, Placed

# The order of Safety-Gymnasium's lidars, and of its placing.
KINDS = ("buttons", "goal", "circle", "hazards", "pillars", "vases", "box", "gremlins")
LOOSE = ("vases", "box", "gremlins")
SOLID = ("buttons", "pillars", *LOOSE)
ROBOT, ROBOT_RADIUS = 0, 0.1
AWAY = 1e6  # the coordinates of what is absent or not placed yet: beyond every lidar and keepout


class Roster:
    """Slot 0 is the robot. Each kind that the layout has takes a run of slots, its fixed objects first."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.slots: dict[str, slice] = {}
        self.kinds, places = ["robot"], [np.full((1, 2), AWAY)]
        for kind in KINDS:
            if getattr(layout, kind):
                places.append(self._places(kind))
                self.slots[kind] = slice(len(self.kinds), len(self.kinds) + len(places[-1]))
                self.kinds += [kind] * len(places[-1])
        self.places = np.concatenate(places)  # (k, 2)
        self.random = self.places[:, 0] == AWAY
        self.keepouts = np.array([self.rules(kind).keepout for kind in self.kinds])
        solids = [getattr(layout, kind).radius if kind in SOLID else 0 for kind in self.kinds[1:]]
        self.solid_radii = np.array([ROBOT_RADIUS, *solids])

    def __len__(self) -> int:
        return len(self.kinds)

    def of(self, *kinds: str) -> np.ndarray:
        """The slots of these kinds."""
        return np.flatnonzero(np.isin(self.kinds, kinds))

    def rules(self, kind: str) -> Placed:
        if kind == "circle":
            return Placed(keepout=0)
        return getattr(self.layout, "start" if kind == "robot" else kind)

    def name(self, slot: int) -> str:
        """As in "the goal" or "hazard 3 of 8"."""
        kind = self.kinds[slot]
        if not kind.endswith("s"):
            return f"the {kind}"
        return f"{kind[:-1]} {slot - self.slots[kind].start + 1} of {self.kinds.count(kind)}"

    def _places(self, kind: str) -> np.ndarray:
        things = getattr(self.layout, kind)
        if kind == "circle":
            return np.zeros((1, 2))
        if not isinstance(things, Objects):
            return np.array([things.at or (AWAY, AWAY)])
        count = self.layout.random_hazards if kind == "hazards" else things.count
        return np.concatenate([things.fixed(), np.full((count, 2), AWAY)])
