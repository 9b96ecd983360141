import numpy as np
import pytest

import crl
from crl.core.episodes import Ledger

CRITERIA = (crl.Total(), crl.Horizon(3), crl.Average())
PROBLEM = crl.Problem(crl.Discounted(0.5), [crl.AtMost("x", 0, over) for over in CRITERIA], maximize="x")
EVERYONE = np.array([True])


def episode_of(steps, success=None):
    ledger = Ledger(PROBLEM, 1, 0)
    for index, value in enumerate(steps):
        ledger.record(np.full((1, 4), value), None if success is None else np.array([index == success]))
    return ledger.episodes(EVERYONE)


def test_each_column_follows_its_own_criterion():
    episode = episode_of([1, 2, 4, 8], success=2)
    assert episode.values.tolist() == [[4, 15, 7, 3.75]]
    assert episode.totals.tolist() == [[15] * 4]
    assert episode.success.tolist() == [1]


def test_a_time_average_weighs_episodes_by_their_length():
    both = crl.Episodes.join([episode_of([1]), episode_of([0, 0, 0])])
    assert both.mean(PROBLEM) == pytest.approx([0.5, 0.5, 0.5, 0.25])
    assert np.isnan(both.success).all()
