import json

import numpy as np
import pytest
import torch

import crl
from crl.cli.main import main
from crl.training.plan import make_plan

TINY = {
    "steps": 800,
    "learner.algo_cfgs.steps_per_epoch": 400,
    "learner.algo_cfgs.update_iters": 1,
    "learner.model_cfgs.actor.hidden_sizes": [8],
    "learner.model_cfgs.critic.hidden_sizes": [8],
    "evaluation.episodes": 2,
    "evaluation.final_episodes": 4,
    "curriculum.episodes": 2,
}
OFF_POLICY = {"learner.algo_cfgs.start_learning_steps": 700, "learner.algo_cfgs.batch_size": 16}


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        ("CUP", {}),
        ("CPO", {"learner.train_cfgs.vector_env_nums": 2}),
        ("SACLag", OFF_POLICY),
        ("TD3Lag", OFF_POLICY),
    ],
)
def test_our_policy_and_our_sums_are_omnisafes(algorithm, settings):
    plan = make_plan(TINY | settings, {"task": "maze", "learner": f"omnisafe:{algorithm}"})
    course, updates = plan.components["learner"].source(plan), []
    course.run(updates.append)
    assert [update.steps for update in updates] == [400, 800]
    first, window = updates[0], course.peer.logger._headers_windows["Metrics/EpRet"]
    assert first.learner["Metrics/EpRet"] == pytest.approx(first.episodes.totals[-window:, 0].mean())
    assert first.learner["Metrics/EpCost"] == pytest.approx(first.episodes.totals[-window:, 1].mean())
    assert (first.episodes.contexts[0, 1:] > [-9.1, 4.9]).all()  # SCG's initial contexts, not the target's

    observations = np.tile(course.player.observations[:1], (4000, 1))
    normaliser, features = course.peer._env.save().get("obs_normalizer"), torch.tensor(observations)
    if normaliser:
        features = ((features - normaliser.mean) / normaliser.std).clamp(-5, 5)
    mode, samples = (
        course.peer._actor_critic.actor.predict(features, flag).detach().clamp(-1, 1)
        for flag in (True, False)
    )
    policy = course.agent()
    np.testing.assert_allclose(policy(observations, deterministic=True), mode, atol=1e-5)
    np.testing.assert_allclose(
        policy(observations, rng=np.random.default_rng(0)).std(axis=0), samples.std(dim=0), rtol=0.08
    )
    course.close()


def test_the_command_gives_our_verdicts_under_our_limit(tmp_path, capsys):
    settings = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]
    limit = ["--constraint", "cost<=-1000 over total"]
    assert (
        main(
            [
                "train",
                "maze",
                "--learner",
                "omnisafe:CUP",
                "--out",
                str(tmp_path),
                "--json",
                *limit,
                *settings,
            ]
        )
        == 0
    )
    summary = json.loads(capsys.readouterr().out)
    assert (summary["steps"], summary["constraints"][0]["verdict"]) == (800, "violated")
    # Under OmniSafe's own limit of 25 the multiplier would fall to 0.
    assert crl.resume(tmp_path).table()["multiplier/cost"][0] == pytest.approx(0.036)
    (tmp_path / "summary.json").unlink()
    with pytest.raises(crl.InputError, match="cannot resume"):
        crl.resume(tmp_path)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learner": "omnisafe:CUPP"}, "did you mean 'CUP'"),
        ({"learner": "omnisafe:PPOSaute"}, "cannot run here"),
        ({"learner.algo_cfgs.update_iter": 1}, "did you mean 'learner.algo_cfgs.update_iters'"),
        ({"learner.algo_cfgs.gamma": 7.0}, "OmniSafe: gamma"),
        ({"learner.lagrange_cfgs.cost_limit": 1}, "follows from"),
        ({"problem.constraints": ["cost<=1"]}, "total cost"),
        ({"problem.constraints": ["cost<=0", "reward>=0"]}, "exactly one"),
        ({"network": "torch.nn:Linear"}, "its own networks"),
    ],
)
def test_what_omnisafe_cannot_do_is_refused(settings, cause, tmp_path):
    with pytest.raises(crl.InputError, match=cause):
        crl.train("maze", out=tmp_path / "run", settings={"learner": "omnisafe:CUP"} | settings)
    assert not (tmp_path / "run").exists()
