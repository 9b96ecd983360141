"""The run folder. Files appear whole; the checkpoint, written last, says how much of each table counts."""

import contextlib
import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import filelock
import tomli_w

from crl.core import archive
from crl.core.errors import InputError
from crl.core.settings import read_toml

FORMAT = 1
CONFIG, CHECKPOINT, POLICY, SUMMARY = "config.toml", "checkpoint.npz", "policy.npz", "summary.json"
TABLES = ("metrics.csv", "episodes.csv", "curriculum.csv")
TIMING, PICTURE, LOCK = "timing.json", "overview.png", ".lock"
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


class Table:
    """A CSV file that grows at each checkpoint."""

    def __init__(self, path: Path) -> None:
        self.path, self.size, self.pending = path, 0, io.StringIO()
        self.writer = csv.writer(self.pending, lineterminator="\n")

    def add(self, header: Iterable[str], rows: Iterable[Sequence[Any]]) -> None:
        if not self.size and not self.pending.tell():
            self.writer.writerow(header)
        # NaN alone differs from itself, and an empty cell is how spreadsheets spell it.
        self.writer.writerows([cell if cell == cell else "" for cell in row] for row in rows)

    def flush(self) -> None:
        """Rows past `size` come from a run that died before its checkpoint, and are dropped."""
        content = (
            self.path.read_bytes()[: self.size] if self.size else b""
        ) + self.pending.getvalue().encode()
        if content:
            with archive.atomically(self.path) as file:
                file.write(content)
        self.size = len(content)
        self.pending.seek(0)
        self.pending.truncate()


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.tables = {name: Table(self.path / name) for name in TABLES}

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def require_free(self, overwrite: bool) -> None:
        """Leftovers of a run that died before it had settings do not count."""
        if self.has(CONFIG):
            if not overwrite:
                raise InputError(
                    f"{self.path} already holds a run: continue it with `crl resume`, or give --overwrite"
                )
            if "format" in read_toml(self.path / CONFIG):
                return
        if self.path.exists() and (
            not self.path.is_dir()
            or any(
                file.name != LOCK and file.suffix != archive.PARTIAL_SUFFIX for file in self.path.iterdir()
            )
        ):
            raise InputError(f"{self.path} is not an empty folder; choose another place for the run")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """One writer at a time. The system lifts the lock if its holder is killed."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another process is training in {self.path}") from None
        with lock:
            yield

    def begin(self, settings: Mapping[str, Any]) -> None:
        """Record the settings, in place of any earlier run's files. The user's own files stay."""
        for name in (SUMMARY, CHECKPOINT, POLICY, TIMING, PICTURE, *TABLES):
            (self.path / name).unlink(missing_ok=True)
        versions = {"python": python_version()} | {name: version(name) for name in LIBRARIES}
        with archive.atomically(self.path / CONFIG) as file:
            tomli_w.dump({"format": FORMAT, **settings, "versions": versions}, file)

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
