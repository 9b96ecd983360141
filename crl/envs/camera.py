"""Pictures of environments from above, drawn by matplotlib, so without a display or OpenGL."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from crl.core.errors import InputError
from crl.core.task import PlanarTask, Task
from crl.envs import colours

PIXELS, DPI = 360, 100


class Camera:
    """Looks at a `PlanarTask`, or at environments that have `draw_map(axes)` and `draw_state(axes, row)`."""

    def __init__(self, task: Task, envs: VectorEnv) -> None:
        self.envs: Any = envs.unwrapped
        figure = Figure(figsize=(PIXELS / DPI,) * 2, dpi=DPI)
        self.canvas, self.axes = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[])
        self.axes.spines[:].set_visible(False)
        if hasattr(self.envs, "draw_map"):
            self.envs.draw_map(self.axes)
        elif isinstance(task, PlanarTask):
            task.draw(self.axes)
        else:
            raise InputError("this task has no map, so it cannot be drawn from above")
        self.axes.set_autoscale_on(False)
        self.canvas.draw()
        self.map, self.lasting = self.canvas.copy_from_bbox(figure.bbox), set(self.axes.get_children())

    def picture(
        self, row: int = 0, path: np.ndarray | None = None, costly: np.ndarray | None = None
    ) -> np.ndarray:
        """One environment now, (360, 360, 3) in RGB, with its path (t, 2) and its costly steps (t,)."""
        getattr(self.envs, "draw_state", self._draw_dot)(self.axes, row)
        if path is not None:
            self.axes.plot(*path.T, color=colours.ROBOT, linewidth=0.8)
        if path is not None and costly is not None:
            self.axes.plot(*path[costly].T, ".", color=colours.COST, markersize=3)
        self.canvas.restore_region(self.map)
        for artist in self.axes.get_children():
            if artist not in self.lasting:
                self.axes.draw_artist(artist)
                artist.remove()
        return np.asarray(self.canvas.buffer_rgba())[..., :3].copy()

    def _draw_dot(self, axes: Any, row: int) -> None:
        if len(context := getattr(self.envs, "context", np.empty((row + 1, 0)))[row]):
            axes.add_patch(Circle(context[:2], context[-1], color=colours.GOAL, alpha=0.6, linewidth=0))
        axes.plot(*self.envs.positions[row], "o", color=colours.ROBOT)
