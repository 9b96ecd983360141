"""A layout as a MuJoCo model."""

from pathlib import Path

import mujoco

from crl.envs.arena.layout import Layout


def compile_model(layout: Layout) -> mujoco.MjModel:
    """The robot and the pillars. Goals and hazards are intangible, so they need no geometry."""
    spec = mujoco.MjSpec.from_file(str(Path(__file__).with_name(f"{layout.robot}.xml")))
    pillars = layout.pillars
    # As geoms of the world they sit in one bounding-volume tree; as bodies, each would be tested every frame.
    for x, y in pillars.centres():
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CYLINDER,
            size=[pillars.radius, pillars.half_height, 0],
            pos=[x, y, pillars.half_height],
        )
    return spec.compile()
