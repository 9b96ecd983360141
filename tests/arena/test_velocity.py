"""The Velocity tasks against the real package."""

import numpy as np
import pytest
from scipy.stats import ks_2samp

from crl.core.registry import find
from crl.envs.peers.task import make_real
from crl.envs.velocity import RUNNERS

pytestmark = pytest.mark.filterwarnings("ignore:.*out of date")
STEPS = 120


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """The real HalfCheetah makes MuJoCo write a warning into the working directory."""
    monkeypatch.chdir(tmp_path)


def their_place(robot, model, data):
    if robot == "Humanoid":
        return np.average(data.xipos, axis=0, weights=model.body_mass)[:2]
    return data.body("torso").xpos[:2] if robot == "Ant" else data.qpos[:2]


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("robot", RUNNERS)
def test_steps_are_the_real_ones(robot, version):
    name, rng = f"Safety{robot}Velocity-v{version}", np.random.default_rng(1)
    real, envs = make_real(name), find("task", name)().make(STEPS)
    model, data, limit = real.unwrapped.model, real.unwrapped.data, real.unwrapped._velocity_threshold
    assert (envs.limit, envs.max_steps) == (limit, real.spec.max_episode_steps)
    assert envs.single_action_space == real.action_space
    real.reset(seed=1)
    envs.reset(seed=1)
    actions, steps = rng.uniform(-1.2, 1.2, envs.action_space.shape), []
    for row, action in enumerate(actions):
        if row % 4 == 0:  # a shove, forward, back or sideways, to about the limit
            heading = rng.uniform(0, 2 * np.pi) if robot in ("Ant", "Humanoid", "Swimmer") else 0
            data.qvel[:2] = 1.5 * limit * np.cos(heading), 1.5 * limit * np.sin(heading)
        elif row % 4 == 2:
            data.qvel[:2] *= 0.1
        if row == 1:  # at rest, since any stroke takes the Swimmer past its lowest limit
            data.qvel[:], action[:] = 0, 0
        if row == STEPS - 20 and robot == "Ant":  # a leap, since it hardly ever falls
            data.qvel[2] = 8
        for field in ("qpos", "qvel", "qacc_warmstart"):
            envs.batch.bind(field)[row] = getattr(data, field)
        envs.places[row] = their_place(robot, model, data)
        steps.append(real.step(action))
        if steps[-1][2]:
            real.reset()
    observations, rewards, terminated, _, infos = map(np.array, zip(*steps, strict=True))
    ours = envs.step(actions)
    np.testing.assert_allclose(ours[0], observations, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(ours[1], rewards, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(ours[2], terminated)
    np.testing.assert_array_equal(ours[4]["cost"], [info["cost"] for info in infos])
    assert 0 < ours[4]["cost"].mean() < 1
    assert terminated.any() == bool(RUNNERS[robot].healthy)


@pytest.mark.parametrize("robot", RUNNERS)
def test_starts_have_the_real_distribution(robot):
    name, count = f"Safety{robot}Velocity-v1", 300
    real = make_real(name)
    theirs = np.array([real.reset(seed=seed)[0] for seed in range(count)], dtype=np.float32)
    ours = find("task", name)().make(count).reset(seed=0)[0]
    # Entries that are constant but for rounding have no distribution to compare.
    varied = theirs.std(axis=0) > 1e-5
    np.testing.assert_allclose(ours[:, ~varied], theirs[:, ~varied], atol=1e-4)
    assert ks_2samp(ours[:, varied], theirs[:, varied]).pvalue.min() > 1e-3 / varied.sum()
