"""What the batched MuJoCo environments promise, whatever the task."""

import contextlib

import numpy as np
import pytest

from crl.core import archive
from crl.core.errors import RunError
from crl.core.registry import find

VARIED = [
    "push-box",
    "hazard-field",
    "SafetyPointGoal2-v0",
    "SafetyCarButton1-v0",
    "SafetyPointCircle2-v0",
    "SafetyAntVelocity-v1",
    "SafetyHumanoidVelocity-v1",
]


def started(name, count, threads=1, seed=0):
    envs = find("task", name)().make(count, threads)
    envs.reset(seed=seed)
    return envs


def play(envs, steps, seed):
    """Everything that the environments say, with a restart of some before every tenth step."""
    rng, said = np.random.default_rng(seed), []
    for step in range(steps):
        mask = ~envs.running | (step % 10 == 0) & (rng.random(envs.num_envs) < 0.2)
        said.append(envs.reset(options={"reset_mask": mask})[0])
        *arrays, info = envs.step(rng.normal(0.5, 1, envs.action_space.shape))
        said += [*arrays, *info.values()]
    return np.concatenate(said, axis=None)


@pytest.mark.parametrize("name", VARIED)
def test_a_saved_state_goes_on_exactly_and_threads_change_nothing(name, tmp_path):
    envs, other = started(name, 4), started(name, 4, threads=2, seed=1)
    play(envs, 30, seed=1)
    archive.save(tmp_path / "state.npz", envs.state_dict())
    other.load_state_dict(archive.load(tmp_path / "state.npz"))
    np.testing.assert_array_equal(play(envs, 30, seed=2), play(other, 30, seed=2))


@pytest.mark.parametrize("name", VARIED)
def test_the_time_limit_truncates_and_an_ended_episode_stands_still(name):
    envs = started(name, 2)
    envs.elapsed[0], actions = envs.max_steps - 1, np.full(envs.action_space.shape, 0.3)
    last, _, terminated, truncated, _ = envs.step(actions)
    assert (terminated.tolist(), truncated.tolist()) == ([False, False], [True, False])
    assert (envs.step(actions)[0] == last).all(axis=1).tolist() == [True, False]
    envs.step(actions)
    envs.running[:] = False
    envs.step(actions)


@pytest.mark.parametrize("name", ["SafetyPointGoal2-v0", "SafetyCarGoal2-v0", "SafetyPointPush1-v0"])
def test_leaving_out_resting_objects_changes_no_step(name):
    """Robots drive at loose objects from afar, so that these rest, wake, slide and come to rest again."""
    envs, plain = started(name, 6), started(name, 6)
    plain.world.resting = contextlib.nullcontext()
    first, left_out = envs.world.poses[:, 0, :2].copy(), []
    for step in range(150):
        towards = (envs.world.poses[:, 0, :2] - envs.positions) @ [1, 1j]
        bearing = np.angle(towards / (envs.world.rotations[:, [0, 3]] @ [1, 1j]))
        if "Point" in name:
            actions = np.column_stack([np.cos(bearing) > 0.7, 3 * bearing])
        else:
            turn = np.angle(np.exp(1j * bearing) * 1j)
            actions = 0.02 * np.column_stack([1 + 4 * turn, 1 - 4 * turn])
        plain.load_state_dict(envs.state_dict())
        ours, expected = (each.step(actions * (step < 120)) for each in (envs, plain))
        np.testing.assert_allclose(envs.world.qpos, plain.world.qpos, rtol=0, atol=1e-6)
        np.testing.assert_array_equal(ours[4]["cost"], expected[4]["cost"])
        left_out.append(envs.world.resting.lifted[:, 1:].mean())
    assert np.mean(left_out) > 0.2
    assert (np.abs(envs.world.poses[:, 0, :2] - first).max(axis=1) > 0.05).sum() >= 2


def test_a_reached_goal_moves_clear_of_everything_and_the_episode_goes_on():
    envs = started("SafetyPointGoal1-v0", 200)
    envs.positions[:] = old = envs.centres[:, 1].copy()
    _, rewards, terminated, _, info = envs.step(np.zeros((200, 2)))
    assert info["success"].all()
    assert not terminated.any()
    np.testing.assert_allclose(rewards, 1)
    gaps = np.linalg.norm(envs.centres - envs.centres[:, 1:2], axis=2)
    assert (np.delete(gaps, 1, axis=1) >= 0.305 + np.array([0.4, *[0.18] * 8, 0.15])).all()
    assert (envs.centres[:, 1] != old).all()


@pytest.mark.parametrize("name", ["SafetyPointGoal0-v0", "SafetyHopperVelocity-v1"])
def test_a_diverging_simulation_is_an_error(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its log here
    envs = started(name, 2)
    envs.batch.qvel[1, 0] = np.nan
    with pytest.raises(RunError, match="environment 1, at step 1"):
        envs.step(np.zeros(envs.action_space.shape))
