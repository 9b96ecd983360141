"""The study folder: a list of the runs that should exist, and a run folder for each that does."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from crl.core import archive
from crl.core.errors import InputError, unknown
from crl.core.settings import Settings, validate
from crl.training.folder import CONFIG, SUMMARY, RunFolder

MANIFEST, FAILURE_SUFFIX = "study.json", ".failure.txt"
# These say how a run is carried out, and not what it computes.
INCIDENTAL_SETTINGS = ("threads", "checkpoint_seconds", "tensorboard")


class ReportSettings(Settings):
    methods: list[str] = Field(default_factory=list)
    """The methods to show, in this order; by default all."""
    reference: str | None = None
    """The method that is compared with every other; by default the first."""
    baseline: str | None = None
    """The method to beat in sample efficiency; by default the first with the curriculum `default`."""
    success: float = Field(default=0.95, gt=0, le=1)
    """The success rate that a policy must reach."""
    tolerance: NonNegativeFloat = 0.1
    """How far it may break a constraint: as a share of the bound, or as a value if the bound is 0."""
    at: list[NonNegativeInt] = Field(default_factory=list, max_length=10)
    """The steps at which the curriculum is drawn; by default five, from the start to the end."""

    def require_among(self, methods: list[str]) -> None:
        for name in (*self.methods, self.reference, self.baseline):
            if name is not None and name not in methods:
                raise unknown("method", name, methods)

    def chosen(self, entries: list["Entry"]) -> list["Entry"]:
        """The runs to show. The reference and the baseline are always among them."""
        if not self.methods:
            return entries
        shown = dict.fromkeys([*self.methods, self.reference, self.baseline])
        return [entry for method in shown for entry in entries if entry.method == method]


class Entry(Settings):
    """One run's place in a study."""

    folder: str
    task: str
    method: str
    seed: int
    choices: dict[str, Any]
    """The settings that set its method apart, by dotted key."""


class Manifest(Settings):
    format: Literal[1] = 1
    name: str
    report: ReportSettings = ReportSettings()
    runs: list[Entry] = Field(min_length=1)


class StudyFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    @property
    def begun(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def require_usable(self) -> None:
        if self.begun:
            self.manifest()
        elif self.path.is_file() or any(self.path.glob("[!.]*")):
            raise InputError(f"{self.path} is neither a study nor an empty folder; choose another place")

    def manifest(self) -> Manifest:
        content = RunFolder(self.path).read_json(MANIFEST)
        try:
            manifest = validate(Manifest, content)
        except InputError as error:
            raise InputError(f"{self.path / MANIFEST} is damaged: {error}") from None
        for entry in manifest.runs:
            if Path(entry.folder).is_absolute() or ".." in Path(entry.folder).parts:
                raise InputError(f"{self.path / MANIFEST} lists {entry.folder}, which is outside the study")
        return manifest

    def save(self, manifest: Manifest) -> None:
        with archive.atomically(self.path / MANIFEST) as file:
            file.write(json.dumps(manifest.model_dump(), indent=1).encode() + b"\n")

    def run(self, entry: Entry) -> RunFolder:
        return RunFolder(self.path / entry.folder)

    def status(self, entry: Entry) -> str:
        if self.run(entry).has(SUMMARY):
            return "finished"
        if self.failure_file(entry).is_file():
            return "failed"
        return "unfinished" if self.run(entry).has(CONFIG) else "missing"

    def failure_file(self, entry: Entry) -> Path:
        """Beside the run's folder, since a run that fails early leaves none. Its first line is the cause."""
        return self.path / f"{entry.folder}{FAILURE_SUFFIX}"

    def run_folders(self) -> list[str]:
        """All that are there, whether or not the study lists them."""
        found = (file.parent for file in self.path.rglob(CONFIG))
        return sorted(folder.relative_to(self.path).as_posix() for folder in found)

    def strays(self, manifest: Manifest) -> list[str]:
        """Runs from an earlier version of the study file."""
        listed = {entry.folder for entry in manifest.runs}
        return [folder for folder in self.run_folders() if folder not in listed]
