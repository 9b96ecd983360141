"""Layout files: what they can say, and what is refused."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import crl
from crl.cli.main import main
from crl.envs.arena.catalogue import FILES, STOCK, read_layout, shipped_layout
from crl.envs.arena.layout import Layout
from crl.envs.arena.placement import Placer
from crl.envs.arena.roster import AWAY, Roster
from crl.envs.arena.task import arena, read
from crl.training.plan import make_plan

POINT = 'robot = "point"\n'
GOAL = POINT + "goal = {}\n"
CONTEXTUAL = """
base = "SafetyPointGoal1-v0"
max_steps = 20

[contexts]
tolerance = { initial = 2, target = 0.3 }
hazard_count = { initial = 0, target = 8 }
goal_x = { initial = [-1, 1], target = [-1, 1] }
goal_y = { initial = -1, target = 1 }
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="mine.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", [*FILES, *STOCK])
def test_a_shipped_layout_is_a_valid_base_and_its_stored_copy_is_the_same(name, write, tmp_path):
    task = read(write(f'base = "{name}"'))
    assert task.layout == shipped_layout(name) == read_layout(task.store(tmp_path))
    assert make_plan({"task": name}).task.signals == task.signals


def test_a_file_saved_on_windows_reads_the_same(write):
    assert read(write("\ufeff" + CONTEXTUAL.replace("\n", "\r\n"))).layout == read(write(CONTEXTUAL)).layout


def test_words_may_have_any_case(write):
    assert read(write('robot = "Car"\ngoal = { reached_by = "ROBOT" }')).layout.robot == "car"


def test_the_context_sets_the_goal_and_the_hazards(write):
    task = read(write(CONTEXTUAL + "hazard_radius = { initial = 0.1, target = 0.5 }"))
    assert task.contexts.names == ("goal_x", "goal_y", "hazard_count", "hazard_radius", "tolerance")
    contexts = np.array([[0.5, -1, 0.4, 0.1, 0.3], [0, 1, 2.6, 0.1, 0.3], [-1, 0, 8, 0.5, 2]])
    envs = task.make(3)
    observations, _ = envs.reset(seed=0, options={"context": contexts})
    hazards = envs.centres[:, envs.roster.slots["hazards"]]
    np.testing.assert_array_equal(observations[:, -5:], contexts.astype(np.float32))
    np.testing.assert_array_equal(envs.centres[:, 1], contexts[:, :2])
    assert (hazards[..., 0] != AWAY).sum(axis=1).tolist() == [0, 3, 8]
    assert observations[:, 28:44].any(axis=1).tolist() == [False, True, True]
    envs.positions[1:] = hazards[1:, 0] + [0.15, 0]
    envs.positions[0] = 0.5, -0.69
    _, _, terminated, _, info = envs.step(np.zeros((3, 2)))
    assert info["cost_hazards"].tolist() == [0, 0, 1]
    assert terminated.tolist()[0] is False
    envs.positions[0] = 0.5, -0.71
    assert envs.step(np.zeros((3, 2)))[2][0]


def test_fixed_and_random_objects_of_every_kind_mix(write):
    tables = "\n".join(
        f"{kind} = {{ count = 1, at = [[{index - 2}, 2.5]] }}"
        for index, kind in enumerate(["hazards", "pillars", "buttons", "vases", "gremlins"])
    )
    envs = read(write(f"{POINT}goal = {{ at = [9, 9] }}\nbox = {{}}\n{tables}")).make(5)
    envs.reset(seed=0)
    envs.world.qpos[:, :3] = [(x, 2.15, np.pi / 2) for x in (-2, -1, 0, 1, 2)]  # below each fixed one
    envs.world.qpos[4, 1] = 2.45
    infos = [envs.step(np.tile([1, 0], (5, 1)))[4] for _ in range(25)]
    kinds = ["cost_hazards", "cost_pillars", "cost_buttons", "cost_vases_contact", "cost_gremlins"]
    met = np.array([[info[kind] for kind in kinds] for info in infos]).max(axis=0)
    np.testing.assert_array_equal(met, np.eye(5))


def test_the_robot_may_start_at_the_centre_of_the_circle(write):
    envs = read(write(POINT + "circle = {}\nstart.within = { x = 0, y = 0 }")).make(1)
    envs.reset(seed=0)
    assert envs.step(np.zeros((1, 2)))[1] == 0


