"""A CSV or TSV list of transitions: state, action, next_state, probability, then one column per signal."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from crl.core.errors import InputError
from tabular.arrays import Names
from tabular.model import Model
from tabular.readers.listing import Listing
from tabular.readers.sheet import Sheet
from tabular.readers.spelling import COLUMNS, RESERVED, plain, unescaped

WORDS = ("state", "action", "next_state")


def read(path: Path) -> Model:
    sheet = Sheet(path, _column_names, WORDS)
    states, (state, successor) = _numbered(sheet, "state", "next_state")
    actions, (action,) = _numbered(sheet, "action")
    probability = sheet.numbers("probability")
    sheet.require(
        (probability >= 0) & (probability <= 1 + 1e-9), lambda row: f"has the probability {probability[row]}"
    )
    signals = {
        name: sheet.numbers(name)
        for name in sheet.columns
        if name not in COLUMNS and not sheet.is_prose(name)
    }
    if not signals:
        raise InputError("there is no signal; add a column such as reward")
    listing = Listing(states, actions, state, action, successor, probability, _terminated(sheet))
    return listing.model(signals, _initial(sheet, state, len(states)))


def _column_names(cells: list[str]) -> list[str] | None:
    """None if this is not the header. One in capitals or title case has its signals put in lower case too."""
    reserved = [RESERVED.get(plain(cell)) for cell in cells]
    if not {*WORDS, "probability"} <= set(reserved):
        return None
    recased = any(column and cell != cell.lower() for cell, column in zip(cells, reserved, strict=True))
    signals = [unescaped(cell.lower() if recased or cell.lower() == "reward" else cell) for cell in cells]
    names = [column or signal for column, signal in zip(reserved, signals, strict=True)]
    name, count = Counter(filter(None, names)).most_common(1)[0]
    if count > 1:
        raise InputError(f"the header has the column {name!r} twice")
    return names


def _numbered(sheet: Sheet, *columns: str) -> tuple[Names, list[np.ndarray]]:
    """The names in these columns, and the columns as indices. Numbers are sorted; words are not."""
    parts = [sheet.words(column) for column in columns]
    begins = np.cumsum([0] + [len(texts) for texts, _ in parts])
    texts = [unescaped(text) for part, _ in parts for text in part]
    rows = np.concatenate([codes + begin for (_, codes), begin in zip(parts, begins, strict=False)])
    if whole := all(re.fullmatch(r"-?\d{1,15}([.,]0+)?", texts[i]) for i in pd.unique(rows)):
        keys = np.array([int(re.split("[.,]", text)[0]) if text else 0 for text in texts])
    else:
        keys = np.array(texts, dtype=object)
    indices, names = pd.factorize(keys[rows], sort=whole)
    if whole and names[0] == 0 and names[-1] == len(names) - 1:
        return range(len(names)), np.split(indices, len(columns))
    return _distinct(columns[0], tuple(map(str, names))), np.split(indices, len(columns))


def _distinct(kind: str, names: tuple[str, ...]) -> tuple[str, ...]:
    """A mistyped state would have no rows and so end the episode, without a sign that anything is wrong."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(" ".join(name.casefold().split()), name)) != name:
            raise InputError(
                f"the {kind}s {other!r} and {name!r} differ only in case or spacing; use one spelling"
            )
    return names


def _terminated(sheet: Sheet) -> np.ndarray | None:
    if "terminated" not in sheet.columns:
        return None
    flags = sheet.numbers("terminated")
    sheet.require((flags == 0) | (flags == 1), lambda row: f"has {flags[row]} for terminated; write 0 or 1")
    return flags == 1


def _initial(sheet: Sheet, state: np.ndarray, count: int) -> np.ndarray:
    """From the column "initial"; without it, the lowest-numbered state that has rows, or the first word."""
    law = np.zeros(count)
    if "initial" not in sheet.columns:
        law[state.min()] = 1
        return law
    given = sheet.numbers("initial")
    law[state] = given
    sheet.require(
        law[state] == given, lambda row: "has another initial probability than its state's other rows"
    )
    return law
