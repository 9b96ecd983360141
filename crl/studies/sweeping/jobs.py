"""A run that can be carried out anywhere, and how it is."""

import tempfile
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from crl.core import archive
from crl.studies.folder import Entry
from crl.studies.survey import save_survey
from crl.training.api import Until, resume, train
from crl.training.folder import CHECKPOINT, CONFIG, SUMMARY, RunFolder

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Job:
    entry: Entry
    files: Files  # the run's folder before its first step: every setting, and the task if it is a file
    own: Mapping[str, str]  # the `module:name` components, which only the study file may have imported
    steps: int
    threads: int


def perform(job: Job, path: Path, until: Until) -> str | None:
    """Begin or continue the run, to its end or until told. Returns the account of a failure, if any."""
    try:
        if RunFolder(path).has(CHECKPOINT):
            run = resume(path, progress=False, until=until, **job.own)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                unpack(job.files, Path(scratch))
                choices: dict = {"config": Path(scratch, CONFIG), **job.own}
                run = train(out=path, overwrite=True, progress=False, until=until, **choices)
        save_survey(run)
    except KeyboardInterrupt:
        return None
    except (Exception, SystemExit) as error:
        return account(error)
    return None


def account(error: BaseException) -> str:
    """The cause on one line, and then the traceback."""
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return f"{cause}\n\n{''.join(traceback.format_exception(error))}"


def pack(folder: Path) -> Files:
    files = (file for file in folder.glob("*") if file.is_file() and not file.name.startswith("."))
    return {file.name: file.read_bytes() for file in files}


def unpack(files: Files, folder: Path) -> None:
    """In the order that a run writes them, so that the folder is sound wherever this is cut short."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in sorted(files, key=lambda name: {CONFIG: -1, CHECKPOINT: 1, SUMMARY: 2}.get(name, 0)):
        with archive.atomically(folder / name) as file:
            file.write(files[name])
