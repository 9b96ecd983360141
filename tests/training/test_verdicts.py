import numpy as np
import pytest
from scipy import stats

import crl
from crl.training.verdicts import interval, summarise, verdict


def test_equal_weights_give_students_interval():
    values = np.random.default_rng(0).exponential(size=(12, 1))
    _, low, high = interval(values, np.ones((12, 1)))
    assert (low[0], high[0]) == pytest.approx(tuple(stats.ttest_1samp(values[:, 0], 0).confidence_interval()))


def test_the_interval_of_a_time_average_covers_it_95_times_in_100():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 100, (200, 2000))
    _, low, high = interval(rng.binomial(lengths, 0.3) / lengths, lengths)
    assert ((low < 0.3) & (high > 0.3)).mean() == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("events", "bound", "expected"),
    [(0, 0.001, "undecided"), (0, 0.05, "satisfied"), (1, 0, "violated"), (30, 0.35, "undecided")],
)
def test_rare_events_get_the_exact_binomial_interval(events, bound, expected):
    values = np.repeat(np.arange(100)[:, None] < events, 2, axis=1).astype(float)
    episodes = crl.Episodes(values[:, :0], np.ones(100), np.full(100, np.nan), values, values)
    (row,) = summarise(episodes, crl.Problem(crl.Total(), [crl.AtMost("crash", bound)]))["constraints"]
    assert (row["low"], row["high"]) == pytest.approx(tuple(stats.binomtest(events, 100).proportion_ci()))
    assert row["verdict"] == expected


def test_a_verdict_needs_the_whole_interval():
    spans = [(0, 1), (0.5, 1.5), (1.1, 2)]
    assert [verdict(crl.AtMost("x", 1), *span) for span in spans] == ["satisfied", "undecided", "violated"]
    assert [verdict(crl.AtLeast("x", 1), *span) for span in spans] == ["undecided", "undecided", "satisfied"]
