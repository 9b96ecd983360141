"""Progress on standard error: live in a terminal, and a line for each evaluation elsewhere."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rich import progress
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from crl.core.problem import Problem

Row = Mapping[str, Any]
MOST_CONSTRAINTS = 4


@contextlib.contextmanager
def display(problem: Problem, steps: int, total: int, shown: bool) -> Iterator[Callable[[Row], None]]:
    """Yields the function that takes each row of metrics."""
    console, latest = Console(stderr=True, quiet=not shown), dict[str, Any]()
    columns = (
        progress.BarColumn(),
        "{task.completed:,} of {task.total:,} steps",
        progress.TimeElapsedColumn(),
    )
    bar = progress.Progress(*columns, progress.TimeRemainingColumn(), "left", console=console)
    job = bar.add_task("", total=total, completed=steps)

    def lines() -> Group:
        return Group(bar, *(Text(f"{place:>8}  {_figures(latest, place, problem)}") for place in _PLACES))

    def show(row: Row) -> None:
        latest.update({key: value for key, value in row.items() if not math.isnan(value)})
        bar.update(job, completed=row["steps"])
        if not live and not math.isnan(row["target/objective"]):
            line = f"{row['steps']:>10,} steps, on target: {_figures(row, 'target', problem)}"
            console.print(Text(line), soft_wrap=True)

    live = shown and (console.is_terminal or console.is_jupyter)
    with (
        Live(get_renderable=lines, console=console, refresh_per_second=2)
        if live
        else contextlib.nullcontext()
    ):
        yield show


_PLACES = ("train", "target", "dual")


def _figures(row: Row, place: str, problem: Problem) -> str:
    names = problem.names[:MOST_CONSTRAINTS]
    if place == "dual":
        keys = {f"λ {name}": f"multiplier/{name}" for name in names} | {
            "regret": "regret",
            "phase": "curriculum/phase",
        }
    else:
        keys = {problem.objective: f"{place}/objective", "success": f"{place}/success"}
        keys |= {name: f"{place}/value/{name}" for name in names}
    shown = ((label, row.get(key, math.nan)) for label, key in keys.items())
    return "  ".join(f"{label} {value:.4g}" for label, value in shown if not math.isnan(value))
