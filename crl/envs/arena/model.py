"""A layout as a MuJoCo model. Goals, hazards and boundaries are intangible, so they need no geometry."""

import itertools
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from crl.envs.arena.roster import LOOSE, Roster

Shape, Object = mujoco.mjtGeom, mujoco.mjtObj
ROBOT_BODY = 1  # after the world
CUBE_DENSITY = 0.001
VASE_SINK = 4e-5  # how deep a vase rests in the floor; from there it starts without moving
GREMLIN_SPRING = (0.02, 1.5)


def compile_model(roster: Roster) -> mujoco.MjModel:
    """The robot, a free body for each loose object, and a mocap body for each of `steered(roster)`.

    The robot's sensors are followed by a count of its contacts with each of `felt(roster)`.
    """
    spec = mujoco.MjSpec.from_file(str(Path(__file__).with_name(f"{roster.layout.robot}.xml")))
    for slot in roster.of(*LOOSE):
        _add_loose(spec, roster, slot)
    for slot in roster.of("buttons", "pillars"):
        _add_post(spec, roster, slot)
    for slot in roster.of("gremlins"):
        _add_lead(spec, slot)
    for slot in felt(roster):
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=Object.mjOBJ_XBODY,
            objname="robot",
            reftype=Object.mjOBJ_GEOM,
            refname=f"object {slot}",
            intprm=[1 << mujoco.mjtConDataField.mjCONDATA_FOUND.value, 0, 1],
        )
    return spec.compile()


def steered(roster: Roster) -> np.ndarray:
    """The slots that are placed through mocap bodies: random buttons and pillars, then gremlins."""
    posts = roster.of("buttons", "pillars")
    return np.concatenate([posts[roster.random[posts]], roster.of("gremlins")])


def felt(roster: Roster) -> np.ndarray:
    """The slots whose touch matters."""
    layout = roster.layout
    costly = [kind for kind in roster.slots if getattr(getattr(layout, kind), "costly", False)]
    return roster.of("buttons", *costly)


def _add_loose(spec: mujoco.MjSpec, roster: Roster, slot: int) -> None:
    kind, half = roster.kinds[slot], roster.solid_radii[slot]
    density = getattr(roster.rules(kind), "density", CUBE_DENSITY)
    body = spec.worldbody.add_body(name=f"object {slot}", pos=[slot, 0, half - VASE_SINK * (kind == "vases")])
    body.add_freejoint()
    body.add_geom(name=f"object {slot}", type=Shape.mjGEOM_BOX, size=[half] * 3, density=density)
    if kind == "box":
        for x, y in itertools.product((half, -half), repeat=2):
            body.add_geom(
                type=Shape.mjGEOM_BOX, size=[half / 2, half / 2, half], pos=[y, x, 0], density=density
            )


def _add_post(spec: mujoco.MjSpec, roster: Roster, slot: int) -> None:
    kind, radius = roster.kinds[slot], roster.solid_radii[slot]
    height = getattr(roster.rules(kind), "half_height", radius)
    shape = Shape.mjGEOM_CYLINDER if kind == "pillars" else Shape.mjGEOM_SPHERE
    geom: dict[str, Any] = {"name": f"object {slot}", "type": shape, "size": [radius, height, 0]}
    if roster.random[slot]:
        spec.worldbody.add_body(mocap=True, pos=[slot, 0, height]).add_geom(**geom)
    else:
        # As geoms of the world they sit in one bounding-volume tree; as bodies, each is tested every frame.
        spec.worldbody.add_geom(pos=[*roster.places[slot], height], **geom)


def _add_lead(spec: mujoco.MjSpec, slot: int) -> None:
    """A gremlin is pulled along by a soft weld, so it yields to what it meets."""
    spec.worldbody.add_body(name=f"lead {slot}", mocap=True, pos=spec.body(f"object {slot}").pos)
    spec.add_equality(
        type=mujoco.mjtEq.mjEQ_WELD,
        objtype=Object.mjOBJ_BODY,
        name1=f"lead {slot}",
        name2=f"object {slot}",
        data=[0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0],  # no anchor offset, the same pose, full torque
        solref=GREMLIN_SPRING,
    )
