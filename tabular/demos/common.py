"""What the demos share. Matplotlib and torch are imported only once a demo runs."""

from pathlib import Path
from typing import Any

import numpy as np

from crl.core.criteria import Discounted
from crl.core.episodes import Episodes
from crl.core.problem import AtLeast, Problem
from crl.training.folder import SUMMARY, RunFolder
from crl.training.verdicts import summarise

SOLVER_TOLERANCE = 1e-8


def discounted_monitoring(first: float, second: float) -> Problem:
    """These shares of the time in R1 and R2, at discount 0.9, where all of the time adds up to 10."""
    return Problem(Discounted(0.9), [AtLeast("R1", 10 * first), AtLeast("R2", 10 * second)])


def claim(out: Path) -> None:
    """Make the folder, refusing one that already holds anything."""
    RunFolder(out).require_free(overwrite=False)
    out.mkdir(parents=True, exist_ok=True)


def conclude(out: Path, problem: Problem, values: np.ndarray, **extras: Any) -> dict[str, Any]:
    """Save and return the verdicts on exact values, (1 + m,), allowing for the solver's tolerance."""
    on_limit = np.isclose(values[1:], problem.bounds, rtol=SOLVER_TOLERANCE, atol=0)
    exact = np.append(values[0], np.where(on_limit, problem.bounds, values[1:]))
    summary = summarise(Episodes.none(problem, 0), problem, exact)
    summary |= {"episodes": None, "values_are": "exact", **extras}
    RunFolder(out).write_json(SUMMARY, summary)
    return summary
