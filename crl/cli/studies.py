"""`crl sweep` and `crl report`."""

import shlex
from collections import Counter
from json import dumps
from pathlib import Path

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


def report() -> None:
    """Draw a run or a study."""
