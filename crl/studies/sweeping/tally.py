"""How far a sweep has come: live in a terminal, and as a line now and then elsewhere."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from crl.studies.folder import StudyFolder
from crl.studies.sweeping.jobs import Job

SECONDS_BETWEEN_LINES = 60


class Tally:
    """Hears of each job's progress and end, and keeps the account of each failure."""

    def __init__(self, study: StudyFolder, jobs: Sequence[Job], finished: int, shown: bool) -> None:
        self.study, self.total, self.finished, self.failed = study, finished + len(jobs), finished, 0
        self.left = {job.entry.folder: max(job.steps - saved_steps(study, job), 0) for job in jobs}
        self.made, self.last_line = 0, time.monotonic()
        self.start: float | None = None  # the first news: waiting for workers says nothing of their speed
        self.console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)
        columns = BarColumn(), TextColumn("{task.description}")
        self.bar = Progress(*columns, console=self.console, transient=True, refresh_per_second=2)
        self.row = self.bar.add_task(self.state())

    def __enter__(self) -> Self:
        if self.console.is_terminal:
            self.bar.start()
        return self

    def __exit__(self, *_: Any) -> None:
        if self.console.is_terminal:
            self.bar.stop()

    def advance(self, job: Job, steps: int) -> None:
        self._count(job, steps)
        if not self.console.is_terminal and time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            self.say(self.state())

    def end(self, job: Job, failure: str | None) -> None:
        """The job has finished, failed or been stopped."""
        entry, file = job.entry, self.study.failure_file(job.entry)
        file.unlink(missing_ok=True)
        if failure:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(failure, encoding="utf-8", errors="replace")
            self.failed += 1
            self.left[entry.folder] = 0
            self.say(f"{entry.folder} failed: {failure.splitlines()[0]}")
        elif self.study.status(entry) == "finished":
            self.finished += 1
            self._count(job, job.steps)
            self.say(f"{entry.folder} finished; {self.state()}")

    def state(self) -> str:
        """The time left is that of the remaining steps at the speed so far."""
        text = f"{self.finished} of {self.total} runs done" + (
            f", {self.failed} failed" if self.failed else ""
        )
        if self.start is not None and self.made and (left := sum(self.left.values())):
            seconds = (time.monotonic() - self.start) * left / self.made
            text += f", about {timedelta(seconds=round(seconds))} left"
        return text

    def say(self, line: str) -> None:
        self.console.print(line, soft_wrap=True)
        self.last_line = time.monotonic()

    def _count(self, job: Job, steps: int) -> None:
        left = max(job.steps - steps, 0)
        if self.start is None:
            self.start = time.monotonic()
        else:
            self.made += max(self.left[job.entry.folder] - left, 0)
        self.left[job.entry.folder] = left
        total = self.made + sum(self.left.values())
        self.bar.update(self.row, description=self.state(), completed=self.made, total=total)


def saved_steps(study: StudyFolder, job: Job) -> int:
    """The first cell of the last row of the run's metrics."""
    try:
        return int((study.run(job.entry).path / "metrics.csv").read_bytes().splitlines()[-1].split(b",")[0])
    except (IndexError, OSError, ValueError):
        return 0
