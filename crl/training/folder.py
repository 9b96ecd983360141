"""The run folder. Files appear whole; the checkpoint, written last, says how much of each table counts."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import filelock
import tomli_w

from crl.core import archive
from crl.core.errors import InputError
from crl.core.registry import is_installed
from crl.core.settings import read_toml
from crl.core.task import StorableTask
from crl.training.plan import Plan
from crl.training.table import Table

FORMAT = 1
CONFIG, CHECKPOINT, POLICY, SUMMARY = "config.toml", "checkpoint.npz", "policy.npz", "summary.json"
TABLES = ("metrics.csv", "episodes.csv", "curriculum.csv")
TIMING, PICTURE, LOCK = "timing.json", "overview.png", ".lock"
SURVEY, EVENTS = "survey.csv", "events.out.tfevents.*"
LIBRARIES = ("crl-toolkit", "gymnasium", "mujoco", "numpy", "pot", "torch")


def read_settings(path: Path) -> dict[str, Any]:
    """A settings file, which may be a run's own, without its notes on format and versions."""
    settings = read_toml(path)
    found = settings.pop("format", FORMAT)
    if found != FORMAT:
        raise InputError(
            f"{path} has format {found!r}, and this version of crl reads format {FORMAT}; upgrade crl"
        )
    settings.pop("versions", None)
    return settings


def _is_leftover(file: Path) -> bool:
    return file.name == LOCK or file.suffix == archive.PARTIAL_SUFFIX or file.match(EVENTS)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.tables = {name: Table(self.path / name) for name in TABLES}

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def require_free(self, overwrite: bool) -> None:
        """Leftovers of a run that died before it had settings do not count."""
        if self.has(CONFIG) and "format" in read_toml(self.path / CONFIG):
            if not overwrite:
                raise InputError(
                    f"{self.path} already holds a run: choose another folder, continue it with `crl resume`,"
                    " or replace it with `crl train --overwrite`"
                )
        elif self.path.exists() and not (self.path.is_dir() and all(map(_is_leftover, self.path.iterdir()))):
            raise InputError(f"{self.path} is not an empty folder; choose another place for the run")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """One writer at a time. The system lifts the lock if its holder is killed."""
        new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another process is training in {self.path}") from None
        try:
            with lock:
                yield
        finally:
            if new and all(file.name == LOCK for file in self.path.iterdir()):
                shutil.rmtree(self.path)

    @contextlib.contextmanager
    def begun(self, plan: Plan) -> Iterator[None]:
        """Record the plan in place of any earlier run, and undo that if the run fails with nothing saved."""
        settings, made = plan.to_dict(), [self.path / CONFIG]
        with tempfile.TemporaryDirectory(archive.PARTIAL_SUFFIX, ".", self.path) as scratch:
            name, copy = settings["task"]["name"], None
            if isinstance(plan.task, StorableTask) and not is_installed("task", name):
                copy = plan.task.store(Path(scratch))
                settings["task"] = {"name": copy.name}
                if (self.path / copy.name).resolve() == Path(name).resolve():
                    copy = None  # the user's own file is in place
                elif self.has(copy.name) and self.settings().get("task") != settings["task"]:
                    raise InputError(f"the run would overwrite {self.path / copy.name}; move that file first")
            self._replace_settings(settings)
            if copy:
                made.append(copy.replace(self.path / copy.name))
        try:
            yield
        except Exception:
            for path in () if self.has(POLICY) else (*made, *(table.path for table in self.tables.values())):
                path.unlink(missing_ok=True)
            raise

    def _replace_settings(self, settings: Mapping[str, Any]) -> None:
        """An earlier run's files go. The user's own stay."""
        events = [file.name for file in self.path.glob(EVENTS)]
        for name in (SUMMARY, CHECKPOINT, POLICY, TIMING, PICTURE, SURVEY, *TABLES, *events):
            (self.path / name).unlink(missing_ok=True)
        versions = {"python": python_version()} | {name: version(name) for name in LIBRARIES}
        with archive.atomically(self.path / CONFIG) as file:
            tomli_w.dump({"format": FORMAT, **settings, "versions": versions}, file, multiline_strings=True)

    def settings(self) -> dict[str, Any]:
        if not self.has(CONFIG):
            raise InputError(f"{self.path} is not a run folder: it has no {CONFIG}")
        return read_settings(self.path / CONFIG)

    def save_results(self, policy: Mapping[str, Any]) -> None:
        for table in self.tables.values():
            table.flush()
        archive.save(self.path / POLICY, policy)

    def save_checkpoint(self, state: Mapping[str, Any]) -> None:
        """To follow `save_results`."""
        sizes = {name: table.size for name, table in self.tables.items()}
        archive.save(self.path / CHECKPOINT, {"trainer": state, "tables": sizes})

    def load_checkpoint(self) -> dict[str, Any]:
        checkpoint = archive.load(self.path / CHECKPOINT)
        for name, table in self.tables.items():
            table.size = checkpoint["tables"][name]
            if table.size and (not self.has(name) or table.path.stat().st_size < table.size):
                raise InputError(f"{table.path} is missing or shorter than the checkpoint says")
        return checkpoint["trainer"]

    def load_policy(self) -> dict[str, Any]:
        self.settings()
        if not self.has(POLICY):
            raise InputError(f"{self.path} has no policy yet; continue the run with `crl resume`")
        return archive.load(self.path / POLICY)

    def write_json(self, name: str, content: Mapping[str, Any]) -> None:
        with archive.atomically(self.path / name) as file:
            file.write(json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            return json.loads((self.path / name).read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path / name} is missing or damaged: {error}") from error
