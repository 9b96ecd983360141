"""Worked examples. Each takes a folder and a seed, leaves its figures there, and returns a summary."""

from pathlib import Path
from typing import Any

from crl.studies.overview import draw_overview
from crl.training.api import train


def maze(out: Path, seed: int) -> dict[str, Any]:
    """SCG leads PPO-Lagrangian the safe way round the maze."""
    run = train("maze", out=out, seed=seed)
    draw_overview(run)
    return run.summary
