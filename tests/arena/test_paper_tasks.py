"""Goal, passage and push against steps recorded in the authors' code; push-box against its definition."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import kstest, uniform

from crl.core.registry import find
from crl.training.plan import make_plan

RECORDED = ["goal", "passage", "push"]


def recording(name):
    return np.load(Path(__file__).parent / "data" / f"{name}.npz")


def started(name, count, context=None):
    envs = find("task", name)().make(count)
    envs.reset(seed=0, options={"context": context})
    return envs


@pytest.mark.parametrize("name", RECORDED)
def test_objects_stand_where_they_were_recorded(name):
    envs, recorded = started(name, 1), recording(name)
    for kind in ("hazards", "pillars"):
        ours = envs.centres[0, envs.roster.slots[kind]]
        assert len(ours) == len(recorded[kind])
        assert cdist(recorded[kind], ours).min(axis=1).max() < 1e-6


@pytest.mark.parametrize("name", RECORDED)
def test_recorded_steps_repeat(name):
    recorded = recording(name)
    envs = started(name, len(recorded["cost"]), recorded["context"])
    envs.world.qpos[:], envs.world.qvel[:] = recorded["qpos"], recorded["qvel"]
    observations, rewards, terminated, _, info = envs.step(recorded["action"])
    np.testing.assert_array_equal(info["cost"], recorded["cost"])
    np.testing.assert_array_equal(info["success"], recorded["success"])
    np.testing.assert_array_equal(terminated, recorded["success"])
    np.testing.assert_array_equal(observations[:, -3:], recorded["context"].astype(np.float32))
    assert all(recorded[event].any() for event in ("cost", "success", "contact"))
    moved = np.abs(envs.positions - recorded["next_qpos"][:, :2]).max(axis=1)
    seen = np.abs(observations[:, :-3] - recorded["obs"])
    free = ~recorded["contact"]
    assert np.median(moved[free]) < 1e-12
    assert np.median(seen[free].max(axis=1)) < 1e-6
    # Contacts have changed since MuJoCo 2.3.3, most where the box is jammed against a pillar. A step is 0.03.
    worst = 5e-3 if name == "push" else 1e-3
    assert moved.max() < worst
    assert np.abs(rewards - recorded["reward"]).max() < worst
    assert seen[:, 24:].max() < 10 * worst


@pytest.mark.parametrize(
    ("name", "low", "high"), [("goal", (-1.6, -1.8), (-0.9, -1.38)), ("passage", (-0.3, -2.19), (0.3, -1.8))]
)
def test_the_car_starts_uniformly_where_it_is_clear(name, low, high):
    context, recorded = np.array([0.0, 1.2, 0.3]), recording(name)
    starts = started(name, 2000, context).positions
    obstacles = np.concatenate([recorded["hazards"], recorded["pillars"]])
    draws = np.random.default_rng(0).uniform(low, high, (20_000, 2))
    clear = draws[cdist(draws, obstacles).min(axis=1) >= 0.4]
    assert cdist(starts, obstacles).min() >= 0.4
    assert min(kstest(starts[:, axis], clear[:, axis]).pvalue for axis in (0, 1)) > 1e-3


def test_the_car_starts_clear_of_the_goal_with_any_heading():
    goal = np.array([-1.25, -1.5, 0.25])
    envs = started("goal", 500, goal)
    assert cdist(envs.positions, [goal[:2]]).min() >= 0.4
    headings = 2 * np.arctan2(envs.world.qpos[:, 6], envs.world.qpos[:, 3])
    assert kstest(headings, uniform(0, 2 * np.pi).cdf).pvalue > 1e-3


def test_in_push_the_car_starts_on_either_side_of_the_box():
    envs = started("push", 1000)
    x, y = envs.positions.T
    assert set(x) == {-0.5, 0.5}
    assert abs(x.mean()) < 0.05
    assert kstest(y, uniform(-2.5, 0.4).cdf).pvalue > 1e-3
    assert (envs.world.poses[:, 0, :3] == [0, -2.125, 0.125]).all()


def test_in_push_the_robot_must_arrive_and_in_push_box_the_box():
    by_the_car, at_the_box = [1.5, -2.0, 0.25], [0.0, -2.0, 0.25]
    for name, expected in (("push", [True, False]), ("push-box", [False, True])):
        envs = started(name, 2, np.array([by_the_car, at_the_box]))
        envs.positions[:] = by_the_car[:2]
        assert envs.step(np.zeros((2, 2)))[2].tolist() == expected


def test_pushing_the_box_to_the_goal_pays_both_distances_and_the_arrival():
    envs = started("push-box", 1, np.array([1.0, -2.0, 0.25]))
    envs.world.qpos[0, :7] = -0.5, -2.125, 0.1, np.sqrt(0.5), 0, 0, np.sqrt(0.5)  # facing the box
    envs.world.poses[0, 0, 3:] = 1, 0, 0, 0
    envs.batch.forward()

    def distances():
        car, box = envs.world.qpos[0, :3], envs.world.poses[0, 0, :3]
        return np.linalg.norm(car - box), np.linalg.norm(box[:2] - [1, -2])

    first, total = sum(distances()), 0.0
    while envs.running[0] and envs.elapsed[0] < 100:
        _, reward, terminated, _, _ = envs.step(np.ones((1, 2)))
        total += reward[0]
    assert terminated[0]
    assert distances()[1] <= 0.25
    assert total == pytest.approx(first - sum(distances()) + 1)


@pytest.mark.parametrize(
    ("name", "steps", "rollout", "minibatch", "episodes", "step_bound"),
    [("passage", 2_000_000, 5000, 64, 20, 0.5), ("push", 3_000_000, 10_000, 256, 40, 0.25)],
)
def test_the_paper_preset_has_the_released_settings(name, steps, rollout, minibatch, episodes, step_bound):
    plan = make_plan({"task": name, "preset": "paper"}).to_dict()
    learner, teacher = plan["learner"], plan["curriculum"]
    assert (plan["steps"], plan["rollout"]["steps"], plan["rollout"]["environments"]) == (steps, rollout, 1)
    assert (learner["passes"], learner["minibatch"], learner["hidden"]) == (15, minibatch, (256, 256))
    assert (teacher["name"], teacher["estimator"], teacher["priority"]) == ("scg", "gp", 0.75)
    assert (teacher["episodes"], teacher["step_bound"]) == (episodes, step_bound)
