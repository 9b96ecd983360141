import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import crl
from crl.cli.main import main
from crl.studies.names import file_name
from crl.studies.sweeping.grid import read_study
from crl.training.plan import make_plan

SHIPPED = Path(__file__).parents[2] / "experiments" / "studies"
GRID = '[grid]\ntask = ["maze"]\n'


def test_methods_are_crossed_with_the_grid_and_their_settings_arrive(write_study):
    study = write_study("""
        [grid]
        task = ["maze"]
        learner.clip = [0.1, 0.3]
        "multiplier.rate" = [0.7]
        seed = [5, 6]
        [methods]
        taught = { curriculum = { name = "scg", annealing = 3 } }
        plain.curriculum = "default"
    """)
    plans = [(cell.method, make_plan(*cell.layers).to_dict()) for cell in read_study(Path(study))[0]]
    found = [(name, p["seed"], p["learner"]["clip"], p["curriculum"].get("annealing")) for name, p in plans]
    assert found == [
        (f"{name}, learner.clip={clip}", seed, clip, annealing)
        for seed in (5, 6)
        for name, annealing in (("taught", 3), ("plain", None))
        for clip in (0.1, 0.3)
    ]
    assert {(p["steps"], p["learner"]["passes"], p["multiplier"]["rate"]) for _, p in plans} == {
        (2000, 1, 0.7)
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stepz = 5\n" + GRID, "did you mean 'steps'"),
        ('[grids]\ntask = ["maze"]', "did you mean 'grid'"),
        (GRID + '[method.a]\ncurriculum = "scg"', "did you mean 'methods'"),
        (GRID + 'curriculum = ["scg", "defualt"]', "did you mean 'default'"),
        (GRID + "seeds = [1]", "did you mean 'seed'"),
        (GRID + "seed = [1, 2, -3]", "seed = -3"),
        (GRID + "seed = [1, 1]", "lists 1 twice"),
        (GRID + "[methods.a]\n[methods.A]", "share the folder"),
        (GRID + "seed = []", "at least one value"),
        (GRID + "seed = 1", "goes above"),
        (GRID + "seed = [1,", "cannot read"),
        (GRID + f"seed = {list(range(101))}\nsteps = {list(range(1, 101))}", "more than 10,000"),
        (GRID + 'device = ["cdua"]', "no torch device"),
        (GRID + "[methods.a]\n[methods.b]\nlearner.clipp = 0.1", "for b on maze: .*'learner.clip'"),
        (GRID + "[methods.a]\ncurriculum.cost_threshold.cots = 1", "cots"),
        (GRID + "[methods.a]\nseed = 1", "for the grid to choose"),
        (GRID + "[methods]\na = 1", "must be a table"),
        (GRID + "[report]\nsucess = 0.9", "did you mean 'report.success'"),
        (GRID + 'curriculum = ["scg"]\n[report]\nreference = "SGC"', "did you mean 'scg'"),
        ("[grid]\nseed = [1]", "no task"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_mistake_is_refused_before_anything_is_made(write_study, capsys, text, cause):
    assert main(["sweep", write_study(text), "--out", "out"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(cause, line)
    assert not Path("out").exists()


def test_a_folder_that_holds_something_else_is_left_alone(write_study, tmp_path):
    with pytest.raises(crl.InputError, match="neither a study nor an empty folder"):
        crl.sweep(write_study(GRID), tmp_path)


def test_a_dry_run_lists_the_runs_and_makes_nothing(write_study, capsys):
    assert (
        main(["sweep", write_study(GRID + 'curriculum = ["scg"]\nseed = [1, 2]'), "--dry-run", "--json"]) == 0
    )
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert runs == {"maze/scg/seed-1": "missing", "maze/scg/seed-2": "missing"}
    assert not Path("runs").exists()


@given(st.text(alphabet="aZ9_=+é語\\:*\0\n", max_size=200), st.text(alphabet="ab/ ,.-"))
def test_any_label_has_a_harmless_file_name_of_its_own(first, second):
    for text in (first, second):
        assert re.fullmatch(r"[\w,=+][\w.,=+-]{0,99}", file_name(text), re.ASCII)
    labels = {first, second, f"{second} ", f"{second}/", second.replace(",", ", ")}
    assert len(set(map(file_name, labels))) == len(labels)


@pytest.mark.parametrize(
    "path", sorted(SHIPPED.rglob("*.toml")), ids=lambda path: str(path.relative_to(SHIPPED))
)
def test_the_shipped_studies_name_real_and_distinct_methods(path):
    methods = {(cell.task, cell.method): cell for cell in read_study(path)[0]}
    assert len({str(make_plan(*cell.layers).to_dict()) for cell in methods.values()}) == len(methods) > 1
