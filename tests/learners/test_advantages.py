import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import crl
from crl.learners.advantages import generalised_advantages, lagrangian_advantage, omnisafe_advantage
from crl.learners.critic import Critic, CriticSettings
from crl.learners.learner import Rollout
from crl.learners.policy import Policy


@given(st.integers(0, 2**32), st.floats(0, 1))
def test_advantages_are_the_sum_in_their_definition(seed, decay):
    rng = np.random.default_rng(seed)
    signals, values, following = rng.normal(size=(3, 8, 2, 2))
    ended, discounts = rng.random((8, 2)) < 0.3, np.array([0.9, 1.0])
    errors, expected = signals + discounts * following - values, np.zeros((8, 2, 2))
    for start, env in np.ndindex(8, 2):
        for t in range(start, 8):
            expected[start, env] += (discounts * decay) ** (t - start) * errors[t, env]
            if ended[t, env]:
                break
    np.testing.assert_allclose(
        generalised_advantages(signals, values, following, ended, discounts, decay), expected, atol=1e-12
    )


def test_both_combinations_by_hand():
    advantages, multipliers = np.array([[4.0, 3.0], [0.0, 1.0]]), np.array([3.0])
    assert lagrangian_advantage(advantages, multipliers) == pytest.approx([-1, 1])  # −5 and −3, standardised
    assert omnisafe_advantage(advantages, multipliers) == pytest.approx([-0.5, 0.5])  # (±1 ∓ 3) / 4


def test_a_time_limit_bootstraps_from_the_last_observation_and_a_terminal_does_not():
    rng, settings = np.random.default_rng(0), CriticSettings(scale_values=False)
    policy = Policy(spaces.Box(-9, 9, (1,)), spaces.Discrete(2), settings, rng)
    policy.encoder.adapt(np.array([[0.0], [4.0]]))
    critic = Critic(policy, crl.Problem(crl.Discounted(0.5), [crl.AtLeast("share", 0)]), settings, rng)
    critic.outputs = lambda features: features.repeat(1, 2)  # V(x) = (x − 2) / 2
    rollout = Rollout(
        observations=np.full((2, 2, 1), 2.0),
        draws=np.zeros((2, 2)),
        signals=np.ones((2, 2, 2)),
        next_observations=np.full((2, 2, 1), 8.0),
        terminated=np.array([[True, False], [False, False]]),
        truncated=np.array([[False, True], [False, False]]),
        times=np.zeros((2, 2)),
    )
    advantages, _ = critic.assess(rollout, policy.features(rollout.observations.reshape(4, 1)))
    assert advantages.tolist() == [[1, -1], [2.5, 0.5], [2.5, 0.5], [2.5, 0.5]]
