import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import crl
from crl.learners.networks import Moments
from crl.learners.policy import Policy, PolicySettings

PLANE = spaces.Box(-np.inf, np.inf, (2,))


def make(observed, acted, available=None, **settings):
    return Policy(observed, acted, PolicySettings(**settings), np.random.default_rng(0), available)


@given(st.lists(st.integers(1, 20), min_size=1, max_size=5))
def test_running_moments_are_those_of_all_rows(sizes):
    parts, moments = [np.random.default_rng(size).normal(size, 2, (size, 3)) for size in sizes], Moments(3)
    for part in parts:
        moments.add(part)
    np.testing.assert_allclose(moments.mean, np.vstack(parts).mean(axis=0))
    np.testing.assert_allclose(moments.variance, np.vstack(parts).var(axis=0), atol=1e-12)


def test_gaussian_draws_follow_the_distribution_that_is_trained():
    policy = make(PLANE, spaces.Box(-1, 1, (2,)), deviation=0.3)
    draws = policy.draw(np.ones((20_000, 2)), policy.rng)
    with torch.no_grad():
        trained = policy.actor(policy.features(np.ones((1, 2))))
    np.testing.assert_allclose(draws.mean(axis=0), trained.mean[0], atol=0.01)
    np.testing.assert_allclose(draws.std(axis=0), trained.stddev[0], atol=0.01)


def test_discrete_actions_follow_the_probabilities_and_avoid_barred_ones():
    policy = make(
        spaces.Discrete(2), spaces.Discrete(3, start=5), np.array([[1, 0, 1], [1, 1, 1]], dtype=bool)
    )
    shares = np.bincount(policy(np.zeros(20_000, dtype=int)) - 5) / 20_000
    np.testing.assert_allclose(shares, policy.probabilities([0])[0], atol=0.01)
    assert shares[1] == 0


def test_actions_fill_their_own_bounds():
    actions = make(PLANE, spaces.Box(10, 30, (1,)))(np.zeros((1000, 2)))
    assert (actions.min(), actions.max()) == (10, 30)
    assert 17 < np.median(actions) < 23


def test_acting_changes_nothing_and_a_copy_acts_alike():
    policy, observations = (
        make(PLANE, spaces.Box(-1, 1, (2,))),
        np.random.default_rng(1).normal(3, 2, (50, 2)),
    )
    policy.encoder.adapt(observations)
    copy, first = Policy.from_state_dict(policy.state_dict()), policy(observations, deterministic=True)
    policy(100 * observations)
    for other in (policy, copy):
        np.testing.assert_array_equal(other(observations, deterministic=True), first)
    np.testing.assert_allclose(policy(observations[0], deterministic=True), first[0], atol=1e-6)


@pytest.mark.parametrize(
    ("space", "observations", "cause"),
    [
        (PLANE, np.zeros((4, 3)), r"\(n, 2\)"),
        (PLANE, [[0, np.nan]], "NaN"),
        (spaces.Discrete(3), [3], "below"),
    ],
)
def test_wrong_observations_are_refused(space, observations, cause):
    with pytest.raises(crl.InputError, match=cause):
        make(space, spaces.Discrete(2))(observations)


def test_the_largest_float_is_no_bound():
    largest = np.finfo(np.float32).max
    space = spaces.Box(-largest, largest, (1,))
    policy = Policy(space, space, PolicySettings(scaling="bounds"), np.random.default_rng(0))
    observations = np.array([[1.0], [3.0]])
    policy.encoder.adapt(observations)
    assert policy.features(observations).tolist() == [[-1], [1]]
    assert np.abs(policy(observations)).max() < 10
