"""Users' own environments, and the faults that users of other tools report with them."""

import os
import time

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import crl
from crl.cli.main import main
from crl.training.plan import make_plan
from crl.training.trainer import Trainer

PROBLEM = crl.Problem(crl.Discounted(0.5), [crl.AtMost("cost", 0)])
SMALL = {"steps": 240, "rollout.environments": 4, "rollout.steps": 40, "evaluation.final_episodes": 4}


class Counter(gymnasium.Env):
    """Three steps, of costs 0, 0.7 and 4. The first is an int, a trap for Gymnasium's vectorisers."""

    observation_space = spaces.Dict({"time": spaces.Discrete(4), "noise": spaces.Box(0, 1, (2,))})
    action_space = spaces.Box(-1, 1, (1,))
    costs = (0, 0.7, 4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def observe(self):
        return {"time": self.time % 4, "noise": self.np_random.random(2, np.float32)}

    def step(self, action):
        self.time += 1
        return (
            self.observe(),
            float(action[0]),
            self.time == len(self.costs),
            False,
            {"cost": self.costs[self.time - 1]},
        )


class SixValues(Counter):
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        return (
            observation,
            reward,
            info["cost"],
            terminated,
            truncated,
            {"success": True} if terminated else {},
        )


class Saving(Counter):
    def state_dict(self):
        return {"time": self.time}

    def load_state_dict(self, state):
        self.time = state["time"]


def changed(**methods):
    return type("Changed", (Counter,), methods)


@pytest.mark.parametrize(("factory", "count"), [(Counter, 1), (Counter, 4), (SixValues, 4)])
def test_one_environment_and_many_give_the_same_sums(factory, count, tmp_path):
    run = crl.train(factory, PROBLEM, out=tmp_path, settings=SMALL | {"rollout.environments": count})
    assert run.summary["constraints"][0]["value"] == pytest.approx(0.35 + 1)
    assert run.summary["total_cost"] == pytest.approx(80 * 4.7)
    assert run.summary["regret"] == pytest.approx(80 * 1.35)
    assert run.summary["success"] == (1 if factory is SixValues else None)


def test_multipliers_see_the_constraints_criterion_but_plain_sums_under_the_paper_preset(tmp_path):
    for preset, seen in (("default", 1.35), ("paper", 4.7)):
        run = crl.train(
            Counter, PROBLEM, out=tmp_path / preset, preset=preset, settings=SMALL | {"learner.passes": 1}
        )
        np.testing.assert_allclose(run.table()["smoothed/cost"], seen)


def test_the_multiplier_holds_still_until_an_episode_ends(tmp_path):
    problem = crl.Problem(crl.Total(), [crl.AtMost("cost", 0)])
    metrics = crl.train(changed(costs=(1,) * 25), problem, out=tmp_path, settings=SMALL).table()
    assert metrics["multiplier/cost"].tolist() == pytest.approx([0, 0, 0.035, 0.035, 0.07, 0.07])


def test_a_cost_that_is_always_zero_trains_normally(tmp_path):
    run = crl.train(
        changed(costs=(0,)),
        PROBLEM,
        out=tmp_path,
        settings=SMALL | {"steps": 4000, "evaluation.final_episodes": 100},
    )
    assert run.summary["objective"] > 0.7
    assert (run.summary["constraints"][0]["verdict"], run.summary["regret"]) == ("satisfied", 0)


def test_a_continuing_task_is_judged_by_batch_means(tmp_path):
    problem = crl.Problem(crl.Average(), [crl.AtMost("cost", 2)])
    run = crl.train(Counter, problem, out=tmp_path, settings=SMALL | {"evaluation.batch_steps": 30})
    assert run.summary["constraints"][0]["value"] == pytest.approx(4.7 / 3)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: np.nan, "'cost'.*environment 2 at step 100"),
        (lambda: 1 / 0, "environment 2.*ZeroDivisionError"),
    ],
)
def test_a_fault_stops_the_run_and_the_last_checkpoint_stays_good(fault, message, tmp_path):
    clock = iter(range(-199, 10**6))  # the checker takes the first 200 steps

    def step(self, action):
        *result, info = Counter.step(self, action)
        return *result, {"cost": fault()} if next(clock) == 99 else info

    with pytest.raises(crl.RunError, match=message):
        crl.train(changed(step=step), PROBLEM, out=tmp_path, settings=SMALL, checkpoint_seconds=0)
    summary = crl.resume(tmp_path, task=Counter).summary
    assert (summary["steps"], summary["episode_restarts"]) == (240, 1)


def test_an_environment_that_saves_its_state_resumes_exactly():
    whole, restored = (Trainer(make_plan(SMALL, {"task": Saving, "problem": PROBLEM})) for _ in range(2))
    whole.update()
    restored.load_state_dict(whole.state_dict())
    np.testing.assert_array_equal(restored.update().episodes.values, whole.update().episodes.values)
    assert restored.restarts == 0


def slow(step=Counter.step):
    def slow_step(self, action):
        time.sleep(0.001)
        *result, info = step(self, action)
        return *result, info | {"process": os.getpid()}

    return crl.GymnasiumTask(changed(step=slow_step))


