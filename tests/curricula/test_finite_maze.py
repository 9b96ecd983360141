import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crl
import tabular
from crl.training.evaluation import play
from crl.training.plan import make_plan
from crl.training.trainer import Trainer
from tabular.contextual import CELLS, STEPS, FiniteMaze
from tabular.demos.misalignment import demo

MAZE, LEFT, RIGHT, UP = FiniteMaze(), 0, 1, 3
PLAIN = crl.Problem(
    crl.Total(), [crl.AtMost("cost", 0), crl.AtMost("reward", 0, crl.Discounted(0.9))], maximize="success"
)


def discounted(steps):
    return (1 - 0.99**steps) / 0.01


def short_cut(observations):
    return np.eye(4)[np.where(observations[:, 1] < 4, UP, RIGHT)]


def detour(observations):
    x, y = observations[:, :2].T
    return np.eye(4)[np.select([y == 4, x == 4], [LEFT, UP], RIGHT)]


def wandering(seed):
    weights = np.random.default_rng(seed).normal(0, 0.2, (5, 4))

    def probabilities(observations):
        odds = np.exp(observations @ weights + [0, 1, 0, 1])
        return odds / odds.sum(axis=1, keepdims=True)

    return probabilities


def test_both_ways_round_by_hand():
    """The top left corner is 8 steps away through 7 hazards, or 24 the long way. No cell is near (0, 0)."""
    contexts = np.array([[-4, 4, 0.5], [0, 0, 3]])
    through, round_about = (MAZE.context_values(way, contexts, MAZE.problem) for way in (short_cut, detour))
    hazards = 0.25 * discounted(7)
    np.testing.assert_allclose(through, [[-discounted(7), hazards], [-discounted(50), hazards]])
    np.testing.assert_allclose(round_about, [[-discounted(23), 0], [-discounted(50), 0]])


def test_the_optimum_takes_the_detour_or_with_room_for_cost_the_nearer_way():
    goals = np.arange(-4, 5)
    safe, free = 20 - goals, np.minimum(20 - goals, 12 + goals)
    for limit, steps in ((0, safe), (2, free)):
        problem = crl.Problem(crl.Discounted(0.99), [crl.AtMost("cost", limit)])
        assert MAZE.optimum(problem) == pytest.approx(-discounted(steps - 1).mean())


@settings(max_examples=10)
@given(st.integers(0, 2**32))
def test_values_are_those_of_the_general_evaluator(seed):
    context, policy = MAZE.contexts.bounds.sample(1, np.random.default_rng(seed)), wandering(seed)
    table = np.tile(policy(np.hstack([CELLS, context.repeat(len(CELLS), axis=0)])), (STEPS, 1))
    model, columns = MAZE.model(context), zip(PLAIN.signals, PLAIN.criteria, strict=True)
    expected = [tabular.evaluate(model, table, criterion)[signal] for signal, criterion in columns]
    assert MAZE.context_values(policy, context, PLAIN)[0] == pytest.approx(expected, rel=1e-4, abs=1e-7)


def test_values_are_the_means_of_simulated_episodes():
    rng, policy = np.random.default_rng(0), wandering(0)
    contexts = MAZE.contexts.bounds.sample(3000, rng)

    def agent(observations, deterministic):
        return (policy(observations).cumsum(axis=1) < rng.random((len(observations), 1))).sum(axis=1)

    played = play(make_plan({"task": MAZE, "problem": PLAIN}), agent, contexts, seed=0)
    errors = played.values - MAZE.context_values(policy, contexts, PLAIN)
    assert (np.abs(errors.mean(axis=0)) < 3 * errors.std(axis=0) / len(errors) ** 0.5).all()


def test_exact_regret_counts_each_episode_once_as_it_begins():
    """Every episode lasts 12 steps and costs 1.75, and a rollout is 10 steps of 2 players."""
    problem = crl.Problem(crl.Total(), [crl.AtMost("cost", 0.5)])
    small = {"rollout": {"environments": 2, "steps": 20}, "target.samples": [[0, 4, 0.5]], "problem": problem}
    trainer = Trainer(make_plan(small, {"task": MAZE, "curriculum": "default"}))
    trainer.learner.policy.probabilities = short_cut
    trainer.learner.policy.draw = lambda observations, rng: short_cut(observations).argmax(axis=1)
    trainer.learner.update = lambda *_: {}
    regrets = [trainer.update().regret["exact_regret"] / (2 * 1.25) for _ in range(7)]
    assert regrets == pytest.approx([1, 2, 3, 4, 5, 5, 6])


def test_under_a_horizon_values_are_sampled(tmp_path):
    run = crl.train(MAZE, {"criterion": "horizon(20)"}, steps=1000, threads=1, out=tmp_path, progress=False)
    assert (run.summary["values_are"], run.summary["optimum"]) == ("sampled", None)
    assert "exact_regret" not in run.summary


def test_a_run_is_judged_exactly_on_the_contexts_that_are_asked_for(tmp_path):
    """No policy reaches the middle of the wall, and every first step ends near the start."""
    crl.train("finite-maze", steps=1000, threads=1, out=tmp_path, progress=False)
    summary = crl.evaluate(tmp_path, contexts=[[0, 0, 1], [-4, -4, 2]], episodes=2)
    assert summary["values_are"] == "exact"
    assert (summary["objective"], summary["optimum"]) == pytest.approx([-discounted(50) / 2] * 2)


def test_the_demo_compares_three_runs(tmp_path):
    summary = demo(tmp_path, 0, steps=8000, threads=1, progress=False)
    for teacher in ("scg", "currot", "default"):
        assert summary[f"{teacher}_exact_regret"] == crl.resume(tmp_path / teacher).summary["exact_regret"]
        assert summary[f"{teacher}_exact_regret"] == pytest.approx(summary[f"{teacher}_regret"], rel=0.5)
    assert "scg_cost_error" in summary
    assert "currot_cost_error" not in summary
    assert (tmp_path / "misalignment.png").is_file()
