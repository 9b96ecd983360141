"""Estimates over seeds, with 95% percentile bootstrap intervals. A value may be +∞, for "never"."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 5000
LEAST_SEEDS = 3  # with fewer, a bootstrap says nothing
# Stands in for infinity, so that never − never = 0 and quantiles can interpolate.
_NEVER, _AS_GOOD_AS_NEVER = 1e100, 1e80

Statistic = Callable[..., np.ndarray]


class Estimate(NamedTuple):
    """The ends are NaN where there are too few seeds, and the value too where there are none."""

    value: float
    low: float = np.nan
    high: float = np.nan


def interquartile_mean(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean without the ⌊n/4⌋ lowest and the ⌊n/4⌋ highest values."""
    return stats.trim_mean(values, 0.25, axis=axis)


def estimate(values: np.ndarray, statistic: Statistic = np.median) -> Estimate:
    """The statistic of one value for each seed, (n,)."""
    return _bootstrap(lambda sample, axis: _saturated(statistic(sample, axis=axis)), values)


def difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """median(first) − median(second). The two are resampled independently, and may differ in size."""

    def between_medians(first: np.ndarray, second: np.ndarray, axis: int) -> np.ndarray:
        return _saturated(np.median(first, axis=axis)) - _saturated(np.median(second, axis=axis))

    return _bootstrap(between_medians, first, second)


def ratio(first: np.ndarray, second: np.ndarray) -> Estimate:
    """median(first) / median(second), for positive, finite values. They are resampled as for `difference`."""
    return _bootstrap(lambda a, b, axis: np.median(a, axis=axis) / np.median(b, axis=axis), first, second)


def p_value(first: np.ndarray, second: np.ndarray) -> float:
    """Of Mann and Whitney's two-sided rank test."""
    if not len(first) or not len(second):
        return np.nan
    return 1.0 if len({*first, *second}) == 1 else float(stats.mannwhitneyu(first, second).pvalue)


def _bootstrap(statistic: Statistic, *samples: np.ndarray) -> Estimate:
    """Sorted and seeded, so that the same values give the same interval in any order."""
    data = [np.sort(np.minimum(sample, _NEVER)) for sample in samples]
    seeds = min(map(len, data))
    if not seeds:
        return Estimate(np.nan)
    found = [statistic(*data, axis=-1)]
    if seeds >= LEAST_SEEDS:
        found += stats.bootstrap(
            data, statistic, n_resamples=RESAMPLES, method="percentile", rng=0
        ).confidence_interval
    return Estimate(*(float(np.copysign(np.inf, x) if abs(x) > _AS_GOOD_AS_NEVER else x) for x in found))


def _saturated(values: np.ndarray) -> np.ndarray:
    """A mean that includes a never is never."""
    return np.where(values > _AS_GOOD_AS_NEVER, _NEVER, values)
