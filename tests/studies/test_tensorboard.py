import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import crl

TINY = {
    "steps": 2000,
    "rollout": {"environments": 20, "steps": 400},
    "evaluation": {"episodes": 0, "final_episodes": 2},
    "progress": False,
}


def test_events_are_the_metrics_once_each_though_the_run_died_after_its_checkpoint(tmp_path):
    folder, kept = tmp_path / "run", tmp_path / "checkpoint.npz"
    with pytest.raises(KeyboardInterrupt):
        crl.train("maze", out=folder, tensorboard=True, until=lambda course: course.steps == 800, **TINY)
    shutil.copy(folder / kept.name, kept)
    with pytest.raises(KeyboardInterrupt):
        crl.resume(folder, until=lambda course: course.steps == 1600, progress=False)
    shutil.copy(kept, folder / kept.name)
    metrics = crl.resume(folder, progress=False).table()
    events = EventAccumulator(str(folder)).Reload().Scalars("learner/kl")
    assert [event.step for event in events] == [400, 800, 1200, 1600, 2000]
    assert [event.value for event in events] == pytest.approx(metrics["learner/kl"].tolist())

    crl.train("maze", out=folder, overwrite=True, **TINY)
    assert not list(folder.glob("*tfevents*"))


def test_without_the_extra_it_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("crl.training.board.find_spec", lambda name: None)
    with pytest.raises(crl.InputError, match="pip install tensorboard"):
        crl.train("maze", out=tmp_path / "run", tensorboard=True, **TINY)
    assert not (tmp_path / "run").exists()
