"""`--augment` from end to end, mostly on a user's own environment whose optimum is known."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import crl
from crl.cli.main import main
from crl.core import archive
from crl.core.registry import registered
from crl.dual.augmentation import AugmentationSettings, draw_multipliers, lagrangian_reward
from crl.dual.controller import MultiplierRangeWarning
from crl.envs.adapter import GymnasiumTask
from crl.envs.augmented import AugmentedTask
from crl.envs.monitoring import Monitoring
from crl.training.trainer import Trainer

PROBLEM = crl.Problem(crl.Average(), [crl.AtLeast("a", 0.3), crl.AtLeast("b", 0.5)])
QUICK = {"evaluation": {"episodes": 0, "final_episodes": 2, "batch_steps": 50}, "threads": 1}


class Server(gymnasium.Env):
    """Serve job a or job b, or rest, which earns 1 and ends the episode. The optimum is 1 − c_a − c_b."""

    observation_space, action_space = spaces.Discrete(3), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return int(action), float(action == 0), bool(action == 0), False, {"a": action == 1, "b": action == 2}


def shares_in_own_loop(controller, steps=2500):
    env, actions = Server(), []
    observation, _ = env.reset()
    for _ in range(steps):
        actions.append(controller(observation))
        observation, _, terminated, _, info = env.step(actions[-1])
        controller.hear(info)
        if terminated:
            observation, _ = env.reset()
    return np.bincount(actions[steps // 4 :], minlength=3) / len(actions[steps // 4 :])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = QUICK | {"steps": 40_000, "learner.discount": 0.5, "learner.actor_rate": 0.003}
    settings |= {"multiplier.rate": 0.5, "augmentation.episode_steps": 10}
    return crl.train(Server, PROBLEM, out=tmp_path_factory.mktemp("server"), augment=True, settings=settings)


def test_in_a_users_loop_it_reaches_the_optimum_and_takes_new_levels(run):
    controller = crl.load_policy(run.path, seed=0)
    np.testing.assert_allclose(shares_in_own_loop(controller), [0.2, 0.3, 0.5], atol=0.02)
    controller.require(a=0.4, b=0.15)
    np.testing.assert_allclose(shares_in_own_loop(controller), [0.45, 0.4, 0.15], atol=0.02)
    assert not controller.left_range


def test_impossible_levels_are_reported(run):
    controller = crl.load_policy(run.path, seed=0)
    controller.require(a=0.9, b=0.9)
    with pytest.warns(MultiplierRangeWarning, match="infeasible"):
        shares_in_own_loop(controller, 400)


def test_a_saved_controller_repeats_the_very_same_actions(run, tmp_path):
    controller = crl.load_policy(run.path, seed=3)
    controller.require(a=0.1)
    shares_in_own_loop(controller, 105)
    controller.save(tmp_path / "controller.npz")
    copy = crl.load_policy(tmp_path / "controller.npz")
    np.testing.assert_array_equal(shares_in_own_loop(copy, 200), shares_in_own_loop(controller, 200))
    np.testing.assert_array_equal(copy.multipliers, controller.multipliers)


def test_an_unknown_state_is_refused(run):
    with pytest.raises(crl.InputError, match=r"whole number in Discrete\(3\)"):
        run.policy(3)


def test_the_command_line_trains_a_factory_and_evaluates_new_levels(tmp_path, monkeypatch, capsys):
    (tmp_path / "swing.py").write_text(
        "import gymnasium\n"
        "class Metered(gymnasium.Wrapper):\n"
        "    def step(self, action):\n"
        "        return *self.env.step(action)[:4], {'effort': abs(float(action[0]))}\n"
        "def make():\n"
        "    return Metered(gymnasium.make('Pendulum-v1', max_episode_steps=7))\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    small = ["evaluation.episodes=0", "evaluation.final_episodes=2", "evaluation.batch_steps=20"]
    flags = ["--augment", "--average", "--constraint", "effort<=3", "--steps", "400"]
    main(["train", "swing:make", "--out", "run", *flags, *(f"--set={each}" for each in small)])
    capsys.readouterr()
    main(["eval", "run", "--task", "swing:make", "--constraint", "effort<=2.5", "--json"])
    summary = json.loads(capsys.readouterr().out)
    assert summary["constraints"][0]["bound"] == 2.5
    assert summary["left_trained_range"] is False
    assert crl.load_policy("run")(np.zeros(3)).shape == (1,)


@pytest.mark.parametrize("learner", sorted(registered("learner")))
def test_every_learner_can_be_augmented(learner, tmp_path):
    run = crl.train("monitoring", out=tmp_path, learner=learner, steps=8000, settings=QUICK)
    assert run.policy.maximiser.policy.observation_space.shape == (2 + 4,)
    assert run.policy([5, 5]) in spaces.Box(-1, 1, (2,))


def test_a_model_is_only_asked_for_actions_that_its_states_offer(tmp_path):
    (tmp_path / "rooms.csv").write_text(
        "state,action,next_state,probability,reward,away\n"
        "home,stay,home,1,1,0\nhome,leave,out,1,0,0\nout,return,home,1,0,1\n"
    )
    problem, settings = crl.Problem(crl.Average(), [crl.AtLeast("away", 0.2)]), QUICK | {"steps": 2000}
    run = crl.train(
        str(tmp_path / "rooms.csv"), problem, out=tmp_path / "run", augment=True, settings=settings
    )
    assert run.summary["optimum"] == pytest.approx(0.6)


@pytest.mark.parametrize("task", ["monitoring", "battery", "slicing"])
def test_an_interrupted_run_resumes_to_the_same_run(task, tmp_path, monkeypatch):
    settings = QUICK | {"steps": 1800, "checkpoint_seconds": 0, "augmentation.episode_steps": 7}
    settings |= {"rollout": {"environments": 10, "steps": 300}, "augmentation.restart_every": 20}
    whole, update = crl.train(task, out=tmp_path / "whole", settings=settings), Trainer.update

    def interrupted(trainer):
        if trainer.steps == 900:
            raise KeyboardInterrupt
        return update(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "update", interrupted)
        with pytest.raises(KeyboardInterrupt):
            crl.train(task, out=tmp_path / "broken", settings=settings)
    resumed = crl.resume(tmp_path / "broken")
    assert resumed.summary == whole.summary
    np.testing.assert_equal(*(archive.load(each.path / "policy.npz") for each in (resumed, whole)))


def test_the_lagrangian_reward_by_hand():
    problem = crl.Problem(crl.Average(), [crl.AtLeast("a", 1), crl.AtMost("b", 2)], minimize="cost")
    reward = lagrangian_reward(problem, np.array([[3.0, 0.5, 5]]), np.array([[2.0, 1]]))
    assert reward.tolist() == [(-3 - 2 * 0.5 - 1 * 3) / 4]


@pytest.mark.parametrize("size", [1, 4, 20])
def test_the_training_law_covers_every_scale_however_many_multipliers(size):
    ceilings = np.linspace(1, 7, size)
    shares = draw_multipliers(ceilings, 0.2, 20_000, np.random.default_rng(0)) / ceilings
    largest = shares.max(axis=1)
    assert (shares == 0).mean() == pytest.approx(0.2, abs=0.01)
    assert largest.max() <= 1
    np.testing.assert_allclose(np.quantile(largest[largest > 0], [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.02)


def start(envs, multipliers, seed=None):
    options = {
        "reset_mask": np.ones(envs.num_envs, bool),
        "context": np.tile(multipliers, (envs.num_envs, 1)),
    }
    return envs.reset(seed=seed, options=options)[0]


def test_the_learner_sees_a_continuing_task():
    envs = AugmentedTask(GymnasiumTask(Server), PROBLEM, AugmentationSettings(episode_steps=3)).make(1)
    assert start(envs, [1, 2], seed=0).tolist() == [[1, 0, 0, 1, 2]]
    _, rewards, terminated, truncated, info = zip(*(envs.step(np.array([a])) for a in (0, 2, 0)), strict=True)
    assert np.ravel(rewards).tolist() == [1, 0, 1]
    assert not np.any(terminated)
    assert np.ravel(truncated).tolist() == [False, False, True]
    assert info[1]["lagrangian"] == pytest.approx((0 - 1 * 0.3 + 2 * 0.5) / 4)


def test_most_new_draws_find_the_environment_where_it_was():
    envs = AugmentedTask(Monitoring(), Monitoring.problem, AugmentationSettings(restart_every=4)).make(8)
    before, restarts = start(envs, [0, 0, 0, 0], seed=0), []
    for _ in range(4):
        after = start(envs, [1, 2, 3, 4])
        assert (after[:, 2:] == [1, 2, 3, 4]).all()
        restarts.append((after[:, :2] != before[:, :2]).any(axis=1))
        before = after
    assert np.sum(restarts, axis=0).tolist() == [1] * 8
    assert np.sum(restarts, axis=1).tolist() == [2] * 4


@pytest.mark.parametrize(
    ("ceilings", "message"), [({"a": 1}, "no entry for 'b'"), ({"a": 1, "bb": 1}, "did you mean 'b'")]
)
def test_named_ceilings_must_fit_the_problem(ceilings, message):
    with pytest.raises(crl.InputError, match=message):
        AugmentationSettings(largest_multiplier=ceilings).ceilings(PROBLEM)


def test_a_run_with_an_own_rule_is_evaluated_once_that_is_given_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_rule.py").write_text("from crl.dual.rules import Fixed\nclass Own(Fixed): pass\n")
    crl.train("monitoring", out="run", steps=200, multiplier="my_rule:Own", settings=QUICK)
    for command in (["eval", "run"], ["render", "run", "--out", "path.png"]):
        assert main(command) == 2
        assert "--multiplier" in capsys.readouterr().err
        assert main([*command, "--multiplier", "my_rule:Own"]) == 0


def test_a_controller_trained_on_another_range_is_not_loaded(run, tmp_path):
    settings = QUICK | {"steps": 20, "augmentation.largest_multiplier": 50}
    other = crl.train(Server, PROBLEM, out=tmp_path, augment=True, settings=settings)
    with pytest.raises(crl.InputError, match="not trained for multipliers up to"):
        run.policy.load(other.path / "policy.npz")


def test_a_teacher_hears_success_under_augmentation(tmp_path):
    quick = {"episodes": 0, "final_episodes": 2, "batch_steps": 10}
    run = crl.train(
        "maze", {"criterion": "average"}, augment=True, steps=6000, evaluation=quick, out=tmp_path
    )
    assert 0 < run.table("episodes")["success"].mean() < 1
