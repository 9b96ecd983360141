"""Jobs on processes of this machine. They talk over pipes, and one that dies takes only its run along."""

import contextlib
import threading
from collections import deque
from collections.abc import Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path

from crl.envs.workers import spawn
from crl.studies.folder import StudyFolder
from crl.studies.sweeping.jobs import Job, perform
from crl.studies.sweeping.tally import Tally
from crl.training.course import Course

GRACE_SECONDS = 5


def run_locally(
    jobs: Sequence[Job], study: StudyFolder, workers: int, tally: Tally, stop: threading.Event
) -> None:
    """Once `stop` is set, each running job goes on to the end of its update, and saves a checkpoint."""
    waiting, slots = deque(jobs), [_Slot() for _ in jobs[:workers]]
    try:
        while (waiting and not stop.is_set()) or any(slot.job for slot in slots):
            for slot in slots:
                if stop.is_set():
                    slot.dismiss()
                elif waiting and not slot.job:
                    job = waiting.popleft()
                    slot.begin(job, study.run(job.entry).path.absolute())
            busy = {slot.pipe: slot for slot in slots if slot.job}
            ready = wait(list(busy), timeout=0.2)
            for pipe in filter(ready.__contains__, busy):
                busy[pipe].listen(tally)
    finally:
        for slot in slots:
            slot.dismiss()
        for slot in slots:
            slot.close()


class _Slot:
    """One process, which takes job after job, and is replaced if it dies."""

    def __init__(self) -> None:
        self.process, self.pipe = spawn(_serve)
        self.job: Job | None = None
        self.dismissed = False

    def begin(self, job: Job, path: Path) -> None:
        if not self.process.is_alive():
            self.pipe.close()
            self.process, self.pipe = spawn(_serve)
        self.job = job
        self._send((job, path))

    def listen(self, tally: Tally) -> None:
        """A message is the step that the job has reached, or else what `perform` returned."""
        assert self.job
        try:
            message = self.pipe.recv()
        except (EOFError, OSError):
            self.close()
            message = f"its process died, with status {self.process.exitcode}"
        if isinstance(message, int):
            tally.advance(self.job, message)
        else:
            tally.end(self.job, message)
            self.job = None

    def dismiss(self) -> None:
        if not self.dismissed:
            self.dismissed = True
            self._send(None)

    def close(self) -> None:
        self.pipe.close()
        try:
            self.process.join(GRACE_SECONDS)
        finally:
            if self.process.is_alive():
                self.process.kill()
                self.process.join()

    def _send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # a process that has gone is reported by `listen`
            self.pipe.send(message)


def _serve(pipe: Connection) -> None:
    """Any word during a job stops it at a checkpoint. So does the pipe's closing, if the sweep is killed."""

    def told_to_stop(course: Course) -> bool:
        try:
            pipe.send(course.steps)
            return pipe.poll()
        except OSError:
            return True

    with contextlib.suppress(EOFError, OSError):
        while order := pipe.recv():
            pipe.send(perform(order[0], order[1], told_to_stop))
