"""`crl solve`. The solver is imported late, so that `crl --help` stays quick."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from crl.cli.flags import NO_PROBLEM_FLAGS, JsonFlag, ProblemFlags
from crl.core.errors import InputError, unknown
from crl.core.problem import Problem, amend

if TYPE_CHECKING:
    from tabular.model import Model

FIGURES = (".png", ".svg", ".pdf")


def solve(
    file: str,
    /,
    *,
    flags: ProblemFlags = NO_PROBLEM_FLAGS,
    initial: str | None = None,
    frontier: str | None = None,
    plot: Path | None = None,
    policy: Path | None = None,
    overwrite: bool = False,
    method: Literal["auto", "simplex", "columns", "interior", "lp"] = "auto",
    tolerance: float = 1e-8,
    as_json: JsonFlag = False,
) -> int:
    """Solve a finite model exactly, with a certificate.

    Parameters
    ----------
    file
        A .csv, .tsv, .npz, .drn or .tra file, or a built-in model: garnet, gridworld, monitoring,
        navigation or queue.
    initial
        Start in the state of this name.
    frontier
        Also list the optimum against the limit of this constraint.
    plot
        Draw the frontier, or else a grid's policy and occupation, into this .png, .svg or .pdf file.
    policy
        Write the whole policy to this CSV file.
    overwrite
        Replace the plot and policy files if they exist.
    method
        Use only this method.
    tolerance
        The largest relative gap that counts as optimal.
    """
    from tabular import display, frontiers, solver, writers

    for path in filter(None, (plot, policy)):
        writers.require_free(path, overwrite)
    model = _open(file) if initial is None else _open(file).starting_at(initial)
    problem = amend(model.problem, flags.changes())
    _respell_signals(model, problem)
    _require_drawable(plot, model.grid is not None or frontier is not None)
    solution = solver.solve(model, problem, method=method, tolerance=tolerance)
    curve = None if frontier is None else frontiers.frontier(model, problem, frontier)
    if policy and solution.policy:
        writers.write_policy(model, solution.policy, policy, overwrite)
    if plot and (curve or solution.policy):
        from tabular import plots

        figure = plots.frontier_figure(curve) if curve else plots.map_figure(model, solution)
        writers.publish(plot, lambda draft: figure.savefig(draft, dpi=150), overwrite)
    if as_json:
        traced = {} if curve is None else {"frontier": curve.rows(), "frontier_error": curve.error}
        print(json.dumps(solution.to_dict() | traced, allow_nan=False))
    else:
        display.show(model, solution, curve)
    return 0 if solution.status == "optimal" else 1


def _open(name: str) -> "Model":
    from tabular.models import BUILT_IN
    from tabular.readers import read

    if name in BUILT_IN:
        return BUILT_IN[name]()
    if not Path(name).suffix and not Path(name).exists():
        raise unknown("built-in model", name, BUILT_IN)
    return read(name)


def _respell_signals(model: "Model", problem: Problem) -> None:
    """Let "fuel_use" in a flag mean the column "Fuel Use", where no other signal could be meant."""
    from tabular.readers.spelling import plain

    for wanted in problem.signals:
        alike = [name for name in model.signals if plain(name) == plain(wanted)]
        if len(alike) == 1 and alike[0] not in problem.signals:
            model.payoffs = {wanted if name in alike else name: paid for name, paid in model.payoffs.items()}
            model.signals = tuple(model.payoffs)


def _require_drawable(plot: Path | None, has_subject: bool) -> None:
    if plot and plot.suffix.lower() not in FIGURES:
        raise InputError(f"--plot must end in {', '.join(FIGURES)}")
    if plot and not has_subject:
        raise InputError("--plot needs --frontier, or a model with a grid")
