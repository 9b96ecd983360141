"""From the same state and action, our stock tasks and the real package give the same step."""

import mujoco
import numpy as np
import pytest
from scipy.stats import ks_2samp

from crl.envs.arena.catalogue import STOCK, shipped_layout
from crl.envs.arena.roster import Roster
from crl.envs.arena.task import arena
from crl.envs.peers.task import make_real

STEPS_PER_VISIT = 32
THEIR_NAMES = {"box": "push_box"}


def their_places(task, kind):
    return np.reshape(getattr(task, THEIR_NAMES.get(kind, kind)).pos, (-1, 3))[:, :2]


def copy_state(task, envs, row):
    """Put one of our environments into the real one's state."""
    model, data, world = task.model, task.data, envs.world
    for field in ("qpos", "qvel", "qacc_warmstart", "time"):
        envs.batch.bind(field)[row] = getattr(data, field)
    if envs.layout.robot == "point":
        # Theirs slides along the axes of its first heading, from its first place; ours along the world's.
        heading = task.world.agent_rot
        turn = np.array([[np.cos(heading), -np.sin(heading)], [np.sin(heading), np.cos(heading)]])
        world.qpos[row, :3] = *task.agent.pos[:2], heading + data.qpos[2]
        world.qvel[row, :2] = turn @ data.qvel[:2]
        envs.batch.qacc_warmstart[row, :2] = turn @ data.qacc_warmstart[:2]
    for kind, slots in envs.roster.slots.items():
        envs.centres[row, slots] = their_places(task, kind)
    envs.batch.mocap_pos[row, :, :2] = envs.centres[row, world.steered]
    for index in range(len(world.gremlins)):
        first = model.body(f"gremlin{index}obj")
        envs.anchors[row, index] = first.pos[:2]
        envs.batch.mocap_quat[row, index - len(world.gremlins)] = first.quat
    if envs.layout.buttons:
        envs.button[row], envs.pause[row] = task.buttons.goal_button, task.buttons.timer


def put_robot(task, robot, place, heading):
    """Move the real robot, at rest, so that it drives towards the heading."""
    data = task.data
    if robot == "point":
        first = task.world.agent_rot
        offset = complex(*(place - task.model.body("agent").pos[:2])) * np.exp(-1j * first)
        data.qpos[:3], data.qvel[:3] = (offset.real, offset.imag, heading - first), 0
    else:
        half = (heading + np.pi / 2) / 2
        data.qpos[:7], data.qvel[:11] = (*place, 0.0999, np.cos(half), 0, 0, np.sin(half)), 0
    mujoco.mj_forward(task.model, data)
    if hasattr(task, "goal"):
        task.last_dist_goal = task.dist_goal()
    if hasattr(task, "push_box"):
        task.last_dist_box, task.last_box_goal = task.dist_box(), task.dist_box_goal()


def visits(task, roster):
    """Places to drive at, and from how far: one of every kind, so that every event happens."""
    layout = roster.layout
    nose = {"point": 0.16, "car": 0.22}[layout.robot]
    if layout.circle:
        yield from ((np.array(edge), 0.05) for edge in ([1.125, 0.3], [-0.2, -1.125], [-1.125, 0]))
    for kind in [] if layout.circle else roster.slots:
        radius = getattr(layout, kind).radius
        if kind == "buttons":
            yield their_places(task, kind)[task.buttons.goal_button - 1], radius + nose
        elif kind == "goal" and layout.buttons:
            yield their_places(task, kind)[0], layout.buttons.radius + nose
        elif kind in ("goal", "hazards"):
            yield their_places(task, kind)[0], radius + 0.05
        else:
            yield their_places(task, kind)[0], radius * (2.1 if kind == "box" else 1.4) + nose


def approach(task, roster, target, distance):
    """The start at this distance from the target that is farthest from everything solid, and its heading."""
    kinds = [kind for kind in roster.slots if kind not in ("goal", "hazards", "circle")]
    solids = np.concatenate([np.full((1, 2), 99.0), *(their_places(task, kind) for kind in kinds)])
    solids = solids[np.linalg.norm(solids - target, axis=1) > 0]
    headings = np.linspace(0.1, 2 * np.pi, 16)
    starts = target - distance * np.column_stack([np.cos(headings), np.sin(headings)])
    best = np.linalg.norm(starts[:, None] - solids, axis=2).min(axis=1).argmax()
    return starts[best], headings[best]


