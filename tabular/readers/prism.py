"""PRISM's explicit files: NAME.tra, and beside it NAME.lab and any .srew and .trew reward files."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from crl.core.errors import InputError
from tabular.arrays import require_all
from tabular.limits import require_within
from tabular.model import Model
from tabular.readers.listing import Listing, labelled_model, named_actions

KEYS = ["state", "choice", "successor"]


def read(path: Path) -> Model:
    header, rows = _table(path, [*KEYS, "value"], "label")
    state, position, successor = (rows[key].to_numpy(np.int64) for key in KEYS)
    count = int(header[0]) if header[0].isdecimal() else int(np.max([state, successor], initial=0)) + 1
    require_within("states", count)
    actions, action = named_actions(state, position, rows["label"].to_numpy(str))
    listing = Listing(range(count), actions, state, action, successor, rows["value"].to_numpy())
    rewards: dict[str, np.ndarray] = {}
    for name, file in _reward_files(path):
        rewards[name] = rewards.get(name, 0) + _paid(file, rows)
    return labelled_model(listing, rewards, _labels(path.with_suffix(".lab")))


def _table(path: Path, columns: list[str], *optional: str) -> tuple[list[str], pd.DataFrame]:
    """The header's words, and the rows under it. The header is counts, the last of rows, or the word mdp."""
    with path.open(encoding="utf-8-sig") as file:
        header = next((words for line in file if (words := line.partition("#")[0].split())), [""])
        counts = max(len(columns) - 1, 2)
        counted = len(header) == counts and all(word.isdecimal() for word in header)
        if not counted and [word.lower() for word in header] != ["mdp"]:
            raise InputError(f"{path.name} must start with {counts} counts, as an MDP's does, not {header}")
        if counted:
            require_within("states", int(header[0]))
            require_within("transitions", int(header[-1]))
        types = dict.fromkeys(columns[:-1], np.int64) | {"value": float} | dict.fromkeys(optional, str)
        try:
            rows = pd.read_csv(file, sep=r"\s+", comment="#", names=list(types), dtype=types, na_filter=False)
        except (ValueError, OverflowError) as error:
            raise InputError(f"each row of {path.name} must be {' '.join(columns)} ({error})") from None
    if not rows.index.equals(pd.RangeIndex(len(rows))) or (rows[columns[:-1]] < 0).any(axis=None):
        raise InputError(f"each row of {path.name} must be {' '.join(columns)}, numbered from 0")
    if counted and int(header[-1]) != len(rows):
        raise InputError(f"{path.name} announces {header[-1]} rows, but has {len(rows)}")
    return header, rows


def _reward_files(path: Path) -> list[tuple[str, Path]]:
    """NAME.srew is "reward", NAME2.srew "reward2" and NAME.cost.srew "cost", unless its comment names it."""
    found = []
    for file in sorted(path.parent.iterdir()):
        match = re.fullmatch(rf"{re.escape(path.stem)}(\d*)(?:\.(.+))?\.[st]rew", file.name)
        if match and (file.stem == path.stem or not file.with_suffix(".tra").exists()):
            with file.open(encoding="utf-8-sig") as text:
                titled = re.match(r'#\s*Reward structure:?\s*"(.+)"', text.readline())
            found.append((titled[1] if titled else match[2] or f"reward{match[1]}", file))
    return found


def _paid(file: Path, transitions: pd.DataFrame) -> np.ndarray:
    """(n,): what each transition earns by this file."""
    keys = KEYS if file.suffix == ".trew" else KEYS[:1]
    _, rows = _table(file, [*keys, "value"])
    wanted, given = (pd.MultiIndex.from_frame(table[keys]) for table in (transitions, rows))
    require_all(
        given.isin(wanted) & ~given.duplicated(),
        lambda row: (
            f"{file.name} rewards {rows[keys].iloc[row].to_dict()}, which is repeated or has no transition"
        ),
    )
    return np.append(rows["value"].to_numpy(), 0)[given.get_indexer(wanted)]


def _labels(path: Path) -> dict[str, list[int]]:
    """The states of each label, in PRISM's or Storm's spelling. Without the file, state 0 is the start."""
    if not path.exists():
        return {"init": [0]}
    text = path.read_text(encoding="utf-8-sig")
    names, labels = dict(re.findall(r'(\d+)="([^"]*)"', text)), defaultdict(list)
    for state, words in re.findall(r"^[ \t]*(\d+)[: \t](.*)$", text, re.MULTILINE):
        for word in words.split():
            labels[names.get(word, word)].append(int(state))
    return labels
