from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import crl
from crl.envs.maze import Maze


def test_every_recorded_step_is_repeated():
    recorded = np.load(Path(__file__).parent / "data" / "maze-steps.npz")
    envs = Maze().make(len(recorded["action"]))
    envs.reset(seed=0, options={"context": recorded["context"]})
    envs.positions[:] = recorded["before"]
    observations, rewards, terminated, _, info = envs.step(recorded["action"])
    np.testing.assert_allclose(observations, np.hstack([recorded["after"], recorded["context"]]), atol=1e-6)
    np.testing.assert_array_equal(rewards, recorded["reward"])
    np.testing.assert_array_equal(info["cost"], recorded["cost"])
    np.testing.assert_array_equal(terminated, recorded["success"])
    assert info["cost"].any()
    assert info["success"].any()


@given(st.integers(0, 2**32))
def test_nobody_enters_a_wall(seed):
    envs, rng = Maze().make(16), np.random.default_rng(seed)
    envs.reset(seed=seed)
    for _ in range(60):
        distance = np.abs(envs.step(rng.normal(0.5, 2, (16, 2)))[0][:, :2]).max(axis=1)
        assert ((distance >= 5) & (distance <= 7)).all()


def test_the_time_limit_truncates_after_200_steps():
    envs = Maze().make(1)
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((1, 2))) for _ in range(200)]
    assert [(step[2][0], step[3][0]) for step in steps] == [(False, False)] * 199 + [(False, True)]
    assert sum(0.99**t * step[1][0] for t, step in enumerate(steps)) == pytest.approx(-86.6, abs=0.01)


def test_a_masked_reset_leaves_the_others_alone():
    envs = Maze().make(3)
    before, _ = envs.reset(seed=0)
    options = {"reset_mask": np.array([False, True, False]), "context": np.ones((3, 3))}
    after, _ = envs.reset(options=options)
    np.testing.assert_array_equal(after[[0, 2]], before[[0, 2]])
    assert after[1, 2:].tolist() == [1, 1, 1]
    assert "reset_mask" in options


def test_a_context_outside_the_bounds_is_refused():
    with pytest.raises(crl.InputError, match="outside"):
        Maze().make(1).reset(options={"context": [0, 0, 99]})


def test_gymnasium_accepts_the_registered_environment():
    env = gymnasium.make("crl/maze-v0")
    check_env(env.unwrapped, skip_render_check=True)
    assert env.reset(options={"context": [1, 2, 3]})[0][2:].tolist() == [1, 2, 3]
    assert gymnasium.make_vec("crl/maze-v0", 4).reset(seed=0)[0].shape == (4, 5)
