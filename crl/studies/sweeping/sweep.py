"""`crl.sweep`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from crl.core.errors import InputError
from crl.studies.folder import Manifest, StudyFolder
from crl.studies.sweeping.checks import make_jobs, require_unchanged
from crl.studies.sweeping.cluster import connected, run_on_cluster
from crl.studies.sweeping.grid import read_study
from crl.studies.sweeping.jobs import Job
from crl.studies.sweeping.local import run_locally
from crl.studies.sweeping.tally import Tally
from crl.training.config import usable_cores
from crl.training.folder import RunFolder
from crl.training.process import deferred_stop


def sweep(
    study: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    progress: bool = True,
) -> dict[str, str]:
    """Carry out the runs of a study file that are not yet finished in `out`. Returns each run's status.

    They go to `workers` local processes, by default as many as the cores have room for, or to the Dask
    scheduler at an address. A run that fails is recorded, and stops no other. A dry run only checks.
    """
    if workers is not None and (workers < 1 or scheduler is not None):
        raise InputError("give either a number of workers, at least 1, or a scheduler")
    folder = StudyFolder(out)
    folder.require_usable()
    jobs, manifest = _plan(Path(study))
    if dry_run:
        require_unchanged(jobs, folder)
    else:
        with RunFolder(out).locked():
            require_unchanged(jobs, folder)
            _carry_out(jobs, manifest, folder, workers, scheduler, progress)
    return {entry.folder: folder.status(entry) for entry in manifest.runs}


def _plan(path: Path) -> tuple[list[Job], Manifest]:
    cells, report = read_study(path)
    report.require_among([cell.method for cell in cells])
    jobs = make_jobs(cells)
    return jobs, Manifest(name=path.stem, report=report, runs=[job.entry for job in jobs])


def _carry_out(
    jobs: Sequence[Job],
    manifest: Manifest,
    folder: StudyFolder,
    workers: int | None,
    scheduler: str | None,
    progress: bool,
) -> None:
    left = [job for job in jobs if folder.status(job.entry) != "finished"]
    with (
        contextlib.nullcontext() if scheduler is None else connected(scheduler) as client,
        deferred_stop() as stop,
        Tally(folder, left, len(jobs) - len(left), progress) as tally,
    ):
        folder.save(manifest)
        if strays := folder.strays(manifest):
            tally.say(f"{len(strays)} runs, such as {strays[0]}, are no longer in the study; they are kept")
        tally.say(tally.state())
        if client:
            run_on_cluster(left, folder, client, tally, stop)
        else:
            room = max(usable_cores() // max(job.threads for job in jobs), 1)
            run_locally(left, folder, workers or room, tally, stop)
    if stop.is_set():
        raise KeyboardInterrupt
