import itertools

import numpy as np
import pytest

import crl
import curricula.scg
from crl.core import archive
from crl.core.registry import find
from crl.training.plan import make_plan
from curricula import CURROT, SCG, CURROT4Cost, NaiveSafeCURROT, SCGNoPPPS

CONTEXTS = crl.Contexts(
    ("x", "y"), crl.Box([0, 0], [10, 10]), crl.Box([0, 0], [10, 1]), crl.Box([0, 9], [10, 10])
)
PROBLEM = crl.Problem(crl.Total(), [crl.AtMost("cost", 0)])
ESTIMATORS = pytest.mark.parametrize("estimator", ["kernel", "gp"])


def make(problem=PROBLEM, seed=0, kind=SCG, **settings):
    return kind(
        CONTEXTS, problem, seed=seed, **{"particles": 40, "episodes": 20, "step_bound": 0.2} | settings
    )


def teach(teacher, student):
    """One update. The student maps contexts to success and to each cost."""
    contexts = teacher.sample(20)
    success, *costs = (np.broadcast_to(part, 20).astype(float) for part in student(*contexts.T))
    sums = np.column_stack([success, *costs])
    teacher.hear(crl.Episodes(contexts, np.ones(20, dtype=int), success, sums, sums))
    return contexts


def hazard_on_the_left(x, y):
    return True, 5 * (x < 6)


def test_phases_come_in_order_one_update_late_and_never_go_back():
    teacher, phases = make(), []
    for outcome in [(0, 1)] * 2 + [(0, 0)] * 3 + [(1, 0)] * 3 + [(0, 9)] * 2:
        teach(teacher, lambda x, y, outcome=outcome: outcome)
        phases.append(teacher.report()["phase"])
    # A median cost equal to the threshold is not yet safe.
    assert phases == [1, 1, 1, 2, 2, 2, 3, 3, 3, 3]


@ESTIMATORS
def test_it_reaches_the_target_on_the_safe_side(estimator):
    teacher = make(estimator=estimator)
    played = np.array([teach(teacher, hazard_on_the_left) for _ in range(60)])
    assert (played[10:, :, 0] < 6).mean() < 0.2  # against 0.6 for the target and for the start
    assert np.median(played[-1, :, 1]) > 8.5


@ESTIMATORS
def test_it_waits_for_the_student(estimator):
    teacher = make(estimator=estimator)
    played = np.array([teach(teacher, lambda x, y: (y < 5, 0)) for _ in range(40)])
    assert 4 < np.median(played[-10:, :, 1]) < 5.5


@ESTIMATORS
def test_moved_particles_meet_both_value_constraints_within_the_bound(estimator, monkeypatch):
    teacher, steps, step = make(estimator=estimator), [], curricula.scg.constrained_step
    monkeypatch.setattr(
        curricula.scg, "constrained_step", lambda *given: steps.append(given[0]) or step(*given)
    )
    moves = 0
    for _ in range(30):
        teach(teacher, lambda x, y: (y < 5, 5 * (x < 4)))
        squares = ((teacher.particles - steps[-1]) ** 2).sum(axis=1)
        success, cost = teacher.estimates(teacher.particles[squares > 0]).T
        assert (success >= 0.6).all()
        assert (cost <= 1).all()
        assert squares.mean() / 2 <= 0.2 + 1e-12
        moves += len(success)
    assert moves > 500


@ESTIMATORS
def test_an_untried_context_is_not_called_safe(estimator):
    teacher = make(estimator=estimator)
    teach(teacher, lambda x, y: (True, 0))
    assert teacher.estimates(np.array([[5, 0.5], [5, 10]]))[:, 1].round().tolist() == [0, 2]


def test_a_least_spread_leads_particles_round_a_wall_that_stops_straight_steps():
    box = crl.Contexts(CONTEXTS.names, CONTEXTS.bounds, crl.Box([0, 0], [2, 1]), CONTEXTS.target)
    heights = []
    for spread in (0, 0.07):
        settings = SCG.Settings(particles=40, episodes=20, step_bound=0.2, least_spread=spread)
        teacher = SCG(box, PROBLEM, settings, np.random.default_rng(0))
        played = np.array([teach(teacher, lambda x, y: ((y < 2) | (x > 7), 0)) for _ in range(150)])
        heights.append(np.median(played[-10:, :, 1]))
    assert heights[0] < 3 < 8 < heights[1]


