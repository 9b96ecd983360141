"""From cells to jobs, with all that can be refused before anything starts."""

import contextlib
import dataclasses
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from crl.core.errors import InputError
from crl.core.registry import is_installed
from crl.studies.folder import INCIDENTAL_SETTINGS, Entry, StudyFolder
from crl.studies.names import file_name, flatten, spell
from crl.studies.sweeping.grid import Cell
from crl.studies.sweeping.jobs import Job, pack
from crl.training.api import make_course
from crl.training.folder import CONFIG, RunFolder
from crl.training.plan import Plan, make_plan
from crl.training.stored import stored_plan


def make_jobs(cells: Sequence[Cell]) -> list[Job]:
    """Every cell is planned, and each method is built once on each task."""
    jobs: dict[str, Job] = {}
    built: set[tuple[str, str]] = set()
    contents: dict[bytes, bytes] = {}  # a large model is held once, for all its runs
    for cell in cells:
        with _blaming(cell):
            # Runs side by side use the cores better than threads within a run.
            plan = make_plan({"threads": 1}, *cell.layers)
            if (cell.task, cell.method) not in built:
                _require_buildable(plan)
                built.add((cell.task, cell.method))
            job = _job(cell, plan, contents)
            if jobs.setdefault(job.entry.folder.lower(), job) is not job:
                raise InputError(f"two runs would share the folder {job.entry.folder}; rename or drop one")
    return list(jobs.values())


@contextlib.contextmanager
def _blaming(cell: Cell) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        where = f"for {cell.method} on {cell.task}: " if cell.task else ""
        raise InputError(f"{where}{error}") from None


def _require_buildable(plan: Plan) -> None:
    """On the CPU, since the device may be on another machine. Other faults are for the runs to report."""
    try:
        torch.device(plan.config.device)
    except RuntimeError:
        raise InputError(f"device = {plan.config.device!r} is no torch device") from None
    config = plan.config.model_copy(update={"device": "cpu", "threads": 1})
    try:
        make_course(dataclasses.replace(plan, config=config)).close()
    except InputError:
        raise
    except Exception:
        return


def _job(cell: Cell, plan: Plan, contents: dict[bytes, bytes]) -> Job:
    with tempfile.TemporaryDirectory() as scratch, RunFolder(scratch).begun(plan):
        files = {name: contents.setdefault(content, content) for name, content in pack(Path(scratch)).items()}
    own = {kind: part.name for kind, part in plan.components.items() if not is_installed(kind, part.name)}
    if len(files) > 1:  # the task was stored as a file
        del own["task"]
    seed = plan.config.seed
    folder = f"{file_name(cell.task)}/{cell.place}/seed-{seed}"
    entry = Entry(folder=folder, task=cell.task, method=cell.method, seed=seed, choices=cell.choices)
    return Job(entry, files, own, plan.config.steps, plan.config.threads)


def require_unchanged(jobs: Sequence[Job], study: StudyFolder) -> None:
    """The runs that exist must be the ones that the study file, with today's recipes, asks for."""
    begun = [(job, run) for job in jobs if (run := study.run(job.entry)).has(CONFIG)]
    changes = [(run.path, change) for job, run in begun if (change := _change(job, run))]
    if changes:
        path, change = changes[0]
        raise InputError(
            f"{len(changes)} of the runs in {study.path} no longer fit the study. In {path}, {change}."
            " Undo the change, choose another --out, or move those runs away"
        )


def _change(job: Job, run: RunFolder) -> str | None:
    for name in job.files.keys() - {CONFIG}:
        if not run.has(name) or (run.path / name).read_bytes() != job.files[name]:
            return f"{name} differs from the task's file"
    stored, asked = run.settings(), tomllib.loads(job.files[CONFIG].decode())
    del asked["format"], asked["versions"]
    then, now = flatten(stored), flatten(asked)
    if now.keys() > then.keys():  # what a run does not state is at its default
        with contextlib.suppress(InputError):
            then = flatten(stored_plan(run.path, stored, job.own).to_dict()) | then
    for key in now | then:
        if key not in INCIDENTAL_SETTINGS and now.get(key) != then.get(key):
            return f"{key} was {spell(then.get(key))} and is now {spell(now.get(key))}"
    return None
