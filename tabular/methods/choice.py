"""Which method to try first. The choice affects only the time: the certificate judges them all alike."""

from collections.abc import Iterator
from importlib import import_module

from crl.core.criteria import Average
from tabular.methods import columns, interior
from tabular.program import Program, Proposal

METHODS = ("simplex", "columns", "interior", "lp")
SMALL = 2_500  # transitions, up to which the simplex method is the quickest
LP_LIMIT = 5_000_000  # transitions, beyond which only column generation fits into memory


def ranking(program: Program) -> list[str]:
    steps = program.steps
    size = steps * (
        program.dynamics.transitions.nnz + program.dynamics.choice_count * (1 + len(program.limits) / 4)
    )
    if size <= SMALL:
        return ["simplex", "interior", "columns", "lp"]
    if isinstance(program.criterion, Average) and not program.communicating:
        return ["interior", "simplex", "lp"]
    if steps * program.dynamics.transitions.nnz > LP_LIMIT:
        return ["columns"]
    if _columns_first(program, steps):
        return ["columns", "interior", "lp", "simplex"]
    return ["interior", "columns", "lp", "simplex"]


def proposals(method: str, program: Program, tolerance: float) -> Iterator[Proposal]:
    return import_module(f"tabular.methods.{method}").propose(program, tolerance)


def _columns_first(program: Program, steps: int) -> bool:
    """Compare rough times in seconds. Rounds of column generation grow quickly with the constraints."""
    dynamics, m = program.dynamics, len(program.limits)
    rounds = 12 + 7 * m + m**2 / 3
    if steps > 1:
        each = steps * (6e-5 + 1e-8 * dynamics.transitions.nnz)
    elif columns.sweeps_suit(program):
        each = 4e-4 + 2.5e-8 * dynamics.transitions.nnz
    else:
        each = 2e-3 + 1.5e-7 * dynamics.transitions.nnz
    seconds = rounds * (each + 1e-7 * m**2)
    return seconds < interior.seconds(steps * dynamics.choice_count, 0, 0, m) or seconds < interior.estimate(
        program
    )