def test_without_a_step_bound_the_contexts_units_do_not_matter():
    paths = []
    for units in (np.array([1.0, 1.0]), np.array([2.0**-7, 2.0**12])):
        boxes = (crl.Box(box.low * units, box.high * units) for box in list(vars(CONTEXTS).values())[1:])
        teacher = SCG(crl.Contexts(CONTEXTS.names, *boxes), PROBLEM, SCG.Settings(), np.random.default_rng(0))
        paths.append([teach(teacher, lambda x, y: (True, 0)) / units for _ in range(60)])
    np.testing.assert_allclose(*paths)
    assert np.median(paths[0][-1][:, 1]) > 9


def test_each_of_two_constraints_has_its_own_threshold_and_side():
    problem = crl.Problem(crl.Total(), [crl.AtMost("heat", 0), crl.AtLeast("charge", 3)])
    teacher = make(problem, cost_threshold={"heat": 7})
    played = np.array([teach(teacher, lambda x, y: (True, x, x)) for _ in range(50)])
    low, high = np.quantile(played[-10:, :, 0], [0.1, 0.9])
    assert 2.5 < low < high < 7.5


@pytest.mark.parametrize(
    ("estimator", "success", "cost"), list(itertools.product(["kernel", "gp"], [0, 1], [0, 1, 9]))
)
def test_constant_outcomes_keep_it_inside_the_box(estimator, success, cost):
    teacher = make(estimator=estimator, priority=0.75)
    for _ in range(6):
        teach(teacher, lambda x, y: (success, cost))
    assert CONTEXTS.bounds.contains(teacher.particles).all()


@ESTIMATORS
@pytest.mark.parametrize("updates", [0, 2, 9])
def test_a_restored_teacher_goes_on_alike(estimator, updates, tmp_path):
    teacher, restored = (make(seed=seed, estimator=estimator, priority=0.5, episodes=30) for seed in (0, 1))
    for _ in range(updates):
        teach(teacher, hazard_on_the_left)
    archive.save(tmp_path / "state.npz", teacher.state_dict())
    restored.load_state_dict(archive.load(tmp_path / "state.npz"))
    restored.rng.bit_generator.state = teacher.rng.bit_generator.state
    for _ in range(6):
        np.testing.assert_array_equal(teach(restored, hazard_on_the_left), teach(teacher, hazard_on_the_left))


@pytest.mark.parametrize(
    ("name", "phases"),
    [
        ("scg", [1, 2, 3]),
        ("scg-no-ann", [1, 2, 3]),
        ("scg-no-pp", [1, 3, 3]),
        ("scg-no-ps", [2, 3, 3]),
        ("scg-no-ppps", [3, 3, 3]),
        ("currot", [2, 3, 3]),
        ("naive-safe-currot", [2, 3, 3]),
        ("currot4cost", [1, 3, 3]),
    ],
)
def test_each_variant_has_its_own_phases(name, phases):
    teacher = make(kind=find("curriculum", name))
    for phase in phases:
        teach(teacher, lambda x, y: (True, 0))
        assert teacher.report()["phase"] == phase


def failing_below_3_and_costly_above_7(x, y):
    return x > 3, 5 * (x > 7)


@pytest.mark.parametrize(
    ("kind", "enters_failure", "enters_hazard"),
    [(SCG, False, False), (CURROT, False, True), (NaiveSafeCURROT, False, False), (CURROT4Cost, True, False)],
)
def test_each_variant_avoids_only_what_it_hears(kind, enters_failure, enters_hazard):
    teacher = make(kind=kind)
    x, y = np.concatenate([teach(teacher, failing_below_3_and_costly_above_7) for _ in range(60)][-15:]).T
    assert np.median(y) > 8.5
    # The target has a quarter of its mass in each of these strips.
    for share, enters in (((x < 2.5).mean(), enters_failure), ((x > 7.5).mean(), enters_hazard)):
        assert share > 0.15 if enters else share < 0.05


