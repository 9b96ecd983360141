"""What all figures share. They need no display, and users' text in them stays text."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from crl.core.archive import atomically

STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
BLUE, GREY, RED = "#1f5fa8", "#a9afb8", "#c0392b"
COLOURS = (BLUE, "#e67e22", "#2e9e5b", RED, "#8b5cc4", "#8c564b", "#e377c2", "#5d6470", "#b0a818", "#17becf")

Look = dict[str, Any]


def looks_for(methods: Iterable[str]) -> dict[str, Look]:
    """A colour for each, and once those run out, another kind of line."""
    pairs = itertools.cycle(itertools.product(("-", "--", "-.", ":"), COLOURS))
    return {
        method: {"color": colour, "linestyle": line}
        for method, (line, colour) in zip(dict.fromkeys(methods), pairs, strict=False)
    }


@contextlib.contextmanager
def drawing(path: Path, width: float, height: float, pdf: bool = False) -> Iterator[Figure]:
    """A figure of this size in inches, saved when the block ends: as a PNG, and if asked as a PDF."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        with atomically(path) as file:
            figure.savefig(file, format="png", dpi=110)
        if pdf:
            figure.set_layout_engine("none")  # the layout is half the work, and is already done
            with atomically(path.with_suffix(".pdf")) as file:
                figure.savefig(file, format="pdf", metadata={"CreationDate": None})
