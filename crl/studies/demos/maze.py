"""The main job, on its smallest task."""

from pathlib import Path
from typing import Any

from crl.studies.overview import draw_overview
from crl.training.api import train


def demo(out: Path, seed: int) -> dict[str, Any]:
    """SCG leads PPO-Lagrangian the safe way round the maze."""
    run = train("maze", out=out, seed=seed)
    draw_overview(run)
    return run.summary
