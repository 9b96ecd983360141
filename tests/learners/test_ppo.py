import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import crl
from crl.learners.ppo import clipped_surrogate


def test_the_surrogate_by_hand():
    ratios, advantages = torch.tensor([2.0, 2.0, 0.5, 0.5]), torch.tensor([1.0, -1.0, 1.0, -1.0])
    assert clipped_surrogate(ratios.log(), advantages, 0.2).item() == pytest.approx((1.2 - 2 + 0.5 - 0.8) / 4)


class Bandit(gymnasium.Env):
    """One step, whose signals are a function of the action."""

    observation_space = spaces.Box(0, 1, (1,))

    def __init__(self, actions, outcome):
        self.action_space, self.outcome = actions, outcome

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        reward, info = self.outcome(action)
        return np.zeros(1, np.float32), reward, True, False, info


QUICK = {"rollout.steps": 200, "learner.hidden": [8], "learner.actor_rate": 0.01, "evaluation.episodes": 0}


def test_box_actions_reach_the_optimum_and_its_multiplier(tmp_path):
    # max −(a − 0.8)² subject to a ≤ 0.3 has a = 0.3 and λ = 1.
    def make():
        return Bandit(spaces.Box(-1, 1, (1,)), lambda a: (-((a[0] - 0.8) ** 2), {"cost": a[0]}))

    problem = crl.Problem(crl.Total(), [crl.AtMost("cost", 0.3)])
    run = crl.train(
        make,
        problem,
        out=tmp_path,
        steps=40_000,
        settings=QUICK,
        multiplier={"name": "gradient", "rate": 0.2},
    )
    assert run.summary["constraints"][0]["value"] == pytest.approx(0.3, abs=0.03)
    assert run.table()["multiplier/cost"].iloc[-1] == pytest.approx(1, abs=0.1)


def test_a_mean_that_ran_to_a_bound_comes_back_when_the_multiplier_catches_up(tmp_path):
    # a = 1 is best until λ passes 1, which takes the first 50 of 100 updates.
    def make():
        return Bandit(spaces.Box(-1, 1, (1,)), lambda a: (a[0], {"cost": a[0]}))

    problem = crl.Problem(crl.Total(), [crl.AtMost("cost", -1)])
    run = crl.train(make, problem, out=tmp_path, steps=20_000, settings=QUICK, multiplier={"rate": 0.02})
    assert run.table()["train/value/cost"].max() > 0.9
    assert run.summary["constraints"][0]["value"] < -0.5


def test_discrete_actions_mix_to_meet_two_constraints(tmp_path):
    # The cheapest action may take half of the plays, and the dearest needs a fifth: (0.5, 0.3, 0.2).
    def make():
        return Bandit(spaces.Discrete(3), lambda a: (0.0, {"price": a, "first": a == 0, "last": a == 2}))

    problem = crl.Problem(crl.Total(), [crl.AtMost("first", 0.5), crl.AtLeast("last", 0.2)], minimize="price")
    rule = {"name": "pid", "proportional": 5, "integral": 0.3, "smoothing": 0}
    run = crl.train(make, problem, out=tmp_path, steps=40_000, settings=QUICK, multiplier=rule)
    assert run.policy.probabilities([[0]])[0] == pytest.approx([0.5, 0.3, 0.2], abs=0.04)


class Lever(Bandit):
    """Every step is alike, and pulling ends the episode if `ends`."""

    def __init__(self, outcome, ends):
        super().__init__(spaces.Discrete(2), outcome)
        self.ends = ends

    def step(self, action):
        observation, reward, _, truncated, info = super().step(action)
        return observation, reward, bool(self.ends and action), truncated, info


def test_under_a_time_average_nothing_is_gained_by_ending_an_episode(tmp_path):
    # Quitting at once has the best sum, −2, and the worst average.
    def make():
        return Lever(lambda pull: (-1.0 - pull, {}), ends=True)

    settings = QUICK | {"evaluation.final_episodes": 2, "evaluation.batch_steps": 100}
    run = crl.train(make, crl.Problem(crl.Average()), out=tmp_path, steps=6000, settings=settings)
    assert run.summary["objective"] == pytest.approx(-1, abs=0.1)


def test_steps_past_a_constraints_own_horizon_are_free(tmp_path):
    # A pull earns 1 and is priced at 3, but only the first of the five steps is constrained.
    def make():
        return Lever(lambda pull: (float(pull), {"cost": float(pull)}), ends=False)

    problem = crl.Problem(crl.Horizon(5), [crl.AtMost("cost", 0, over=crl.Horizon(1))])
    rule = {"name": "fixed", "initial": 3}
    settings = QUICK | {"learner.hidden": [32]}
    run = crl.train(make, problem, out=tmp_path, steps=12_000, settings=settings, multiplier=rule)
    assert run.summary["objective"] == pytest.approx(4, abs=0.2)
    assert run.summary["constraints"][0]["value"] < 0.1
