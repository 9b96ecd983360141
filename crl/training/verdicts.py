"""From evaluation episodes to a verdict on each constraint."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, stdtrit

from crl.core.episodes import Episodes, averaged
from crl.core.problem import Constraint, Problem


def interval(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weighted mean x̄ of each column and its 95% Student interval. Both inputs are (n, k), with n ≥ 2.

    The standard error is that of a ratio, √(n/(n−1) · Σ w²(x − x̄)²) / Σ w, which for equal weights is s/√n.
    """
    count, mean = len(values), np.average(values, axis=0, weights=weights)
    error = np.sqrt(count / (count - 1) * ((weights * (values - mean)) ** 2).sum(axis=0)) / weights.sum(
        axis=0
    )
    margin = stdtrit(count - 1, 0.975) * error
    return mean, mean - margin, mean + margin


def binomial_interval(events: int, count: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for a chance."""
    low = betaincinv(events, count - events + 1, 0.025) if events else 0.0
    return low, betaincinv(events + 1, count - events, 0.975) if events < count else 1.0


def estimate(episodes: Episodes, problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean and interval. Episode values of only 0 and 1 are taken as events, which may be rare.

    No sample can show that a chance is exactly 0 or 1, so for such a bound no exception is enough.
    """
    mean, low, high = interval(episodes.values, episodes.weights(problem))
    for column, bound in enumerate(problem.bounds, 1):
        values = episodes.values[:, column]
        if np.isin(values, (0, 1)).all() and not averaged(problem)[column] and not (values == bound).all():
            low[column], high[column] = binomial_interval(int(values.sum()), len(values))
        elif values.min() >= 0:
            low[column] = max(low[column], 0)
    return mean, low, high


def verdict(constraint: Constraint, low: float, high: float) -> str:
    """Decided only if the whole interval is on one side of the bound, up to rounding."""
    rounding = 1e-12 * abs(constraint.bound)
    broken = [constraint.sign * (end - constraint.bound) > rounding for end in (low, high)]
    return "violated" if all(broken) else "undecided" if any(broken) else "satisfied"


def summarise(episodes: Episodes, problem: Problem, exact: np.ndarray | None = None) -> dict[str, Any]:
    """The objective, the success rate and the verdicts. Exact values, (1 + m,), take the estimates' place."""
    estimates = estimate(episodes, problem) if exact is None else (exact,) * 3
    means, lows, highs = (column.tolist() for column in estimates)
    constraints = [
        {
            "name": name,
            "relation": constraint.symbol,
            "bound": float(constraint.bound),
            "criterion": str(problem.criteria[column]),
            "value": means[column],
            "low": lows[column],
            "high": highs[column],
            "verdict": verdict(constraint, lows[column], highs[column]),
        }
        for column, (name, constraint) in enumerate(zip(problem.names, problem.constraints, strict=True), 1)
    ]
    success = None if np.isnan(rate := episodes.success_rate()) else rate
    return {"objective": means[0], "success": success, "constraints": constraints, "episodes": len(episodes)}
