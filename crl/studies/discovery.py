"""Runs that no sweep has listed, as a study: their methods are told apart by their settings."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from crl.core.errors import InputError
from crl.studies.folder import INCIDENTAL_SETTINGS, Entry, Manifest, StudyFolder
from crl.studies.names import digest, flatten, label, spell
from crl.training.folder import RunFolder
from crl.training.plan import KINDS

Flat = dict[str, Any]


def discover(study: StudyFolder) -> Manifest:
    """For one run folder, or a folder with runs at any depth."""
    by_task: dict[str, dict[str, Flat]] = defaultdict(dict)
    for folder in study.run_folders():
        run, settings = RunFolder(study.path / folder), {}
        with contextlib.suppress(InputError):  # such a run is listed all the same, and shown as damaged
            settings = flatten(run.settings())
        by_task[_task_label(run, settings)][folder] = settings
    if not by_task:
        raise InputError(f"{study.path} is no study or run, and holds no runs")
    entries = [entry for task, runs in by_task.items() for entry in _entries(task, runs)]
    return Manifest(name=study.path.resolve().name, runs=entries)


def _task_label(run: RunFolder, settings: Flat) -> str:
    """Every layout is copied in under one name, so its content must tell."""
    name = str(settings.get("task", "unknown"))
    copied = "/" not in name and run.has(name)
    return f"{name} {digest((run.path / name).read_bytes())}" if copied else name


def _entries(task: str, runs: dict[str, Flat]) -> list[Entry]:
    entries, everyone = [], list(runs.values())
    for folder, settings in runs.items():
        choices = {key: settings.get(key) for key in _telling_keys(settings, everyone)}
        method = label(choices) or label({kind: settings.get(kind) for kind in ("curriculum", "learner")})
        seed = settings["seed"] if isinstance(settings.get("seed"), int) else 0
        entries.append(Entry(folder=folder, task=task, method=method, seed=seed, choices=choices))
    return sorted(entries, key=lambda entry: (entry.method, entry.seed))


def _telling_keys(own: Flat, runs: Sequence[Flat]) -> list[str]:
    """The settings that vary. A component's own count only among the runs that have that component."""
    keys = dict.fromkeys([*KINDS, *(key for run in runs for key in run)])

    def varies(key: str) -> bool:
        kind, dot, _ = key.partition(".")
        peers = [run for run in runs if not dot or kind not in KINDS or run.get(kind) == own.get(kind)]
        return len({spell(run.get(key)) for run in peers}) > 1

    return [key for key in keys if key not in ("seed", *INCIDENTAL_SETTINGS) and varies(key)]
