import numpy as np

import crl
from crl.envs.limits import make_envs
from crl.envs.maze import Maze


class Endless(Maze):
    max_steps = None

    def make(self, count, threads=1):
        envs = super().make(count)
        envs.max_steps = None
        return envs


def run_out(task, problem):
    envs = make_envs(task, problem, 1, 1, episode_limit=300)
    envs.reset(seed=0, options={"context": [0, 6, 1]})
    for length in range(1, 2000):
        observations, _, terminated, truncated, _ = envs.step(np.zeros((1, 2)))
        if terminated[0] or truncated[0]:
            return length, "terminated" if terminated[0] else "truncated", observations[0, 2:].tolist()
    return None


def test_a_horizon_is_terminal_and_its_time_comes_before_the_context():
    assert run_out(Maze(), crl.Problem(crl.Horizon(7))) == (7, "terminated", [7, 0, 6, 1])


def test_a_discounted_episode_is_cut_once_the_discount_is_below_1e_4():
    assert 0.99**917 < 1e-4 < 0.99**916
    assert run_out(Endless(), crl.Problem(crl.Discounted(0.99)))[:2] == (917, "truncated")


def test_the_criterion_that_needs_most_steps_decides():
    problem = crl.Problem(crl.Discounted(0.5), [crl.AtMost("cost", 1, over=crl.Total())])
    assert run_out(Endless(), problem)[0] == 300
    assert run_out(Endless(), crl.Problem(crl.Average())) is None
