"""Jobs on a Dask cluster. A run travels there and back in legs, so no file system need be shared."""

import contextlib
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from crl.core.errors import InputError, RunError
from crl.envs.limits import state_of
from crl.studies.folder import StudyFolder
from crl.studies.sweeping.jobs import Files, Job, account, pack, perform, unpack
from crl.studies.sweeping.tally import Tally, saved_steps
from crl.training.course import Course
from crl.training.folder import SUMMARY

CHECKPOINTS_IN_A_LEG = 3

# torch's thread count belongs to the process, so even a worker with threads trains one run at a time.
_TRAINING = threading.Lock()


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: pip install distributed")
    from distributed import Client

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with contextlib.closing(client):
        yield client


def run_on_cluster(
    jobs: Sequence[Job], study: StudyFolder, client: Any, tally: Tally, stop: threading.Event
) -> None:
    """If a worker dies, Dask gives its leg to another. Once `stop` is set, legs under way are dropped."""

    def send(index: int) -> Any:
        files = pack(study.run(jobs[index].entry).path)
        return client.submit(_leg, _Parcel(jobs[index], files), pure=False, priority=-index)

    if not client.nthreads():
        tally.say("the cluster has no workers yet; waiting for some")
    away = {index: send(index) for index in range(len(jobs))}
    while away and not stop.wait(0.1):
        for index in [index for index, future in away.items() if future.done()]:
            job, (files, failure) = jobs[index], _outcome(away.pop(index))
            if files:
                unpack(files, study.run(job.entry).path)
            tally.advance(job, saved_steps(study, job))
            tally.end(job, failure)
            if not failure and SUMMARY not in files:
                away[index] = send(index)


class _Parcel:
    """Opaque to Dask, which would take apart a dataclass or a dictionary in search of its own keys."""

    def __init__(self, job: Job, files: Files) -> None:
        self.job, self.files = job, files


def _outcome(future: Any) -> tuple[Files, str | None]:
    """Dask raises if a leg cannot be loaded on a worker, or has killed several."""
    if future.cancelled():
        raise RunError("the scheduler was lost; give the command again to go on")
    try:
        return future.result()
    except Exception as error:
        return {}, account(error)


def _leg(parcel: _Parcel) -> tuple[Files, str | None]:
    """On a worker: take the run further, and return its folder."""
    with _TRAINING, tempfile.TemporaryDirectory() as scratch:
        start = time.monotonic()

        def leg_is_over(course: Course) -> bool:
            due = time.monotonic() - start >= CHECKPOINTS_IN_A_LEG * course.config.checkpoint_seconds
            # A pause must not change the result, so a run that cannot save all its state goes in one leg.
            return due and course.resumable and state_of(course.player.envs) is not None

        unpack(parcel.files, Path(scratch))
        failure = perform(parcel.job, Path(scratch), leg_is_over)
        return pack(Path(scratch)), failure
