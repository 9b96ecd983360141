"""Everything that may be given as a task."""

from pathlib import Path
from typing import Any

import gymnasium

from crl.core.errors import InputError
from crl.core.registry import find, registered
from crl.core.settings import Settings
from crl.core.task import Task
from crl.envs.adapter import GymnasiumTask
from crl.envs.checker import attempt


def find_task(name: str) -> Any:
    """What a registered name, a file or `module:attribute` stands for."""
    path = Path(name)
    if name in registered("task") or (":" in name and not path.is_file()) or not path.suffix:
        return find("task", name)
    if not path.is_file():
        raise InputError(f"there is no file {name}")
    return find("file type", path.suffix[1:].lower())(path)


def build_task(source: Any, settings: Settings) -> Task:
    """From a task, a class or function that makes one, or a factory of Gymnasium environments."""
    if isinstance(source, Task) and not isinstance(source, type):
        return source
    if not callable(source):
        raise InputError(f"a task is a name, a Task or a function that makes environments, not {source!r}")
    made = attempt("making the task", source, *([settings] if hasattr(source, "Settings") else []))
    if isinstance(made, Task):
        return made
    if isinstance(made, gymnasium.Env):
        made.close()
    return GymnasiumTask(source)
