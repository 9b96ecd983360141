import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import crl
from crl.studies.curves import binned, first_reached, target_regret, worst_excess
from crl.studies.statistics import difference, estimate, interquartile_mean, p_value, ratio
from crl.studies.survey import survey_contexts

NEVER = np.inf
SAMPLES = st.lists(st.integers(-50, 50), min_size=3, max_size=9).map(lambda values: np.array(values, float))
PROBLEM = crl.Problem(crl.Total(), [crl.AtMost("cost", 0), crl.AtLeast("share", 0.5)])


@pytest.mark.parametrize("count", [3, 5, 9, 21])
def test_the_interval_of_a_median_is_that_of_the_exact_bootstrap(count):
    # A resample's median is at most the k-th value if more than half of its draws are.
    below = binom.sf(count // 2, count, np.arange(1, count + 1) / count)
    assert estimate(np.arange(count, dtype=float)) == (count // 2, *np.searchsorted(below, [0.025, 0.975]))


def test_the_interquartile_mean_is_the_mean_of_the_middle_half():
    values = np.array([-900, 0, 1, 2, 4, 9, 10, NEVER])
    assert estimate(values, interquartile_mean).value == (1 + 2 + 4 + 9) / 4


def test_a_difference_of_medians_has_the_width_of_its_normal_limit():
    rng, count = np.random.default_rng(0), 400
    gap = difference(rng.normal(1, 1, count), rng.normal(0, 1, count))
    assert gap.low < 1 < gap.high
    assert gap.high - gap.low == pytest.approx(2 * 1.96 * np.sqrt(2 * np.pi / 2 / count), rel=0.3)


@given(SAMPLES, SAMPLES)
def test_a_difference_ignores_order_and_follows_a_shift(first, second):
    gap = difference(first, second)
    assert difference(first[::-1] + 7, second) == pytest.approx(np.add(gap, 7))
    assert first.min() - second.max() <= gap.low <= gap.value <= gap.high <= first.max() - second.min()


def test_the_interval_of_a_ratio_reaches_from_the_least_to_the_greatest_of_three_seeds():
    """A resampled median is an extreme in 7 of 27 cases, so each extreme pair has 6.7% of the mass."""
    assert ratio(np.array([1.0, 2, 6]), np.array([4.0, 8, 10])) == pytest.approx((2 / 8, 1 / 10, 6 / 4))


def test_never_is_later_than_any_step_and_ties_with_itself():
    assert estimate(np.array([1, 2, NEVER])) == (2, 1, NEVER)
    assert estimate(np.array([1, 2, NEVER, NEVER])).value == NEVER
    assert difference(np.array([1, 2, 3]), np.full(3, NEVER)) == (-NEVER,) * 3
    assert difference(np.array([1, NEVER]), np.full(2, NEVER)).value == 0


def test_two_seeds_give_no_interval_and_three_no_p_below_a_tenth():
    assert np.isnan(estimate(np.array([1.0, 2.0]))[1:]).all()
    assert p_value(np.array([1, 2, 3]), np.array([4, 5, NEVER])) == pytest.approx(2 / 20)  # 20 = 6 choose 3


def test_bins_weigh_each_update_by_its_episodes():
    steps = [10, 20, 30, 40]
    means = binned(pd.Series([1, 5, np.nan, 2], steps), pd.Series([3, 1, 0, 9], steps), bins=2)
    assert means.to_dict() == {20: (3 * 1 + 5) / 4, 40: 2}


def test_regret_and_excess_count_only_what_breaks_a_bound():
    values = pd.DataFrame([[2, 0.9], [-1, 0.25]], [100, 200])
    assert target_regret(values, PROBLEM).to_dict() == {100: 2, 200: 2.25}
    assert [worst_excess(np.array(row), PROBLEM) for row in ([0.2, 0.25], [2, 1], [-1, 1])] == [0.5, 2, 0]


def test_a_level_is_reached_at_its_first_touch():
    curve = pd.Series([0.5, 0.95, 0.9, 0.96], [10, 20, 30, 40])
    assert (first_reached(curve, 0.95), first_reached(curve, 0.99)) == (20, NEVER)


def test_the_survey_takes_the_centres_of_cells_at_the_least_tolerance():
    points = survey_contexts(crl.Box([0, 0, 0.5], [50, 10, 1]))
    assert np.allclose(points, [(x, y, 0.5) for x in range(1, 50, 2) for y in range(1, 10, 2)])
    assert survey_contexts(crl.Box([3], [3])).tolist() == [[3]]
    assert survey_contexts(crl.Samples([[1, 2], [3, 4]])).tolist() == [[1, 2], [3, 4]]
