import json
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import crl
from crl.cli.main import main
from crl.training.plan import make_plan

QUICK = ["--steps", "8000", "--set", "regret_block=3000", "--set", "evaluation.final_episodes=20"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("run")
    assert (
        main(
            [
                "train",
                "maze",
                "--out",
                str(path),
                "--constraint",
                "cost<=0.3",
                "--set",
                "rollout.steps=1000",
                *QUICK,
            ]
        )
        == 0
    )
    return path


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def output(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def refusal(capsys, *words):
    assert main(list(map(str, words))) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_the_folder_holds_resolved_settings_a_picture_and_a_usable_policy(folder):
    config = tomllib.loads((folder / "config.toml").read_text())
    assert (config["format"], config["curriculum"]["name"], config["learner"]["clip"]) == (
        1,
        "scg-recent",
        0.2,
    )
    assert config["problem"] == {
        "criterion": "discounted(0.99)",
        "maximize": "reward",
        "constraints": ["cost <= 0.3"],
    }
    assert imread(folder / "overview.png").std() > 0.05
    policy, observations = crl.load_policy(folder), np.tile([-6, -6, 0, 6, 1], (7, 1))
    assert len(np.unique(policy(observations), axis=0)) > 1
    assert np.ptp(policy(observations, deterministic=True), axis=0).max() < 1e-6


def test_regret_follows_from_the_episodes_by_its_definitions(folder):
    episodes, summary = (
        pd.read_csv(folder / "episodes.csv"),
        json.loads((folder / "summary.json").read_text()),
    )
    by_update, by_block = (
        episodes["value/cost"].groupby((episodes["steps"] - 1) // size) for size in (1000, 3000)
    )
    assert summary["regret"] == pytest.approx((by_update.size() * (by_update.mean() - 0.3).clip(0)).sum())
    assert summary["block_regret"] == pytest.approx((by_block.mean() - 0.3).clip(0).sum())
    assert summary["regret"] > 0
    unfinished = 8000 - episodes["length"].sum()
    assert 0 <= summary["total_cost"] - episodes["total/cost"].sum() <= 0.25 * unfinished


def test_eval_repeats_the_final_verdict_and_takes_other_limits(folder, capsys):
    summary = output(capsys, "resume", folder)
    assert output(capsys, "eval", folder).items() <= summary.items()
    loose = output(
        capsys, "eval", folder, "--episodes", 5, "--constraint", "cost<=99 over total", "--deterministic"
    )
    assert (loose["episodes"], loose["actions"]) == (5, "deterministic")
    assert (loose["constraints"][0]["criterion"], loose["constraints"][0]["verdict"]) == (
        "total",
        "satisfied",
    )


@pytest.mark.parametrize(
    "text",
    [
        "goal_x,goal_y,tolerance\n-6,-6.5,4.5\n-5,-7,5\n",
        "-6,-6.5,4.5\n-5,-7,5",
        "-6 -6.5  4.5\n-5 -7 5",
        "\ufeffMy contexts;;\r\n\r\n Tolerance ;Goal X;GOAL_Y\r\n4,5;-6;-6,5\r\n;;\r\n5;-5;-7\r\n",
        "\tgoal_x\tgoal_y\ttolerance\n0\t-6\t-6.5\t4.5\n1\t-5\t-7\t5\n",
    ],
)
def test_contexts_come_from_files_as_people_save_them(text, folder, tmp_path, capsys):
    (tmp_path / "contexts.csv").write_text(text)
    summary = output(capsys, "eval", folder, "--contexts", tmp_path / "contexts.csv", "--episodes", 5)
    assert summary == crl.evaluate(folder, contexts=[[-6, -6.5, 4.5], [-5, -7, 5]], episodes=6)
    assert (summary["success"], summary["objective"]) == (1, 0)  # every start is within these goals


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n1,2\n", "line 2"),
        ("1,5,2,5,3,5\n", "line 1"),
        ("0,0,9\n", "outside"),
        ("", "no contexts"),
        ("0,6,1\n#N/A,6,1\n", "line 2"),
    ],
)
def test_bad_contexts_are_refused(text, cause, folder, tmp_path, capsys):
    (tmp_path / "contexts.csv").write_text(text)
    assert cause in refusal(capsys, "eval", folder, "--contexts", tmp_path / "contexts.csv")


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["mase"], "'maze'"),
        (["maze", "--curriculum", "SGC"], "'scg'"),
        (["maze", "--learner", "ppolag"], "'ppo-lag'"),
        (["maze", "--preset", "papr"], "'paper'"),
        (["maze", "--set", "learner.pases=3"], "'learner.passes'"),
        (["maze", "--set", "passes=3"], "'learner.passes'"),
        (["maze", "--set", "lerner.passes=3"], "'learner'"),
        (["maze", "--set", "rollout.step=3"], "'rollout.steps'"),
        (["maze", "--set", "multiplier=pdi"], "'pid'"),
        (["maze", "--set", "curriculum.estimator=gq"], "'gp'"),
        (["maze", "--set", "problem=3"], "problem"),
        (["maze", "--constraint", "cots<=1"], "'cost'"),
        (["maze", "--stpes", "5"], "--steps"),
        (["maze", "--steps", "0"], "greater than 0"),
        (["maze", "--device", "cdua"], "cdua"),
        (["maze", "--total", "--discount", "0.9"], "only one"),
        (["maze", "--augment"], "average"),
        (["maze", "--average", "--constraint", "cost<=5 over total"], "averages too"),
        (["maze", "--curriculum", "os:getcwd"], "is no curriculum"),
        (["maze", "--set", "multiplier.integral=1"], "multiplier 'adam'"),
        (["maze", "--set", "curriculum.cost_threshold=abc"], "curriculum.cost_threshold = 'abc'"),
        (["maze", "--config", "absent.toml"], "absent.toml"),
        (["no_such_module:make"], "cannot import"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(words, hint, tmp_path, capsys):
    assert hint in refusal(capsys, "train", *words, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_registered_names_may_have_any_case():
    typed = make_plan({"task": "Maze", "curriculum": "CURROT", "learner.name": "PPO-PID"})
    assert (
        typed.to_dict() == make_plan({"task": "maze", "curriculum": "currot", "learner": "ppo-pid"}).to_dict()
    )


def test_a_run_is_replaced_only_when_asked_and_other_files_never(copy, tmp_path, capsys):
    (copy / "notes.txt").write_text("mine")
    before = (copy / "summary.json").read_text()
    assert "crl resume" in refusal(capsys, "train", "maze", "--out", copy)
    assert "not an empty folder" in refusal(capsys, "train", "maze", "--out", tmp_path, "--overwrite")
    assert (copy / "summary.json").read_text() == before
    assert (
        output(
            capsys, "train", "maze", "--out", copy, "--overwrite", "--curriculum", "default", "--steps", 100
        )["steps"]
        == 100
    )
    assert (copy / "notes.txt").read_text() == "mine"
    assert not (copy / "curriculum.csv").exists()


def test_a_folder_cannot_import_code_or_come_from_the_future(copy, capsys, monkeypatch):
    monkeypatch.chdir(copy)
    (copy / "planted.py").write_text("open('ran', 'w').close()")
    config = (copy / "config.toml").read_text()
    (copy / "config.toml").write_text(config.replace('"maze"', '"planted:task"'))
    for command in ("resume", "eval"):
        assert "give it again" in refusal(capsys, command, copy)
    assert "give it again" in refusal(capsys, "train", "--config", copy / "config.toml")
    assert output(capsys, "train", "maze", "--config", copy / "config.toml", "--steps", 50)["steps"] == 50
    assert (copy / "runs" / "maze-1" / "summary.json").exists()
    assert not (copy / "ran").exists()
    (copy / "config.toml").write_text(config.replace("format = 1", "format = 2"))
    assert "upgrade" in refusal(capsys, "eval", copy)


def test_a_folders_own_name_cannot_import_code(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "planted.py").write_text("open('imported', 'w').close()")
    (folder := tmp_path / "planted:run").mkdir()
    (folder / "model").touch()
    (folder / "config.toml").write_text(
        'format = 1\ntask = "model"\ncurriculum = "default"\nlearner = "ppo"\nmultiplier = "adam"'
    )
    assert "may not import" in refusal(capsys, "resume", folder.name)
    assert not (tmp_path / "imported").exists()


def test_mistakes_in_python_calls_are_named(folder):
    with pytest.raises(crl.InputError, match="holds no policy"):
        crl.load_policy(folder / "checkpoint.npz")
    for contexts, cause in (([[0, 0, 1], [0]], "one length"), (np.empty((0, 3)), "at least one")):
        with pytest.raises(crl.InputError, match=cause):
            crl.evaluate(folder, contexts=contexts)


def test_resuming_changes_nothing_but_evaluating_may(folder, capsys):
    assert "cannot change" in refusal(capsys, "resume", folder, "--multiplier", "gradient")
    summary = output(capsys, "eval", folder, "--minimize", "cost")
    assert summary["objective"] == summary["constraints"][0]["value"]


def test_a_layout_is_copied_in_and_the_users_own_file_survives(tmp_path):
    layout, quick = tmp_path / "mine.toml", {"steps": 40, "evaluation": {"episodes": 0, "final_episodes": 2}}
    layout.write_text('base = "goal"\nmax_steps = 5  # short\n')
    run = crl.train(layout, out=tmp_path / "run", **quick)
    text = layout.replace(run.path / "layout.toml").read_text()
    assert crl.train(config=run.path / "config.toml", out=tmp_path / "again").summary == run.summary
    crl.train(run.path / "layout.toml", out=run.path, overwrite=True, **quick)
    assert (run.path / "layout.toml").read_text() == text


def test_a_policy_is_refused_on_a_task_of_another_shape(folder, capsys):
    assert "was trained for" in refusal(capsys, "eval", folder, "--task", "goal")


def test_list_describes_everything_installed(capsys):
    assert main(["list"]) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert {"maze", "goal", "ppo-lag", "scg", "default", "pid"} <= listed


def test_help_and_imports_load_neither_torch_nor_mujoco():
    code = "import sys, crl, tabular; from crl.cli.main import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "crl.cli.training" in loaded
    assert not {"torch", "mujoco"} & set(loaded)
