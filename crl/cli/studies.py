"""`crl sweep` and `crl report`."""

import shlex
from collections import Counter
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import crl
from crl.cli.flags import JsonFlag


def sweep(
    study: Path,
    /,
    *,
    out: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    json: JsonFlag = False,
) -> int:
    """Carry out a grid of runs. Given again, it finishes what is left.

    Args:
        study: A TOML file with settings at the top, and lists to cross under grid.
        out: The folder for the study; by default under runs/, with the file's name.
        workers: Local processes; by default one for each core.
        scheduler: Use the Dask cluster at this address instead.
        dry_run: Only check the file, and list its runs.
    """
    out = out or Path("runs", study.stem)
    try:
        statuses = crl.sweep(study, out, workers=workers, scheduler=scheduler, dry_run=dry_run)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            "stopped; give the same command again to go on from the checkpoints"
        ) from None
    counts = Counter(statuses.values())
    if json:
        print(dumps({"folder": str(out), "runs": statuses}))
    else:
        for folder, status in statuses.items():
            if dry_run or status != "finished":
                print(f"{status:<11}{out / folder}")
        print(", ".join(f"{count} {status}" for status, count in counts.items()))
        if not dry_run:
            print(f"For tables and figures: {shlex.join(['crl', 'report', str(out)])}")
    return int(not dry_run and counts["finished"] < len(statuses))


def report(
    folder: Path,
    /,
    *,
    out: Path | None = None,
    methods: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    reference: str | None = None,
    baseline: str | None = None,
    success: float | None = None,
    tolerance: float | None = None,
    at: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None,
    json: JsonFlag = False,
) -> None:
    """Write tables, figures and one HTML page for a study or a run.

    Args:
        folder: A study, a run, or any folder of runs.
        out: The folder for the report; by default report/ within the first.
        methods: Show only these, in this order.
        reference: The method that is compared with every other; by default the first.
        baseline: The method to beat in sample efficiency; by default the first without a curriculum.
        success: The success rate that a policy must reach; by default 0.95.
        tolerance: How far it may break a constraint, as a share of the bound or above 0; by default 0.1.
        at: The steps at which to draw the curriculum.
    """
    page = crl.report(
        folder, out, methods=methods, reference=reference, baseline=baseline, success=success,
        tolerance=tolerance, at=at,
    )  # fmt: skip
    print(dumps({"page": str(page)}) if json else page)