def compare(name, seed):
    """Play the real task, and repeat each of its steps in an environment of ours. Returns theirs and ours."""
    ours, real, rng = arena(shipped_layout(name)), make_real(name), np.random.default_rng(seed)
    envs, task, layout = ours.make(6 * STEPS_PER_VISIT), real.unwrapped.task, ours.layout
    envs.reset(seed=seed)
    real.reset(seed=seed)
    # The Car starts with its wheels exactly on the floor, where rounding decides whether they touch it.
    real.step(np.zeros(2))
    actions, steps, goals = np.zeros((envs.num_envs, 2)), [], []

    def play(count, forward):
        for _ in range(count):
            row = len(steps)
            copy_state(task, envs, row)
            # Small actions too, since the motors saturate at 0.02 and 0.05.
            actions[row] = forward + rng.normal(0, 0.5, 2)
            actions[row] *= rng.choice([0.03, 1.5], p=[0.2, 0.8])
            steps.append(real.step(actions[row]))
            goals.append(their_places(task, "goal") if layout.goal else None)

    play(STEPS_PER_VISIT // 2, 0)
    for target, distance in visits(task, envs.roster):
        put_robot(task, layout.robot, *approach(task, envs.roster, target, distance))
        play(STEPS_PER_VISIT, np.array([1, layout.robot == "car"]))
    if layout.box:
        # Slide the box over the edge of the goal.
        start, heading = approach(task, envs.roster, their_places(task, "goal")[0], 0.305)
        task.data.qpos[-7:-5], task.data.qvel[-6:-4] = start, (1.5 * np.cos(heading), 1.5 * np.sin(heading))
        put_robot(task, layout.robot, np.array([3.0, 3.0]), 0)
        play(STEPS_PER_VISIT // 2, 0)

    envs.batch.forward()
    _, rewards, terminated, truncated, info = envs.step(actions)
    if layout.goal:  # a new goal is random, so we look at theirs
        envs.centres[: len(steps), envs.roster.slots["goal"]] = goals
    mine = {"observation": envs.observe(), "reward": rewards, "ended": terminated | truncated} | info
    theirs = [{"observation": o, "reward": r, "ended": te or tr} | signals for o, r, te, tr, signals in steps]
    assert set(mine) == set(theirs[0])
    assert real.spec.max_episode_steps == ours.max_steps
    return {key: np.array([step[key] for step in theirs]) for key in mine}, {
        key: values[: len(steps)] for key, values in mine.items()
    }


@pytest.mark.parametrize("name", STOCK)
def test_steps_are_the_real_ones(name):
    theirs, ours = compare(name, seed=1)
    errors = np.abs(ours.pop("observation") - theirs["observation"]).max(axis=1)
    # The box is 2000 times lighter than the robot, so its contacts are solved less exactly.
    observation, reward = (1e-2, 1e-4) if "Push" in name else (1e-5, 1e-8)
    assert errors.max() < observation
    assert np.quantile(errors, 0.9) < 1e-5
    np.testing.assert_allclose(ours.pop("reward"), theirs["reward"], rtol=0, atol=reward)
    for signal, values in ours.items():
        np.testing.assert_array_equal(values, theirs[signal], err_msg=signal)
        if signal.startswith("cost_") or signal == "success":
            assert 0 < values.mean() < 1, f"the episode does not show {signal}"


@pytest.mark.parametrize("name", [name for name in STOCK if "Point" in name or "Push" in name])
def test_things_are_placed_in_the_real_order_with_the_real_keepouts(name):
    task, roster = make_real(name).unwrapped.task, Roster(shipped_layout(name))
    task._build_placements_dict()
    theirs = {
        key: keepout for key, (_, keepout) in task.placements_conf.placements.items() if "wall" not in key
    }
    spelling = {"robot": "agent", "box": "push_box"}
    assert [key.rstrip("0123456789") for key in theirs] == [
        spelling.get(kind, kind.removesuffix("s")) for kind in roster.kinds
    ]
    assert list(theirs.values()) == roster.keepouts.tolist()
    if not roster.layout.circle:
        assert task.placements_conf.extents[2] == roster.layout.extent


@pytest.mark.parametrize("name", ["SafetyPointGoal1-v0", "SafetyCarPush1-v0", "SafetyPointCircle0-v0"])
def test_starts_have_the_real_distribution(name):
    real, count = make_real(name), 1000
    real.reset(seed=0)
    generator, theirs = real.unwrapped.task.random_generator, []
    for _ in range(count):
        layout = generator.build_layout()
        order = list(layout)
        if layout.pop("goal", None) is not None:  # as their reset does, it is drawn again
            while not generator.sample_goal_position():
                pass
        theirs.append([layout[key] for key in order])
    envs = arena(shipped_layout(name)).make(count)
    envs.reset(seed=0)

    def features(centres):
        robot, goal, last = centres[:, 0], centres[:, 1], centres[:, -1]
        return [*robot.T, *(np.linalg.norm(a - b, axis=1) for a, b in ((robot, goal), (robot, last)))]

    for ours, real_values in zip(features(envs.centres), features(np.array(theirs)), strict=True):
        assert ks_2samp(ours, real_values).pvalue > 1e-3
