"""`scg-recent` beside `scg` on scripted students, and the recipes that make it the default."""

import numpy as np
import pytest

import crl
from crl.cli.main import main
from crl.training.plan import make_plan
from curricula import SCG, RecentSCG
from curricula.source import even_weights

CONTEXTS = crl.Contexts(
    ("x", "y"), crl.Box([0, 0], [10, 10]), crl.Box([0, 0], [10, 1]), crl.Box([0, 9], [10, 10])
)


def make(kind=RecentSCG, problem=None, **settings):
    return kind(CONTEXTS, problem, seed=0, **{"particles": 40, "episodes": 20, "step_bound": 0.2} | settings)


def tell(teacher, *groups, cost=0):
    """Each group is a context and a count of successful episodes there."""
    teacher.tell([context for context, count in groups for _ in range(count)], success=True, cost=cost)


@pytest.mark.parametrize(("kind", "estimate"), [(RecentSCG, 1.8), (SCG, 1.0)])
def test_lucky_episodes_count_only_as_often_as_they_happen(kind, estimate):
    """Nine episodes in ten cost 2. SCG fills one buffer with the tenth, and so takes luck for half."""
    teacher = make(kind)
    tell(teacher, ([5, 1], 60))
    for _ in range(40):
        tell(teacher, ([5, 5], 20), cost=2 * (np.arange(20) % 10 > 0))
    assert teacher.estimates([5, 5])[0, 1] == pytest.approx(estimate, abs=0.01)


def test_an_outcome_is_forgotten_after_n_further_episodes():
    teacher, near_target = make(), [5, 8]
    tell(teacher, (near_target, 100))
    tell(teacher, ([5, 1], 20))
    assert teacher.estimates(near_target)[0] == pytest.approx([1, 0], abs=0.01)
    tell(teacher, ([5, 1], 20))
    assert teacher.estimates(near_target)[0] == pytest.approx([0, 2], abs=0.01)  # the prior


@pytest.mark.parametrize(("constraint", "sign"), [(crl.AtMost("cost", 2), 1), (crl.AtLeast("cost", -2), -1)])
def test_one_dear_episode_counts_only_up_to_the_cap(constraint, sign):
    teacher = make(problem=crl.Problem(crl.Total(), [constraint]), cost_cap=3)
    tell(teacher, ([5, 5], 20), cost=sign * np.append(np.zeros(19), 500))
    assert teacher.estimates([5, 5])[0, 1] == pytest.approx(sign * (2 + 3 * 2) / 20, abs=0.01)


def test_when_nothing_qualifies_the_particles_go_back_to_what_last_did():
    teacher = make()
    tell(teacher, ([2, 2], 100))
    tell(teacher, ([8, 8], 100), cost=9)
    np.testing.assert_allclose(teacher.support(), np.tile([2, 2], (40, 1)), atol=0.05)


@pytest.mark.parametrize(("width", "share"), [(0, 0.05), (0.1, 0.5)])
def test_with_a_crowd_width_a_lone_success_draws_as_many_particles_as_a_crowd(width, share):
    teacher = make(particles=400, crowd_width=width)
    for _ in range(3):
        tell(teacher, ([1, 5], 19), ([9, 5], 1))
    teacher.particles = np.tile([5.0, 0], (400, 1))  # untried, so all must jump
    tell(teacher, ([1, 5], 19), ([9, 5], 1))
    assert (teacher.support()[:, 0] > 5).mean() == pytest.approx(share, abs=0.06)


def test_even_weights_give_each_separate_crowd_the_same_total():
    points = np.repeat([[0.0], [100], [200]], [1, 2, 5], axis=0)
    np.testing.assert_allclose(even_weights(points), np.repeat([1, 1 / 2, 1 / 5], [1, 2, 5]) / 3)


@pytest.mark.parametrize("task", ["maze", "goal", "passage", "push", "push-box", "finite-maze"])
def test_it_is_the_default_and_its_learner_comes_only_with_it(task):
    default, named, paper = (
        make_plan({"task": task} | choice).to_dict()
        for choice in ({}, {"curriculum": "scg"}, {"preset": "paper"})
    )
    assert [plan["curriculum"]["name"] for plan in (default, named, paper)] == ["scg-recent", "scg", "scg"]
    assert default["multiplier"]["initial"] > 0.001 == paper["multiplier"]["initial"]
    assert named["multiplier"]["initial"] == 0
    assert named["rollout"]["steps"] > default["rollout"]["steps"]


def test_a_task_whose_contexts_do_not_place_the_goal_keeps_scg():
    plans = [make_plan({"task": "hazard-field"} | choice) for choice in ({}, {"curriculum": "scg"})]
    assert plans[0].to_dict() == plans[1].to_dict()


@pytest.mark.parametrize(
    ("choice", "learner", "rule"),
    [({"learner": "ppo-pid"}, "ppo-pid", "pid"), ({"multiplier": "gradient"}, "ppo-lag", "gradient")],
)
def test_the_default_recipe_gives_way_to_a_chosen_learner_or_rule(choice, learner, rule):
    plan = make_plan({"task": "maze"} | choice).to_dict()
    assert (plan["learner"]["name"], plan["multiplier"]["name"]) == (learner, rule)


@pytest.mark.parametrize(
    "choice",
    [
        {"problem.constraints": ["cost <= 5"]},
        {"problem.constraints": ["cost <= 0", "reward >= -1000"]},
        {"multiplier": "fixed"},
        {"learner": "ppo-pid"},
        {"augment": True, "problem": {"criterion": "average", "constraints": ["cost <= 0.01"]}},
    ],
    ids=str,
)
def test_the_multipliers_head_start_is_only_for_the_problem_and_rule_that_it_was_tuned_on(choice):
    assert make_plan({"task": "maze"} | choice).to_dict()["multiplier"]["initial"] == 0


def test_the_class_brings_the_same_recipe_as_its_name():
    named, given = (make_plan({"task": "maze", "curriculum": own}) for own in ("scg-recent", RecentSCG))
    assert given.config == named.config
    for kind in ("curriculum", "learner", "multiplier"):
        assert given.components[kind].settings == named.components[kind].settings


@pytest.mark.parametrize(("first", "second"), [("scg-recent", "default"), ("scg", "scg-recent")])
def test_multipliers_carry_over_to_a_run_under_another_teacher(first, second, tmp_path):
    brief = {"threads": 1, "progress": False, "evaluation": {"episodes": 0, "final_episodes": 2}}
    source = crl.train("finite-maze", curriculum=first, steps=16_000, out=tmp_path / "a", **brief)
    run = crl.train(
        "finite-maze", curriculum=second, steps=2000, start_from=str(source.path), out=tmp_path / "b", **brief
    )
    learned = source.table()["multiplier/cost"].iloc[-1]
    assert 1 < learned < run.table()["multiplier/cost"].iloc[0] < learned + 1


@pytest.mark.filterwarnings("ignore:.*left the trained range")
def test_an_augmented_run_on_a_map_gets_its_picture(tmp_path):
    flags = ["--augment", "--average", "--constraint", "cost<=0.01", "--steps", "2000", "--threads", "1"]
    assert (
        main(["train", "maze", *flags, "--set", "evaluation.final_episodes=2", "--out", str(tmp_path)]) == 0
    )
    assert (tmp_path / "overview.png").exists()
