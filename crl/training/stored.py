"""A run's own settings, which someone else may have written."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crl.core.errors import InputError
from crl.core.registry import is_installed
from crl.training.plan import KINDS, OPTIONAL, Plan, make_plan, merge, nest

# In place of what trained a policy, where only its task is wanted: a user's own is then not asked for again.
STAND_INS = {"curriculum": "default", "learner": "ppo-lag", "multiplier": "adam"}


def stored_plan(folder: Path, stored: Mapping[str, Any], *changes: Mapping[str, Any]) -> Plan:
    """The plan in stored settings, under the user's changes.

    It imports only components that are installed, or that the changes name again.
    """
    layer, given = nest(stored), merge([nest(change) for change in changes])
    for kind in KINDS:
        table, again = layer.get(kind, {}), given.get(kind, {}).get("name")
        name = str(table.get("name"))
        if is_installed(kind, name) or (kind in OPTIONAL and not table):
            continue
        if again is not None:
            replaced = isinstance(again, str) and is_installed(kind, again)
            layer[kind] = {} if replaced else table | {"name": again}
        elif kind == "task" and _is_task_file(folder, name):
            layer[kind] = table | {"name": folder / name}
        else:
            raise InputError(
                f"this run's {kind} is {name!r}, which is not installed and which a run folder may not"
                f" import; if you trust it, give it again: --{kind} on the command line, {kind}= in Python"
            )
    return make_plan(layer, *changes, recommended=False)


def _is_task_file(folder: Path, name: str) -> bool:
    """A path without a suffix is read as a name, and as a module if the folder's name has a colon."""
    return (
        name == Path(name).name and ":" not in name and bool(Path(name).suffix) and (folder / name).is_file()
    )


def without_none(choices: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that the caller really gave."""
    return {key: value for key, value in choices.items() if value is not None}
