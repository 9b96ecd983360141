"""A table as CSV, Markdown and LaTeX. In each, users' text stays text."""

import re
from typing import Any

import pandas as pd

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[*"}  # after a row's end, these would be its arguments
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def as_csv(table: pd.DataFrame) -> str:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    return table.map(inert).to_csv(index=False, float_format="%.8g", lineterminator="\n")


def as_markdown(table: pd.DataFrame) -> str:
    """Brackets are left alone unless they would make a link."""

    def line(cells: Any) -> str:
        escaped = (re.sub(r"([\\`*_<>|~&$]|(?<=\])[(\[])", r"\\\1", _one_line(cell)) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    return "".join(map(line, [table.columns, ["---"] * table.shape[1], *table.to_numpy()]))


def as_latex(table: pd.DataFrame) -> str:
    """A tabular, with the rules of the package booktabs."""

    def escaped(cell: str) -> str:
        return _one_line(cell).translate(_LATEX)

    return table.map(escaped).rename(columns=escaped).to_latex(index=False, escape=False)


def _one_line(text: str) -> str:
    return " ".join(text.split())
