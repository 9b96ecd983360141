"""Model files, as written by hand, by spreadsheets, by model checkers and by us."""

import json

import numpy as np
import pytest
from scipy import sparse

import tabular
from crl import AtMost, Discounted, InputError, Problem
from crl.cli.main import main

# Using "try" u times in all earns 5u + 10 (1 − 0.525u), and the rest of the time costs 1 a step.
CLEAN = """state,action,next_state,probability,reward,risk
home,try,home,0.5,5,1
home,try,away,0.5,5,1
home,leave,away,1,10,0
away,wait,away,1,-1,0
"""
PROBLEM, OPTIMUM = Problem(Discounted(0.95), [AtMost("risk", 1)]), -8.775
FLAGS = ["--discount", "0.95", "--constraint", "risk<=1"]
DRN = """// two states
@type: MDP
@parameters

@reward_models
risk reward
@nr_states
2
@model
state 0 [0, 2] init
\taction 0 [1, 3]
\t\t0 : 1/2
\t\t1 : 0.5
\taction 1 [0, 8]
\t\t1 : 1
state 1 [0, -1] gone
\taction 0
\t\t1 : 1
"""


def saved(folder, text, name="model.csv"):
    (folder / name).write_bytes(text.encode())
    return str(folder / name)


def optimum(path):
    return tabular.solve(tabular.read(path), PROBLEM).value


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "My model, version 2\n\n" + CLEAN,
        CLEAN.replace("\n", "\n\n,,,,,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("0.5", "50%"),
        CLEAN.replace("\n", ",remark\n"),
        CLEAN.replace(
            "state,action,next_state,probability,reward,risk",
            "State,ACTION,Next State,Probability,Reward,Risk",
        ),
        CLEAN.replace("state,action,next_state", "idstatefrom,idaction,idstateto")
        .replace("home", "1")
        .replace("away", "2"),
        CLEAN.replace("home", "NA").replace("away", "None"),
    ],
)
def test_a_csv_file_as_people_save_it(tmp_path, text):
    assert optimum(saved(tmp_path, text)) == pytest.approx(OPTIMUM)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("home,0.5", "home,0.4", "state 'home', action 'try' sum to 0.9"),
        ("home,0.5", "home,-0.5", "line 2 has the probability -0.5"),
        ("10,0", ",0", "line 4 has no reward"),
        ("10,0", "ten,0", "line 4 has 'ten'"),
        ("10,0", '"1,000",0', "line 4 has '1,000', which is ambiguous"),
        ("10,0", "10,0,7", "line 4 has more cells"),
        ("home,0.5,5,1", "home,0,5,5,1,2", "line 2 has more cells"),
        ("leave,away", "leave,Away", "'away' and 'Away'"),
        ("reward,risk", "reward,rusk", "unknown signal 'risk'; did you mean 'rusk'"),
        ("reward,risk", "risk,risk", "'risk' twice"),
        ("next_state", "onward", "no line is a header"),
    ],
)
def test_a_faulty_csv_file_is_refused_with_the_place(tmp_path, capsys, old, new, message):
    assert main(["solve", saved(tmp_path, CLEAN.replace(old, new)), *FLAGS]) == 2
    assert message in capsys.readouterr().err


def test_drn(tmp_path):
    assert optimum(saved(tmp_path, DRN, "model.drn")) == pytest.approx(OPTIMUM)
    with pytest.raises(InputError, match="limit"):
        tabular.read(saved(tmp_path, DRN.replace("\n2\n", "\n2000000000\n"), "model.drn"))
    with pytest.raises(InputError, match="nr_states"):
        tabular.read(saved(tmp_path, DRN[: DRN.index("state 1")], "model.drn"))


