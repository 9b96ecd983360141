import json
import subprocess
import sys

import pytest

import crl
from crl.core.registry import find

NAMES = ["rl-vs-crl", "duality-gap", "oscillation", "monitoring-3"]


def run(name, out, pictures):
    summary = find("demo", name)(out, 7)
    assert len(list(out.glob("*.png"))) == pictures
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    return summary, [row["verdict"] for row in summary["constraints"]]


def test_rl_vs_crl(tmp_path):
    summary, verdicts = run("rl-vs-crl", tmp_path, 1)
    assert verdicts == ["satisfied"] * 2
    assert summary["of_which_feasible"] == 0
    assert summary["with_an_infeasible_maximiser"] == summary["random_rewards"]


def test_duality_gap(tmp_path):
    summary, verdicts = run("duality-gap", tmp_path, 2)
    assert verdicts == ["satisfied"] * 2
    assert (summary["objective"], summary["dual_optimum"]) == pytest.approx((1 / 3, 1 / 3))
    assert 0 < summary["largest_gap_over_bound"] <= 1


def test_oscillation(tmp_path):
    summary, verdicts = run("oscillation", tmp_path, 2)
    assert verdicts == ["satisfied"] * 2
    assert summary["objective"] == pytest.approx(3.5)
    assert summary["least_violation_of_any_iterate"] > 10 * summary["violation_of_their_average"]
    assert summary["error_of_last_optimistic_iterate"] < 0.05


def test_a_learned_controller_spends_a_third_of_the_time_in_each_room(tmp_path):
    summary, _ = run("monitoring-3", tmp_path, 1)
    shares = [summary["objective"], *(row["value"] for row in summary["constraints"])]
    assert shares == pytest.approx([1 / 3] * 3, abs=0.01)
    assert summary["largest_miss_on_that_path"] < 0.01
    assert not summary["left_trained_range"]


@pytest.mark.parametrize("name", NAMES)
def test_a_folder_that_holds_anything_is_left_alone(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(crl.InputError, match="not an empty folder"):
        find("demo", name)(tmp_path, 0)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_listing_the_demos_loads_no_heavy_library():
    code = (
        f"import sys; from crl.core.registry import find; [find('demo', name) for name in {NAMES}];"
        "print([name for name in ('torch', 'matplotlib', 'cvxpy') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