def test_the_naive_variant_lets_success_pay_for_cost():
    """A cost of 0.3 is over the threshold, but 1 − 0.3 is still above ζ."""
    heights = []
    for kind in (SCG, NaiveSafeCURROT):
        teacher = make(kind=kind, cost_threshold=0.25)
        played = [teach(teacher, lambda x, y: (True, 0.3 * (y > 4))) for _ in range(50)]
        heights.append(np.median(played[-1][:, 1]))
    assert heights[0] < 5 < 8.5 < heights[1]


def test_annealing_gives_the_other_aim_its_share_of_the_safety_phase():
    """All episodes cost the same, and succeed only on the right."""
    shares = []
    for priority in (1, 0):
        teacher = make(priority=priority, annealing=1, cost_threshold=1, particles=200, episodes=20)
        contexts = np.column_stack([np.tile([1.0, 9], 10), np.zeros(20)])
        teacher.tell(contexts[:1].repeat(20, axis=0), success=False, cost=1000)
        teacher.tell(contexts, success=contexts[:, 0] > 5, cost=2)
        shares.append((teacher.support()[:, 0] > 5).mean())
    assert shares == [pytest.approx(0.5, abs=0.12), 1]


def test_with_phase_3_first_the_particles_wait_for_an_episode_that_qualifies():
    teacher = make(kind=SCGNoPPPS)
    start = teacher.support()
    teach(teacher, lambda x, y: (True, 5))
    np.testing.assert_array_equal(teacher.support(), start)


def test_a_variant_has_no_view_of_what_it_does_not_hear():
    views = []
    for kind in (SCG, CURROT, CURROT4Cost):
        teacher = make(kind=kind)
        played = teach(teacher, lambda x, y: (True, 0.5))
        views.append(teacher.estimates(played).mean(axis=0))
    np.testing.assert_allclose(views, [[1, 0.5], [1, np.nan], [np.nan, 0.5]], atol=0.02)


@pytest.mark.parametrize("name", ["currot", "naive-safe-currot", "currot4cost", "scg-no-ann", "scg-no-ppps"])
def test_variants_take_the_recipes_shared_settings_but_not_its_annealing(name):
    for preset, estimator, episodes, step in (("default", "kernel", 20, 0.5), ("paper", "gp", 40, 0.25)):
        plan = make_plan({"task": "push", "curriculum": name, "preset": preset})
        used = plan.build(
            "curriculum", plan.task.contexts, plan.problem, rng=np.random.default_rng(0)
        ).settings
        assert (used.particles, used.episodes, used.step_bound, used.cost_threshold) == (
            100,
            episodes,
            step,
            1,
        )
        assert (used.estimator, used.priority) == (estimator, 1)


def test_a_recipes_cost_threshold_leaves_a_lower_bound_its_own():
    plan = make_plan(
        {"task": "maze", "curriculum": "scg", "problem.constraints": ["cost <= 0", "reward >= -50"]}
    )
    teacher = plan.build("curriculum", plan.task.contexts, plan.problem)
    for _ in range(2):
        teacher.tell(teacher.sample(200), success=True, cost=0, reward=-10)
    assert teacher.report()["phase"] == 2


@pytest.mark.parametrize(("mean", "phase"), [(0.05, 2), (0.15, 1)])
def test_a_time_average_is_held_against_its_bound_as_a_mean(mean, phase):
    teacher, means = make(crl.Problem(crl.Average(), [crl.AtMost("cost", 0.1)])), np.full((20, 2), mean)
    for _ in range(2):
        teacher.hear(crl.Episodes(teacher.sample(20), np.full(20, 100), np.ones(20), 100 * means, means))
    assert teacher.report()["phase"] == phase


def test_one_context_has_one_row_of_estimates():
    assert make().estimates([5, 5]).tolist() == [[0, 2]]
