"""The report's tables: each as numbers for a CSV file, and as text for people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crl.studies.reporting.contest import Contest, Measure
from crl.studies.reporting.criteria import judge, order
from crl.studies.results import Result, runs_table
from crl.studies.statistics import Estimate, Statistic, estimate, p_value

CRITERIA = ("succeeds", "least regret", "least block regret", "faster than baseline")


@dataclass(frozen=True)
class Table:
    data: pd.DataFrame
    shown: pd.DataFrame


def runs(results: list[Result]) -> Table:
    """The text has one column for all the constraints, since tasks differ in theirs."""
    data = runs_table(results)
    columns = ["task", "method", "seed", "status", "success", "objective", "constraints"]
    columns += ["steps_to_success", "regret", "block_regret", "note"]
    shown = data.assign(constraints=[_verdicts(result) for result in results]).reindex(columns=columns)
    shown = shown.map(lambda cell: number(cell) if isinstance(cell, float) else str(cell))
    return Table(data, shown.loc[:, (shown != "").any()].rename(columns=lambda key: key.replace("_", " ")))


def _verdicts(result: Result) -> str:
    names, figures = result.problem.names if result.problem else (), result.figures
    return "; ".join(
        f"{name} {number(figures[f'value/{name}'])}, {figures[f'verdict/{name}']}" for name in names
    )


def criteria(contests: Sequence[Contest]) -> Table:
    rows = [row for contest in contests for row in judge(contest)]
    table = pd.DataFrame(rows, columns=["task", "method", "runs", "runs that succeed", *CRITERIA], dtype=str)
    table = table.fillna("")
    return Table(table, table)


def estimates(contest: Contest, statistic: Statistic) -> Table:
    def cell(method: str, measure: Measure) -> tuple[dict[str, Any], str]:
        values = contest.values(method, measure.key)
        found = estimate(values, statistic)
        return {"seeds": len(values), **found._asdict()}, interval(found)

    return _by_method_and_measure(contest, contest.methods, cell)


def comparisons(contest: Contest) -> Table:
    """The reference's median minus each other method's."""
    reference = contest.reference

    def cell(method: str, measure: Measure) -> tuple[dict[str, Any], str]:
        gap = contest.difference(reference, method, measure.key)
        verdict = "undecided" if contest.lost_runs(reference, method) else order(gap)
        p = p_value(contest.values(reference, measure.key), contest.values(method, measure.key))
        row = {"reference": reference, "difference": gap.value, "low": gap.low, "high": gap.high}
        text = f"{verdict}: {interval(gap, infinity='inf')}" if not np.isnan(gap.value) else ""
        return row | {"reference_is": verdict, "p": p}, text

    return _by_method_and_measure(
        contest, [method for method in contest.methods if method != reference], cell
    )


def _by_method_and_measure(
    contest: Contest, methods: Sequence[str], cell: Callable[[str, Measure], tuple[dict[str, Any], str]]
) -> Table:
    """The numbers have a row for each pair; the text has a row for each method, and the main measures."""
    every, main = contest.all_measures(), contest.main_measures()
    cells = {(method, measure): cell(method, measure) for method in methods for measure in every}
    data = [
        {"task": contest.task, "method": method, "measure": measure.key} | row
        for (method, measure), (row, _) in cells.items()
    ]
    shown = [[method, contest.count(method), *(cells[method, m][1] for m in main)] for method in methods]
    return Table(
        pd.DataFrame(data), pd.DataFrame(shown, columns=["method", "runs", *(m.title for m in main)])
    )


def interval(found: Estimate, infinity: str = "never") -> str:
    value, low, high = (number(end, infinity) for end in found)
    return f"{value} [{low}, {high}]" if low else value


def number(value: float, infinity: str = "never") -> str:
    """Three significant digits."""
    if not np.isfinite(value):
        return "" if np.isnan(value) else infinity if value > 0 else f"-{infinity}"
    rounded = float(f"{value:.3g}") + 0.0  # adding 0 turns −0 into 0
    scale, suffix = next((pair for pair in ((1e6, "M"), (1e3, "k")) if abs(rounded) >= pair[0]), (1, ""))
    return f"{rounded / scale:g}{suffix}"