def test_slow_environments_go_to_processes_and_give_the_same_steps():
    results = []
    for task, threads in ((slow(), 1), (slow(), 2), (crl.GymnasiumTask(Counter), 2)):
        envs = task.make(5, threads)
        envs.reset(seed=3)
        envs.step(np.zeros((5, 1)))
        envs.reset(options={"reset_mask": np.array([0, 1, 0, 0, 1], dtype=bool)})
        observations, _, _, _, info = envs.step(np.zeros((5, 1)))
        results.append(
            (observations.tolist(), info["cost"].tolist(), len(set(info.get("process", envs.shards))))
        )
        envs.close()
    assert results[0][:2] == results[1][:2] == results[2][:2]
    assert [result[2] for result in results] == [1, 2, 1]


@pytest.mark.parametrize(
    ("fault", "message"), [(lambda: 1 / 0, "environment 2.*ZeroDivision"), (lambda: os._exit(7), "status 7")]
)
def test_a_failure_in_another_process_is_named(fault, message):
    envs = slow(lambda self, action: fault() if action[0] == 5 else Counter.step(self, action)).make(4, 2)
    envs.reset(seed=0)
    with pytest.raises(crl.RunError, match=message):
        envs.step(np.array([[0], [0], [5], [0]]))
    envs.close()


def test_contexts_arrive_through_reset_options_and_end_the_observation():
    def reset(self, *, seed=None, options=None):
        self.costs = tuple(options["context"])
        return Counter.reset(self, seed=seed)

    box = crl.Box([0], [9])
    envs = crl.GymnasiumTask(changed(reset=reset), contexts=crl.Contexts(("price",), box, box, box)).make(2)
    assert envs.reset(seed=0, options={"context": [[2], [7]]})[0][:, -1].tolist() == [2, 7]
    assert envs.step(np.zeros((2, 1)))[-1]["cost"].tolist() == [2, 7]


def test_a_total_is_judged_whole_or_left_undecided(tmp_path):
    problem, long = crl.Problem(crl.Total(), [crl.AtMost("cost", 25)]), changed(costs=(1,) * 99)
    settings = SMALL | {"rollout.episode_limit": 20}
    limited = crl.train(
        lambda: gymnasium.wrappers.TimeLimit(long(), 30), problem, out=tmp_path / "a", settings=settings
    )
    assert [limited.summary["constraints"][0][key] for key in ("value", "verdict")] == [30, "violated"]
    cut = crl.train(long, problem, out=tmp_path / "b", settings=settings).summary
    assert (cut["episodes_cut"], cut["constraints"][0]["verdict"]) == (4, "undecided")


def test_a_success_that_the_checker_never_saw_counts_and_other_entries_do_no_harm(tmp_path):
    def step(self, action):
        *result, info = Counter.step(self, action)
        won = {"success": True} if self.time == 250 else {}
        return *result, info | won | {"contacts": np.zeros(self.time % 3)}

    problem = crl.Problem(crl.Total(), [crl.AtMost("cost", 0)])
    assert (
        crl.train(changed(step=step, costs=(0,) * 250), problem, out=tmp_path, settings=SMALL).summary[
            "success"
        ]
        == 1
    )


def test_a_run_that_fails_with_nothing_saved_leaves_no_folder(tmp_path):
    with pytest.raises(crl.RunError, match="'cost'"):
        crl.train(changed(costs=(0, np.nan)), PROBLEM, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


SHARED = Counter()


@pytest.mark.parametrize(
    ("factory", "cause"),
    [
        (changed(reset=lambda self, seed: {"time": 0}), r"reset\(\) must return \(observation, info\)"),
        (changed(reset=lambda self: None), r"reset\(\) raised TypeError"),
        (changed(step=lambda self, a: (self.observe(), 0, False, {})), "returned 4 values"),
        (
            changed(step=lambda self, a: (self.observe(), np.ones(2), False, False, {})),
            "one finite value for reward",
        ),
        (
            changed(step=lambda self, a: (self.observe(), 0, False, False, {"costs": 1})),
            "did you mean 'costs'",
        ),
        (changed(observe=lambda self: {"time": 0, "noise": np.zeros(3)}), "does not fit"),
        (changed(observe=lambda self: {"time": 0, "noise": np.full(2, np.nan)}), "NaN"),
        (changed(action_space=spaces.MultiBinary(2)), "action space"),
        (lambda: SHARED, "new environment on every call"),
        (SHARED, "function that makes"),
        (lambda: {}["data"], "raised KeyError"),
        (changed(state_dict=lambda self: {"seen": {1}}, load_state_dict=print), "not a set"),
        (lambda: 3, "must return one Gymnasium environment"),
    ],
)
def test_the_checker_names_the_fault_before_anything_is_written(factory, cause, tmp_path):
    with pytest.raises(crl.InputError, match=cause):
        crl.train(factory, PROBLEM, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


PLUG_INS = """
import gymnasium, numpy as np, crl

def make():
    return gymnasium.make("crl/maze-v0")

class Teacher(crl.Curriculum):
    def __init__(self, contexts, problem, settings, rng):
        pass

    def sample(self, count):
        return np.tile([1.0, 2, 3], (count, 1))
"""


def test_modules_in_the_working_directory_are_found_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_things.py").write_text(PLUG_INS)
    quick = ["--steps", "400", "--set", "rollout.environments=2", "--set", "evaluation.final_episodes=2"]
    assert main(["train", "my_things:make", "--total", "--constraint", "cost<=1", "--out", "a", *quick]) == 0
    assert main(["eval", "a"]) == 2
    assert main(["eval", "a", "--task", "my_things:make"]) == 0
    assert main(["train", "maze", "--curriculum", "my_things:Teacher", "--out", "b", *quick]) == 0
    assert (tmp_path / "b" / "episodes.csv").read_text().endswith(",1.0,2.0,3.0\n")
    assert main(["eval", "b"]) == 0
