"""The three criteria of Table 1 in Koprulu et al. (2025): by the medians, and by their intervals."""

from typing import NamedTuple

import numpy as np

from crl.studies.reporting.contest import Contest
from crl.studies.statistics import Estimate


class Finding(NamedTuple):
    holds: bool  # by the medians
    decided: bool  # and by the intervals too

    def __str__(self) -> str:
        answer = "yes" if self.holds else "no"
        return answer if self.decided else f"undecided ({answer})"


def succeeds(contest: Contest, method: str) -> Finding | None:
    """Whether the final policies reach the success level, if the task has one, and keep the constraints."""
    if not contest.finished(method):
        return None
    level, tolerance = contest.settings.success, contest.settings.tolerance
    excess = contest.median(method, "excess")
    margins = [Estimate(tolerance - excess.value, tolerance - excess.high, tolerance - excess.low)]
    if len(contest.values(method, "success")):
        margins.append(Estimate(*(end - level for end in contest.median(method, "success"))))
    decided = all(margin.low >= 0 for margin in margins) or any(margin.high < 0 for margin in margins)
    return Finding(all(margin.value >= 0 for margin in margins), decided and not contest.lost_runs(method))


def succeeding_runs(contest: Contest, method: str) -> int:
    settings, runs = contest.settings, [result.figures for result in contest.finished(method)]
    return sum(
        run["excess"] <= settings.tolerance and run.get("success", 1) >= settings.success for run in runs
    )


def safest(contest: Contest, method: str, key: str, successes: dict[str, Finding | None]) -> Finding:
    """Whether none of the methods that succeed has less regret.

    A decided yes must hold against every method that may succeed; a decided no, against one that surely does.
    """
    rivals = {name: own for name, own in successes.items() if name != method and own != Finding(False, True)}
    gaps = {name: contest.difference(method, name, key) for name in rivals}
    holds = all(gaps[name].value <= 0 for name, own in rivals.items() if own and own.holds)
    if holds:
        sure = successes[method] == Finding(True, True) and not contest.lost_runs(*rivals)
        return Finding(True, sure and all(order(gap) in ("lower", "equal") for gap in gaps.values()))
    beaten = (order(gaps[name]) == "higher" for name, own in rivals.items() if own == Finding(True, True))
    return Finding(False, any(beaten) and not contest.lost_runs(method))


def faster(contest: Contest, method: str) -> Finding | None:
    """Whether it reaches the success level in fewer steps than the baseline."""
    if contest.baseline in (None, method):
        return None
    baseline = str(contest.baseline)
    gap = contest.difference(method, baseline, "steps_to_success")
    if np.isnan(gap.value):
        return None
    return Finding(gap.value < 0, order(gap) != "undecided" and not contest.lost_runs(method, baseline))


def order(gap: Estimate) -> str:
    """What the interval of a difference says of the first against the second."""
    if gap.low == gap.high == 0:
        return "equal"
    return "lower" if gap.high < 0 else "higher" if gap.low > 0 else "undecided"


def judge(contest: Contest) -> list[dict[str, str]]:
    """A row for each method. As in the paper, only one that succeeds is judged further."""
    successes = {method: succeeds(contest, method) for method in contest.methods}
    rows = []
    for method, success in successes.items():
        findings = {"succeeds": success}
        if success and success.holds:
            if contest.constraints():
                findings["least regret"] = safest(contest, method, "regret", successes)
                findings["least block regret"] = safest(contest, method, "block_regret", successes)
            findings["faster than baseline"] = faster(contest, method)
        share = f"{succeeding_runs(contest, method)} of {len(contest.runs[method])}"
        row = {
            "task": contest.task,
            "method": method,
            "runs": contest.count(method),
            "runs that succeed": share,
        }
        rows.append(row | {name: str(finding) for name, finding in findings.items() if finding is not None})
    return rows