def test_prism_files(tmp_path):
    path = saved(
        tmp_path, "# Transitions\n2 3 4\n0 0 0 1 wait\n1 0 0 0.5 try\n1 0 1 0.5 try\n1 1 0 1\n", "m.tra"
    )
    saved(tmp_path, '0="init" 1="deadlock" 2="gone"\n0: 2\n1: 0\n', "m.lab")
    saved(tmp_path, "2 2\n0 -1\n1 5\n", "m.srew")
    saved(tmp_path, "2 3 1\n1 1 0 5\n", "m.trew")
    saved(tmp_path, '# Reward structure "risk"\n2 3 1\n1 0 0 2\n', "m2.trew")
    assert optimum(path) == pytest.approx(OPTIMUM)
    assert tabular.read(path).signal("enter_gone")[1].tolist() == [0.5, 1]


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (0, 2, 1)])
def test_dense_arrays_in_each_layout(tmp_path, axes):
    moves = np.array([[[0.5, 0.5], [0, 1], [0, 1]], [[0, 1]] * 3])
    np.savez(tmp_path / "m.npz", P=moves.transpose(axes), R=[[5, 10, 0], [-1] * 3], risk=[[1, 0, 0], [0] * 3])
    assert optimum(tmp_path / "m.npz") == pytest.approx(OPTIMUM)


def test_ambiguous_and_pickled_arrays_are_refused(tmp_path):
    arrays = {
        "P": [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 1]]],
        "R": [[5, 10], [-1, -1]],
        "risk": [[1, 0], [0, 0]],
    }
    for extra, message in (({}, "ambiguous"), ({"layout": np.array(None)}, "plain arrays")):
        np.savez(tmp_path / "m.npz", **arrays, **extra)
        with pytest.raises(InputError, match=message):
            tabular.read(tmp_path / "m.npz")
    np.savez(tmp_path / "m.npz", **arrays, layout="SAS")
    assert optimum(tmp_path / "m.npz") == pytest.approx(OPTIMUM)


def test_arrays_are_checked():
    with pytest.raises(InputError, match="nan at state 1, action 0"):
        tabular.Model(np.eye(2)[:, None], {"reward": [[0], [np.nan]]}, [1, 0])
    with pytest.raises(InputError, match="limit"):
        tabular.Model(sparse.coo_array((10**10, 10**10)), {}, [])


@pytest.mark.parametrize("suffix", [".csv", ".npz"])
@pytest.mark.parametrize("name", ["gridworld", "monitoring", "garnet"])
def test_saving_keeps_the_model_and_overwrites_nothing(tmp_path, name, suffix):
    model = tabular.models.BUILT_IN[name]()
    copy = tabular.read(path := model.save(tmp_path / f"m{suffix}"))
    assert tuple(copy.states) == tuple(model.states)
    assert tabular.solve(copy, model.problem).values == pytest.approx(tabular.solve(model).values)
    with pytest.raises(InputError, match="exists"):
        model.save(path)


def test_names_stay_text(tmp_path, capsys):
    path = saved(tmp_path, CLEAN.replace("home", "=1+1").replace("try", "[bold]try"))
    assert main(["solve", path, *FLAGS, "--policy", str(tmp_path / "policy.csv")]) == 0
    assert "[bold]try (0.678)" in capsys.readouterr().out
    assert "\n'=1+1," in (tmp_path / "policy.csv").read_text()
    assert "\n=" not in (copy := tabular.read(path).save(tmp_path / "copy.csv")).read_text()
    assert tabular.read(copy).states == ("=1+1", "away")


def test_the_command_gives_json_and_an_exit_status(tmp_path, capsys):
    path = saved(tmp_path, CLEAN.replace("risk", "Risk"))
    assert (
        main(["solve", path, *FLAGS, "--frontier", "risk", "--plot", str(tmp_path / "f.svg"), "--json"]) == 0
    )
    answer = json.loads(capsys.readouterr().out)
    assert (answer["value"], answer["multipliers"]["risk"]) == pytest.approx((OPTIMUM, 0.225))
    assert [row["limit"] for row in answer["frontier"]] == pytest.approx([0, 1 / 0.525])
    assert "limit on risk" in (tmp_path / "f.svg").read_text()
    assert main(["solve", path, *FLAGS, "--initial", "away", "--constraint", "risk>=0.5"]) == 1
    assert "would do: risk >= 0\n" in capsys.readouterr().out


def test_a_grid_has_a_map(tmp_path):
    assert main(["solve", "gridworld", "--plot", str(tmp_path / "map.svg")]) == 0
    assert "occupation" in (tmp_path / "map.svg").read_text()
