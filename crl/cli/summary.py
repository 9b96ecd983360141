"""A run's summary on standard output."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

VERDICT_STYLES = {"satisfied": "green", "violated": "red", "undecided": "yellow"}


def print_summary(summary: Mapping[str, Any], as_json: bool, figures: Path | None = None) -> None:
    if as_json:
        print(json.dumps(summary, allow_nan=False))
        return
    console = Console(markup=False, highlight=False, emoji=False)
    facts = Table.grid(padding=(0, 2))
    for key, value in summary.items():
        if key != "constraints" and value is not None:
            facts.add_row(key.replace("_", " "), _cell(value))
    console.print(facts)
    if summary["constraints"]:
        console.print(_verdicts(summary["constraints"]))
    if figures:
        console.print(f"See {figures}", soft_wrap=True)


def _verdicts(constraints: list[Mapping[str, Any]]) -> Table:
    table = Table(
        "constraint", "criterion", "value", "95% interval", "verdict", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for row in constraints:
        table.add_row(
            f"{row['name']} {row['relation']} {row['bound']:g}",
            row["criterion"],
            _cell(row["value"]),
            f"{_cell(row['low'])} to {_cell(row['high'])}",
            Text(row["verdict"], style=VERDICT_STYLES[row["verdict"]]),
        )
    return table


def _cell(value: Any) -> str:
    return f"{value:,}" if type(value) is int else f"{value:.5g}" if isinstance(value, float) else str(value)
