"""`crl list` and `crl demo`."""

import inspect
from json import dumps
from pathlib import Path

from rich.console import Console
from rich.table import Table

from crl.cli.flags import JsonFlag
from crl.cli.summary import print_summary
from crl.core.registry import find, registered

HEADINGS = {
    "task": "tasks",
    "learner": "learners",
    "curriculum": "curricula",
    "multiplier": "multipliers",
    "demo": "demos",
}


def show(*, json: JsonFlag = False) -> None:
    """List the installed tasks, learners, curricula, multiplier rules and demos."""
    if json:
        print(dumps({heading: sorted(registered(kind)) for kind, heading in HEADINGS.items()}))
        return
    table = Table.grid(padding=(0, 2))
    for kind, heading in HEADINGS.items():
        table.add_row(heading, style="bold")
        for name in sorted(registered(kind)):
            table.add_row(f"  {name}", (inspect.getdoc(find(kind, name)) or "").partition("\n")[0])
    Console(markup=False, highlight=False, emoji=False).print(table)


def demo(name: str, /, *, out: Path, seed: int = 0, json: JsonFlag = False) -> None:
    """Run a worked example, and draw its figures.

    Args:
        name: A demo from `crl list`.
        out: The folder for its results.
        seed: Fixes the whole demo.
    """
    print_summary(find("demo", name)(out, seed), json, out)
