"""Does anything grow faster than its job?    python experiments/scaling.py [PART OF A CASE'S NAME ...]

Every case of scaling_cases.py runs at its usual size and at ten times that, or with 1 and 20 constraints, on
one thread, in a process of its own. Times are CPU seconds, a command's start-up included. Memory is how far
the job raises the process's peak, which needs Linux. Rows replace those of the same case in
experiments/results/scaling.csv.
"""

import ctypes
import multiprocessing
import os
import re
import resource
import sys
import tempfile
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pandas as pd
from common import RESULTS
from scaling_cases import CASES, Job

TABLE = RESULTS / "scaling.csv"


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def cost_of(job: Job) -> tuple[float, float]:
    ctypes.CDLL(None).malloc_trim(0)  # or the job would reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    start, held = cpu_seconds(), peak_megabytes()
    job()
    return cpu_seconds() - start, peak_megabytes() - held


def measure(name: str) -> dict:
    case, row = CASES[name], {"case": name}

    def at(size: int) -> tuple[float, float]:
        os.chdir(tempfile.mkdtemp(dir=scratch))
        return cost_of(case.prepare(size))

    with tempfile.TemporaryDirectory() as scratch:
        if not case.is_command:
            at(case.size)  # imports, and compiled kernels
        row |= {"unit": case.unit, "size": case.size}
        row["seconds"], megabytes = at(case.size)
        if case.unit:
            row["large_size"] = case.factor * case.size
            row["large_seconds"], more = at(row["large_size"])
            row["growth"] = row["large_seconds"] / row["seconds"]
            row |= {} if case.is_command else {"megabytes": megabytes, "large_megabytes": more}
    return row


def main(*parts: str) -> None:
    rows = {row["case"]: row for row in pd.read_csv(TABLE).to_dict("records")} if TABLE.exists() else {}
    names = [name for name in CASES if not parts or any(part in name for part in parts)]
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for row in pool.imap(measure, names):
            print(*(f"{cell:.3g}" if isinstance(cell, float) else cell for cell in row.values()), flush=True)
            rows[row["case"]] = row
            table = pd.DataFrame(rows[name] for name in CASES if name in rows)
            table.to_csv(TABLE, index=False, float_format="%.5g")


if __name__ == "__main__":
    main(*sys.argv[1:])
