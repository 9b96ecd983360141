"""Pictures without a display, and Gymnasium's checker."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from matplotlib.colors import to_rgb
from PIL import Image

import crl
from crl.cli.main import main
from crl.envs import colours

REGISTERED = [name for name in gymnasium.registry if name.startswith("crl/")]


def where(picture, colour):
    """The pixels of a colour, as (row, column)."""
    return np.argwhere(np.abs(np.asarray(picture, float) - 255 * np.array(to_rgb(colour))).max(axis=2) < 12)


@pytest.mark.filterwarnings("ignore:.*(infinity|out of date|symmetric and normalized)")
@pytest.mark.filterwarnings("error::UserWarning:gymnasium.utils.passive_env_checker")
@pytest.mark.parametrize("name", REGISTERED)
def test_gymnasiums_checker_passes(name):
    check_env(gymnasium.make(name).unwrapped)


def test_the_picture_shows_the_robot_where_it_is():
    env = gymnasium.make("crl/SafetyPointCircle1-v0", render_mode="rgb_array")
    for seed in (0, 1):
        env.reset(seed=seed)
        picture, (x, y) = env.render(), env.unwrapped.batch.positions[0]
        assert (picture.shape, picture.dtype) == ((360, 360, 3), np.uint8)
        # The view reaches 1.8 each way, so a metre is 100 pixels.
        assert where(picture, colours.ROBOT).mean(axis=0) == pytest.approx(
            [180 - 100 * y, 180 + 100 * x], abs=4
        )
        assert np.abs(where(picture, colours.HAZARD)[:, 1] - 179.5).min() == pytest.approx(112.5, abs=1.5)


def test_a_task_without_a_map_says_so():
    with pytest.raises(crl.InputError, match="no map"):
        gymnasium.make("crl/SafetyHopperVelocity-v1", render_mode="rgb_array")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """An untrained Point that has a cost wherever it goes."""
    folder = tmp_path_factory.mktemp("film")
    layout = 'base = "SafetyPointGoal0-v0"\nmax_steps = 250\nboundary = { x = 1e-9 }'
    (folder / "layout.toml").write_text(layout)
    small = {"rollout": {"environments": 2, "steps": 500}, "evaluation": {"episodes": 1, "final_episodes": 2}}
    return crl.train(
        folder / "layout.toml", out=folder / "run", steps=500, progress=False, settings=small
    ).path


def test_an_episode_becomes_a_gif_that_ends_in_its_picture(run, tmp_path):
    for name in ("episode.gif", "episode.png"):
        assert main(["render", str(run), "--out", str(tmp_path / name), "--seed", "3"]) == 0
    with Image.open(tmp_path / "episode.gif") as film, Image.open(tmp_path / "episode.png") as picture:
        assert 50 < film.n_frames <= 200
        assert not len(where(film.convert("RGB"), colours.COST))
        film.seek(film.n_frames - 1)
        assert len(where(picture, colours.COST))
        assert np.abs(np.array(film.convert("RGB"), float) - np.array(picture)).mean() < 2


def test_a_context_can_be_chosen(tmp_path):
    small = {"rollout": {"environments": 2, "steps": 400}, "evaluation": {"episodes": 1, "final_episodes": 2}}
    crl.train("maze", out=tmp_path / "run", steps=400, curriculum="default", progress=False, settings=small)
    command = ["render", str(tmp_path / "run"), "--out", str(tmp_path / "maze.png"), "--context"]
    assert main([*command, "99", "0", "1"]) == 2
    assert main([*command, "-2", "0", "2"]) == 0
    with Image.open(tmp_path / "maze.png") as picture:
        red, green, _ = picture.getpixel((round(180 - 2 * 360 / 18.8), 180))
        assert green > red + 30


@pytest.mark.parametrize(
    ("name", "cause"), [("mine.gif", "exists"), ("a.mp4", ".gif or .png"), ("no/a.gif", "no folder")]
)
def test_a_bad_destination_is_refused(run, tmp_path, capsys, name, cause):
    (tmp_path / "mine.gif").write_text("precious")
    assert main(["render", str(run), "--out", str(tmp_path / name)]) == 2
    assert cause in capsys.readouterr().err
    assert (tmp_path / "mine.gif").read_text() == "precious"
