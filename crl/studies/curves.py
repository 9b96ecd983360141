"""What a run's metrics say about its course, as functions of the step."""

import numpy as np
import pandas as pd

from crl.core.problem import Problem

TRAINING_BINS = 50


def curves(metrics: pd.DataFrame, problem: Problem) -> dict[str, pd.Series]:
    """By column name. Those that the run never measured are left out."""
    metrics = metrics.set_index("steps")
    found = {key: metrics[key] for key in ("regret", "block_regret", "total_cost") if problem.constraints}
    found |= {key: metrics[key] for key in metrics if key.startswith(("target/", "multiplier/"))}
    found |= {key: binned(metrics[key], metrics["episodes"]) for key in metrics if key.startswith("train/")}
    if problem.constraints:
        values = metrics[[f"target/value/{name}" for name in problem.names]].dropna()
        found["target_regret"] = target_regret(values, problem)
    return {key: known for key, curve in found.items() if len(known := curve.dropna())}


def binned(means: pd.Series, counts: pd.Series, bins: int = TRAINING_BINS) -> pd.Series:
    """Σ nᵤ·xᵤ / Σ nᵤ over the updates u in each of equal spans of steps, indexed by the span's end."""
    steps = means.index.to_numpy()
    ends = -(-steps * bins // steps[-1]) * steps[-1] / bins
    counts = counts.where(means.notna(), 0)
    return (means * counts).groupby(ends).sum() / counts.groupby(ends).sum()


def target_regret(values: pd.DataFrame, problem: Problem) -> pd.Series:
    """Σ_k Σ_i [violation of constraint i at evaluation k]₊ so far. `values` is (evaluations, m)."""
    return pd.Series(problem.violations(values.to_numpy()).clip(0).sum(axis=1).cumsum(), values.index)


def first_reached(curve: pd.Series, level: float) -> float:
    """The first step at which the curve is at the level or above, and infinity if it never is."""
    return float(np.min(curve.index[curve >= level].to_numpy(float), initial=np.inf))


def worst_excess(values: np.ndarray, problem: Problem) -> float:
    """max_i [violation_i]₊ / |bound_i|, over the m constraints. A bound of 0 divides by 1."""
    scales = np.where(problem.bounds == 0, 1, np.abs(problem.bounds))
    return float((problem.violations(values) / scales).max(initial=0))
