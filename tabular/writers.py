"""Models and tables to files. A file appears whole or not at all, and none is replaced unasked."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crl.core.errors import InputError
from tabular.arrays import Names
from tabular.model import Model
from tabular.policies import Policy, Switching
from tabular.readers import archive
from tabular.readers.spelling import RESERVED, escaped, plain


def write(model: Model, path: Path, overwrite: bool) -> Path:
    writers = {".csv": _csv, ".npz": _npz}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: a model can be saved as .csv or .npz")
    return publish(path, lambda draft: writers[path.suffix.lower()](model, draft), overwrite)


def write_policy(model: Model, policy: Policy, path: Path, overwrite: bool) -> Path:
    """A CSV row for each action that may be taken. A switching policy has phases, and a `switch` column."""
    import pandas as pd

    table = np.array([policy.before, policy.after]) if isinstance(policy, Switching) else policy.probabilities
    *when, state, action = taken = np.nonzero(table)
    columns = {
        "state": _cells(model.states)[state],
        "action": _cells(model.actions)[action],
        "probability": table[taken],
    }
    if isinstance(policy, Switching):
        columns = {"phase": np.where(when[0], "after", "before"), **columns, "switch": policy.switch[state]}
    elif when:
        columns = {"step": when[0], **columns}
    return publish(path, lambda draft: pd.DataFrame(columns).to_csv(draft, index=False), overwrite)


def require_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or ask to overwrite it")


def publish(path: Path, fill: Callable[[Path], object], overwrite: bool) -> Path:
    require_free(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        fill(draft := Path(folder, path.name))
        return draft.replace(path)


def _npz(model: Model, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, **archive.contents(model))


def _csv(model: Model, path: Path) -> None:
    """Each choice's rows repeat its expected signals. The chance of ending gets a row marked `terminated`."""
    import pandas as pd

    if taken := [name for name in model.signals if plain(name) in RESERVED]:
        raise InputError(f"a CSV file reserves the column name {taken[0]!r}; save as .npz instead")
    dynamics, moves = model.dynamics, model.dynamics.transitions.tocoo()
    ends = np.flatnonzero(dynamics.ending)
    choice = np.concatenate([moves.row, ends])
    state, action = (index[choice] for index in np.nonzero(model.available))
    states = _cells(model.states)
    columns = {
        "state": states[state],
        "action": _cells(model.actions)[action],
        "next_state": states[np.concatenate([moves.col, dynamics.owner[ends]])],
        "probability": np.concatenate([moves.data, dynamics.ending[ends]]),
    } | {escaped(name): payoff[choice] for name, payoff in model.payoffs.items()}
    if len(ends):
        columns["terminated"] = (np.arange(len(choice)) >= moves.nnz).astype(int)
    if model.initial[0] != 1 or not isinstance(model.states, range):
        columns["initial"] = model.initial[state]
    pd.DataFrame(columns).iloc[np.argsort(choice, kind="stable")].to_csv(path, index=False)


def _cells(names: Names) -> np.ndarray:
    return (
        np.arange(len(names)) if isinstance(names, range) else np.array([escaped(n) for n in names], object)
    )
