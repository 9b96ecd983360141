"""The teachers that know the context box, but not the target."""

import numpy as np
import pytest
from scipy.stats import kstest

import crl
from crl.training.plan import make_plan
from crl.training.trainer import Trainer
from curricula import ALPGMM, PLR, GoalGAN, Uniform
from curricula.alp_gmm import progress
from curricula.plr import replay_law

FIELD = crl.Contexts(
    ("x", "y"), crl.Box([0, 0], [10, 100]), crl.Box([0, 0], [1, 1]), crl.Box([9, 99], [10, 100])
)


def test_uniform_covers_the_box():
    x, y = Uniform(FIELD, seed=0).sample(2000).T
    assert min(kstest(x / 10, "uniform").pvalue, kstest(y / 100, "uniform").pvalue) > 0.01


def test_the_replay_law_by_hand():
    # Ranks 2, 1, 3 at β = 1 weigh 3/11, 6/11, 2/11.
    law = replay_law(np.array([5.0, 7, 1]), np.array([1, 1, 2]), temperature=1, staleness=0.4)
    assert law == pytest.approx(0.6 * np.array([3, 6, 2]) / 11 + 0.4 * np.array([1, 1, 2]) / 4)


def test_plr_scores_the_shortfall_from_the_best_return_and_keeps_the_highest():
    teacher = PLR(FIELD, seed=0, capacity=1)
    teacher.tell([1.1, 1], crl.Trajectory([0, 0, 8], values=[1, 0, 5], discount=0.5))  # G = 2
    assert teacher.report()["score"] == pytest.approx((1 + 2 + 0) / 3)
    teacher.tell(np.float32([1.1, 1]), crl.Trajectory([-4], values=[1.5]))  # G* is still 2
    assert teacher.report()["score"] == pytest.approx(0.5)
    for context, reward, kept in (([2, 2], 0.4, [1.1, 1]), ([3, 3], 0.6, [3, 3])):
        teacher.tell(context, crl.Trajectory([reward], values=[0]))
        assert teacher.support()[0] == pytest.approx(kept)


def test_plr_replays_where_the_critic_is_too_gloomy():
    teacher = PLR(FIELD, seed=0, capacity=20)
    for context in teacher.sample(500):
        teacher.tell(context, crl.Trajectory([1], values=[0.2 if context[0] < 1 else 1]))
    assert (teacher.sample(2000)[:, 0] < 1).mean() == pytest.approx(0.55 + 0.45 * 0.1, abs=0.03)


class Listener(PLR):
    def prepare(self):
        super().prepare()
        self.heard = []

    def hear_steps(self, episodes, trajectories):
        self.heard += [(episodes[row], steps) for row, steps in enumerate(trajectories)]


def test_a_teacher_hears_whole_episodes_across_updates_with_the_critics_values():
    small = {"rollout": {"environments": 5, "steps": 160}, "evaluation.episodes": 0, "learner.discount": 0.9}
    trainer = Trainer(make_plan(small, {"task": "finite-maze", "curriculum": Listener}))
    for _ in range(3):
        trainer.update()
    trainer.learner.update = lambda *_: {}  # the critic now stays as it is
    trainer.update()
    assert max(episode.lengths for episode, _ in trainer.curriculum.heard) == 50  # a rollout has 32
    for episode, steps in trainer.curriculum.heard:
        assert steps.observations[0, :2].tolist() == [-4, -4]
        assert (np.abs(np.diff(steps.observations[:, :2], axis=0)).sum(axis=1) <= 1).all()
        assert (steps.observations[:, 2:] == episode.contexts.astype(np.float32)).all()
        assert (steps.rewards.sum(), *steps.signals.sum(axis=0)) == (episode.totals[0], *episode.totals)
    learner = trainer.learner
    assert steps.values.std() > 0
    assert steps.values == pytest.approx(
        learner.critic.values(learner.policy.features(steps.observations))[:, 0]
    )
    assert steps.discount == 0.9


def test_plr_is_refused_where_the_learner_has_no_critic(tmp_path):
    with pytest.raises(crl.InputError, match="'plr' needs the learner's critic, and 'omnisafe:CUP' has none"):
        crl.train("maze", curriculum="plr", learner="omnisafe:CUP", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_progress_is_the_change_from_the_nearest_context():
    assert progress(np.array([[0, 0, 5.0], [1, 1, 9]]), np.array([0.6, 0.6]), 7.5) == 1.5


@pytest.mark.parametrize("trend", [1, -1])
def test_alp_gmm_goes_where_returns_rise_or_fall_and_not_where_they_are_high(trend):
    teacher = ALPGMM(FIELD, seed=0, components=4)
    for time in range(600):
        (context,) = teacher.sample(1)
        changing, mastered = context[0] < 3, context[0] > 7
        teacher.tell(context, reward=trend * time * changing + 50 * mastered)
    x = teacher.sample(2000)[:, 0]
    assert (x < 3.5).mean() > 0.75
    assert (x > 7).mean() == pytest.approx(0.2 * 0.3, abs=0.04)  # exploration alone


def test_alp_gmm_does_not_mind_the_rewards_unit():
    teachers = [ALPGMM(FIELD, seed=0, episodes=50, components=3) for _ in range(2)]
    for teacher, unit in zip(teachers, (1, 2**20), strict=True):
        contexts = teacher.sample(50)
        teacher.tell(contexts, reward=unit * np.sin(contexts[:, 0]))
    np.testing.assert_allclose(*(teacher.sample(20) for teacher in teachers))


def test_goal_gan_moves_to_intermediate_difficulty():
    teacher, rng = GoalGAN(FIELD, seed=0, replay=0), np.random.default_rng(0)
    shares = []
    for _ in range(3):
        x = (contexts := teacher.sample(800))[:, 0]
        shares.append(((x > 6) & (x < 9)).mean())
        teacher.tell(contexts, success=rng.random(800) < np.select([x < 6, x < 9], [1, 0.5], 0))
    assert shares[0] < 0.4 < 0.7 < shares[-1]


def test_goal_gan_plays_each_context_four_times_and_replays_the_mastered():
    teacher = GoalGAN(FIELD, seed=0, pretraining=0, noise=0)
    contexts = np.concatenate([teacher.sample(count) for count in (3, 2, 7)])
    assert np.unique(contexts, axis=0, return_counts=True)[1].tolist() == [4, 4, 4]
    # Out of order: always solved, solved three times in four, and always solved but too near the first.
    for success in (1, 1, 0, 1):
        teacher.tell([[1, 1], [9, 9], [1.01, 1]], success=[1, success, 1])
    assert teacher.report() == {"mastered": 1}
    assert np.isclose(teacher.sample(8000), 1).all(axis=1).mean() == pytest.approx(0.2, abs=0.03)
