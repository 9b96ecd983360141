"""Time `tabular.solve` beside cvxpy, HiGHS and Storm: `python experiments/solver_benchmark.py PART...`.

The parts are `peers`, `stress` and `million`; each writes experiments/results/solvers-PART.csv, a row at a
time, and skips the cases that are already there. Times are CPU seconds on one thread. Every solver runs in
a forked process under a time cap, and a capped time is a lower bound. Storm needs `pip install stormpy`.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")

import multiprocessing
import resource
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import solver_rivals as rivals
from scipy.stats import gmean
from solver_cases import garnet, grid, queue

import crl
import tabular

Case = tuple[Callable[..., tabular.Model], int, int, Any]  # family, states, constraints, criterion
USUAL, PATIENT, AVERAGE = crl.Discounted(0.99), crl.Discounted(0.9999), crl.Average()
SIZES = ((garnet, 1000), (garnet, 3000), (grid, 2500), (grid, 10_000), (grid, 40_000))
PARTS: dict[str, list[Case]] = {
    "peers": [(family, states, m, USUAL) for family, states in SIZES for m in (1, 3, 10)],
    "stress": [
        *[(garnet, states, m, USUAL) for states, m in ((10, 1), (100, 1), (300, 3), (100, 100), (1000, 100))],
        *[(grid, states, m, USUAL) for states, m in ((100, 1), (400, 3), (900, 10), (2500, 30))],
        *[(grid, states, 100, USUAL) for states in (400, 900, 2500, 10_000)],
        *[(queue, states, 1, criterion) for criterion in (PATIENT, AVERAGE) for states in (50, 1000, 10_000)],
        (grid, 2500, 3, crl.Discounted(0.99999)),
        (grid, 900, 3, AVERAGE),
        (garnet, 300, 3, AVERAGE),
        (grid, 100, 3, crl.Horizon(30)),
        (garnet, 30, 3, crl.Horizon(20)),
    ],
    "million": [(garnet, 1_000_000, 1, USUAL), (grid, 1_000_000, 1, USUAL)],
}
CAP = 75.0


def timed(set_up: Callable[[], rivals.Timed], cap: float) -> dict[str, float]:
    """The best of up to five runs, within 0.2 seconds. A run that is capped or fails has no value."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_run, args=(set_up, cap, sender))
    child.start()
    child.join()
    if receiver.poll():
        return receiver.recv()
    return {"seconds": cap if child.exitcode == -signal.SIGPROF else np.nan, "value": np.nan}


def _run(set_up: Callable[[], rivals.Timed], cap: float, sender: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Storm's warnings
    run, times = set_up(), []
    while len(times) < 5 and sum(times) < 0.2:
        signal.setitimer(signal.ITIMER_PROF, cap)
        begun = time.thread_time()  # the process clock moves in whole ticks while the timer is armed
        value = run()
        times.append(time.thread_time() - begun)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    sender.send({"seconds": min(times), "value": value, "gigabytes": peak})


def ours(build: Callable[[], tabular.Model]) -> rivals.Timed:
    model = build()
    return lambda: tabular.solve(model).value


def measure(part: str, case: Case) -> dict[str, float]:
    family, *arguments = case
    if part == "million":  # built in the child, so that its peak memory includes the model
        return {f"crl_{key}": x for key, x in timed(partial(ours, partial(family, *arguments)), 600).items()}
    model = family(*arguments)
    results = {"crl": timed(partial(ours, lambda: model), CAP)}
    # Clarabel's default factorisation is the quicker on Garnet models, and QDLDL by far on the others.
    results["cvxpy"] = timed(partial(rivals.plain_cvxpy, model, "auto" if family is garnet else "qdldl"), CAP)
    if part == "peers":  # HiGHS matters only if it beats cvxpy
        method = "highs-ipm" if family is garnet else "highs-ds"
        results["highs"] = timed(partial(rivals.highs, model, method), results["cvxpy"]["seconds"])
        if find_spec("stormpy"):
            results["storm"] = timed(
                partial(rivals.storm, model, 1e-8), max(2, 5 * results["crl"]["seconds"])
            )
    return {
        f"{solver}_{key}": result[key] for solver, result in results.items() for key in ("seconds", "value")
    }


def run_part(part: str) -> pd.DataFrame:
    path = Path(__file__).with_name("results") / f"solvers-{part}.csv"
    path.parent.mkdir(exist_ok=True)
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    for case in PARTS[part]:
        name = {
            "family": case[0].__name__,
            "states": case[1],
            "constraints": case[2],
            "criterion": str(case[3]),
        }
        if not any(name.items() <= row.items() for row in rows):
            rows.append(name | measure(part, case))
            pd.DataFrame(rows).to_csv(path, index=False, float_format="%.12g")
    return pd.DataFrame(rows)


def report(table: pd.DataFrame) -> None:
    print(table.drop(columns=table.filter(like="_value")).round(4).to_string(index=False))
    for label, pattern in (("the better LP solver", "(cvxpy|highs)_seconds"), ("Storm", "storm_seconds")):
        ratios = (table.filter(regex=pattern).min(axis=1) / table["crl_seconds"]).dropna()
        if len(ratios):
            print(f"against {label}: geometric mean {gmean(ratios):.1f}, least {ratios.min():.2f}")


if __name__ == "__main__":
    tabular.solve(garnet(1000, 1))  # load the compiled sweeps once, before any fork
    for chosen in sys.argv[1:] or PARTS:
        report(run_part(chosen))