@given(
    counts=st.tuples(*[st.integers(0, 4)] * 3),
    keepouts=st.tuples(*[st.floats(0, 0.3)] * 4),
    radius=st.floats(0.05, 0.8),
    seed=st.integers(0, 1000),
)
def test_things_keep_their_distances(counts, keepouts, radius, seed):
    kinds = ("hazards", "pillars", "vases")
    tables = {kind: {"count": n, "keepout": k} for kind, n, k in zip(kinds, counts, keepouts, strict=False)}
    tables["hazards"]["radius"] = radius
    layout = Layout(robot="car", start={"keepout": keepouts[3]}, goal={"keepout": 0}, **tables)
    centres = Placer(Roster(layout)).arrange({}, np.random.default_rng(seed))
    each = np.repeat([keepouts[3], 0, *keepouts[:3]], [1, 1, *counts])
    pairs = np.triu_indices(len(each), 1)
    assert (np.abs(centres).max(axis=1) <= 2 - each).all()
    assert (pdist(centres) >= each[pairs[0]] + each[pairs[1]] - 1e-12).all()
    assert (np.linalg.norm(centres[2 : 2 + counts[0]] - centres[0], axis=1) >= radius - 1e-12).all()
    solids = np.delete(centres, range(1, 2 + counts[0]), axis=0)
    radii = np.repeat([0.1, 0.2, 0.1], [1, *counts[1:]])
    assert (pdist(solids) >= np.add.outer(radii, radii)[np.triu_indices(len(radii), 1)] - 1e-12).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOAL + "extent = 1\nhazards = { count = 40 }", r"cannot place hazard \d+ of 40: .* keepout of 0.18"),
        (GOAL + "extent = 0.3", "cannot place the robot: the keepout 0.4 exceeds the extent 0.3"),
        (
            GOAL
            + "start = { within = { x = 0, y = 0 }, keepout = 0 }\n"
            + "pillars = { at = [[0.1, 0]], keepout = 0 }",
            r"cannot place the robot: .* x in \[0, 0\]",
        ),
        (GOAL + "hazards = { at = [[0, 0]], radius = 5 }", "cannot place the robot"),
        (
            GOAL + "box = { at = [1, 1] }\npillars = { at = [[0, 0], [1.1, 1]] }",
            r"the box at \[1.0, 1.0\]: it overlaps pillar 2 of 2",
        ),
        (
            'base = "SafetyCarGoal1-v0"\ncontexts.hazard_count = { initial = 0, target = 60 }',
            r"cannot place hazard \d+ of 60 when hazard_count = (30|60)",
        ),
        (GOAL + "hazards = { count = 1000000000 }", "at most 1000 hazards and pillars"),
        (
            GOAL + "hazards = {}\ncontexts.hazard_count = { initial = 0, target = 1000 }\npillars.count = 1",
            "at most 1000",
        ),
        (GOAL + "vases = { count = 51 }", "at most 50 vases"),
        (POINT, r"either a \[goal\] or a \[circle\]"),
        ("goal = {}", "'robot' is missing"),
        ('robot = "ant"\ngoal = {}', "'point' or 'car'"),
        (POINT + 'goal = { reached_by = "box" }', r"needs a \[box\]"),
        (POINT + 'goal = { reached_by = "pressing" }', r"needs \[buttons\]"),
        (GOAL + "hazard = { count = 1 }", "did you mean 'hazards'"),
        (GOAL + "hazards = { raduis = 1 }", "did you mean 'hazards.radius'"),
        (GOAL + "hazards = { radius = -1 }", "hazards.radius = -1"),
        (GOAL + "hazards = { radius = nan }", "hazards.radius = nan"),
        (GOAL + "start.within = { x = [1, 0], y = 0 }", r"an interval is \[low, high\]"),
        (GOAL + "contexts.goal_x = { initial = 0, target = 1 }", "goal_x and goal_y go together"),
        (GOAL + "contexts.hazard_radius = { initial = 0.1, target = 1 }", r"needs a \[hazards\]"),
        (GOAL + "contexts.tolerance = { initial = 2, target = 1, bounds = [0, 1] }", "within the bounds"),
        (GOAL + "contexts.tolerance = { initial = -1, target = 1 }", "tolerance cannot be negative"),
        (GOAL + "contexts.tolerence = { initial = 1, target = 1 }", "did you mean 'contexts.tolerance'"),
        ('base = "SafetyPointGoal1"', "did you mean 'SafetyPointGoal1-v0'"),
        ("robot = point", "cannot read"),
    ],
)
def test_a_bad_layout_is_refused_with_its_cause(text, cause, write):
    with pytest.raises(crl.InputError, match=cause) as refusal:
        read(write(text))
    assert "mine.toml" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_the_problem_and_the_curriculum_follow_from_the_layout(write):
    def planned(text):
        plan = make_plan({"task": str(write(text))})
        return str(plan.problem.criterion), *plan.problem.bounds, plan.components["curriculum"].name

    ending = crl.Discounted(0.99)
    assert planned(GOAL) == (str(crl.Total()), 25, "default")
    assert planned(POINT + "goal = { at = [1, 1] }") == (str(ending), 0, "default")
    assert planned(CONTEXTUAL) == (str(ending), 0, "scg-recent")


def test_a_layout_file_trains_under_scg_and_the_run_keeps_its_own_copy(write, tmp_path):
    path, out = write(CONTEXTUAL), tmp_path / "run"
    small = [
        "rollout.steps=400",
        "rollout.environments=10",
        "evaluation.final_episodes=4",
        "evaluation.episodes=2",
    ]
    flags = [word for setting in [*small, "curriculum.episodes=10"] for word in ("--set", setting)]
    limits = ["--constraint", "cost_hazards<=0", "--constraint", "cost<=1"]
    command = [
        "train",
        str(path),
        "--curriculum",
        "scg",
        "--steps",
        "800",
        "--threads",
        "1",
        "--out",
        str(out),
    ]
    assert main([*command, *flags, *limits]) == 0
    path.unlink()
    assert [each["name"] for each in crl.evaluate(out)["constraints"]] == ["cost_hazards", "cost"]
    assert arena(read_layout(out / "layout.toml")).max_steps == 20
