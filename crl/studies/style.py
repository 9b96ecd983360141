"""What all figures share. They need no display, and users' text in them stays text."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from crl.core.archive import atomically

STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}
BLUE, GREY, RED = "#1f5fa8", "#a9afb8", "#c0392b"


@contextlib.contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches, saved as a PNG when the block ends."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        with atomically(path) as file:
            figure.savefig(file, format="png", dpi=110)
