"""What must hold for every installed curriculum."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crl
import curricula
from crl.core import archive
from crl.core.registry import find, registered

NAMES = pytest.mark.parametrize("name", sorted(registered("curriculum")))
PLANE = crl.Contexts(
    ("x", "y"), crl.Box([0, 0], [10, 10]), crl.Box([0, 0], [10, 1]), crl.Box([0, 9], [10, 10])
)
BRISK = {
    "particles": 12,
    "episodes": 8,
    "components": 3,
    "capacity": 10,
    "plays": 2,
    "labels": 5,
    "iterations": 2,
    "pretraining": 2,
}


def brisk(name):
    """Settings under which a teacher updates every few episodes."""
    return {
        key: value for key, value in BRISK.items() if key in find("curriculum", name).Settings.model_fields
    }


def make(name, contexts=PLANE, seed=0):
    return find("curriculum", name)(contexts, seed=seed, **brisk(name))


def teach(teacher, student, rounds=6):
    """The student maps 7 contexts to success and cost. Returns all that were played."""
    played = []
    for _ in range(rounds):
        played.append(contexts := teacher.sample(7))
        success, cost = (np.broadcast_to(part, 7) for part in student(contexts))
        steps = [crl.Trajectory([reward], [0.3]) for reward in success]
        teacher.tell(contexts, steps, success=success, reward=success, cost=cost)
    return np.concatenate(played)


def erratic(contexts):
    return np.arange(7) % 3 > 0, 2.0 * (np.sin(7 * contexts.sum(axis=1)) > 0.5)


@NAMES
def test_constant_outcomes_leave_it_inside_the_box(name):
    for outcome in [(0, 0), (1, 0), (0, 9), (1, 9), (1, 1), (0.5, 0.5)]:
        teacher = make(name)
        assert PLANE.bounds.contains(teach(teacher, lambda _, outcome=outcome: outcome)).all()
        assert np.isfinite(list(teacher.report().values())).all()


@NAMES
@settings(max_examples=6)
@given(sides=st.lists(st.sampled_from([0, 0, 1e-3, 1, 1e4]), min_size=1, max_size=8), seed=st.integers(0, 99))
def test_it_takes_any_box_even_with_sides_of_length_0(name, sides, seed):
    low = np.random.default_rng(seed).normal(size=len(sides))
    bounds = crl.Box(low, low + sides)
    ends = crl.Box(low, low + np.array(sides) / 4), crl.Samples([bounds.high])
    teacher = make(name, crl.Contexts(tuple("abcdefgh"[: len(sides)]), bounds, *ends), seed)
    assert bounds.contains(teach(teacher, erratic, rounds=4)).all()
    assert teacher.sample(0).shape == (0, len(sides))


@NAMES
@pytest.mark.parametrize("rounds", [0, 5])
def test_a_saved_teacher_goes_on_bit_for_bit(name, rounds, tmp_path):
    teacher, restored = make(name), make(name, seed=1)
    for _ in range(rounds):
        teach(teacher, erratic, 1)
    teacher.save(tmp_path / "teacher.npz")
    restored.load(tmp_path / "teacher.npz")
    restored.support()  # looking must not change what follows
    np.testing.assert_array_equal(teach(restored, erratic), teach(teacher, erratic))
    np.testing.assert_equal(restored.state_dict(), teacher.state_dict())


def short_run(name, **changes):
    small = {
        "rollout": {"environments": 10, "steps": 330},
        "evaluation": {"episodes": 0, "final_episodes": 2},
    }
    return small | {"curriculum": {"name": name, **brisk(name)}, "threads": 1, "progress": False} | changes


@pytest.mark.parametrize("name", ["currot", "spdl", "plr", "alp-gmm", "goal-gan"])
def test_a_run_resumes_bit_for_bit_in_the_middle_of_episodes(name, tmp_path):
    choices = short_run(name, steps=1650, target=crl.Box([-4, 4, 1], [4, 4, 1]))
    whole = crl.train("finite-maze", out=tmp_path / "whole", **choices)
    with pytest.raises(KeyboardInterrupt):
        crl.train("finite-maze", out=tmp_path / "cut", until=lambda course: course.steps > 600, **choices)
    runs = whole, crl.resume(tmp_path / "cut", progress=False)
    assert len({(run.path / "episodes.csv").read_text() + str(run.summary) for run in runs}) == 1
    np.testing.assert_equal(
        *(archive.load(run.path / "checkpoint.npz")["trainer"]["curriculum"] for run in runs)
    )


@pytest.mark.parametrize(
    "task", ["maze", "finite-maze", "goal", "passage", "push", "push-box", "hazard-field"]
)
def test_every_teacher_serves_every_task_with_contexts(task):
    made = find("task", task)()
    for name in registered("curriculum"):
        teacher = find("curriculum", name)(made.contexts, made.problem, seed=0, **brisk(name))
        made.contexts.require_inside(teach(teacher, erratic, rounds=2))


@pytest.mark.parametrize("name", ["plr", "alp-gmm"])
def test_teachers_that_need_no_success_can_choose_the_multipliers_of_an_augmented_run(name, tmp_path):
    run = crl.train("monitoring-3", out=tmp_path, **short_run(name, steps=990))
    chosen = run.table("curriculum").filter(like="context/multiplier")
    assert chosen.shape[1] == 2
    assert 0 <= chosen.min(axis=None) < chosen.max(axis=None) <= 3


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: curricula.SCG(PLANE, particle=5), "did you mean 'particles'"),
        (lambda: curricula.CURROT(PLANE, priority=0.5), "unknown setting 'priority'"),
        (lambda: curricula.SCG(PLANE.bounds), "crl.Contexts"),
        (lambda: curricula.SPDL(find("task", "navigation")().contexts), "needs a task with contexts"),
        (lambda: curricula.CURROT4Cost(PLANE, crl.Problem(crl.Total())), "needs a problem with a constraint"),
        (lambda: make("scg").tell([1, 1], cost=0), "success="),
        (lambda: make("scg").tell([1, 1], success=True), "cost="),
        (lambda: make("alp-gmm").tell([1, 1], success=True), "reward="),
        (lambda: make("scg").tell([1, 1], success=True, costs=0), "did you mean 'cost'"),
        (lambda: make("scg").tell([1, 1], success=True, cost=np.nan), "finite number"),
        (lambda: make("scg").tell([1, 1], success=True, cost=[1, 2]), "for each context"),
        (lambda: make("scg").tell([1, 1], success=7, cost=0), "between 0 and 1"),
        (lambda: make("scg").tell([1, 11], success=True, cost=0), "outside"),
        (lambda: make("scg").tell([1, 1, 1], success=True, cost=0), "entries"),
        (lambda: make("scg").tell([[1, 1], [1]], success=True, cost=0), "one length"),
        (lambda: make("scg").estimates([1, 1, 1]), "entries"),
        (lambda: make("plr").tell([1, 1], reward=1), "crl.Trajectory"),
        (lambda: make("plr").tell([1, 1], crl.Trajectory([1, 2])), "critic's value"),
    ],
)
def test_a_mistake_in_a_loop_of_ones_own_is_named(mistake, cause):
    with pytest.raises(crl.InputError, match=cause):
        mistake()


def test_another_teachers_file_is_refused(tmp_path):
    make("scg").save(tmp_path / "teacher.npz")
    with pytest.raises(crl.InputError, match="holds SCG"):
        make("currot").load(tmp_path / "teacher.npz")


def test_importing_the_teachers_loads_no_heavy_library():
    code = "import sys, curricula; assert not {'torch', 'sklearn', 'ot'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("drawn", [None, np.ones(3), np.ones((20, 2))])
def test_a_teacher_that_samples_another_shape_is_refused(drawn, tmp_path):
    teacher = type("Own", (crl.Curriculum,), {"sample": lambda self, count: drawn})
    with pytest.raises(crl.InputError, match=r"must give the shape \(20, 3\)"):
        crl.train("maze", curriculum=teacher, steps=20, out=tmp_path)
