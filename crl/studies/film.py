"""One episode of a run's policy, from above, as a GIF or a picture."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from crl.core.archive import atomically
from crl.core.errors import InputError
from crl.envs.camera import Camera
from crl.training.agents import load_policy, policy_of
from crl.training.evaluation import play
from crl.training.folder import RunFolder
from crl.training.judging import evaluation_plan
from crl.training.plan import Plan
from crl.training.player import Player
from crl.training.process import thread_limits

MOST_FRAMES, FRAME_MILLISECONDS, LAST_MILLISECONDS, COLOURS = 200, 60, 1000, 128


def render_episode(
    path: str | Path,
    out: str | Path,
    *,
    task: Any = None,
    network: Any = None,
    multiplier: Any = None,
    context: ArrayLike | None = None,
    seed: int = 0,
    deterministic: bool = False,
    overwrite: bool = False,
) -> Path:
    """Play the policy of the run in `path` once, by default in a target context.

    `out` is a .gif for the whole episode, or a .png for its end. Red dots on the path are steps with a cost.
    """
    out = Path(out)
    _require_writable(out, overwrite)
    policy = load_policy(path, network=network, multiplier=multiplier)
    plan = evaluation_plan(RunFolder(path), policy, task=task, seed=seed)
    policy_of(policy).rng = rng = np.random.default_rng(seed)
    contexts = (
        plan.task.contexts.target.sample(1, rng) if context is None else np.array(context, float, ndmin=2)
    )
    plan.task.contexts.require_inside(contexts)
    film = Film(plan, moving=out.suffix.lower() == ".gif")
    with thread_limits(1, policy_of(policy).actor):
        play(plan, policy, contexts[:1], seed, deterministic, film.watch)
    film.save(out)
    return out


class Film:
    """Watches the first environment of a player. A long episode keeps every second frame, or fourth, ..."""

    def __init__(self, plan: Plan, moving: bool) -> None:
        self.plan, self.moving, self.stride = plan, moving, 1
        self.places: list[np.ndarray] = []
        self.costs: list[np.ndarray] = []
        self.frames: list[Image.Image] = []

    def watch(self, player: Player, playing: np.ndarray) -> None:
        if not self.places:
            self.player, self.camera = player, Camera(self.plan.task, player.envs)
        self._note()
        if self.moving and (len(self.places) - 1) % self.stride == 0:
            self.frames.append(self._frame())
            if len(self.frames) >= MOST_FRAMES:
                self.frames, self.stride = self.frames[::2], 2 * self.stride

    def save(self, out: Path) -> None:
        self._note()
        last = self._frame()
        with atomically(out) as file:
            if self.moving:
                palette = _commonest_colours([*self.frames[::10], last])
                first, *rest = (
                    frame.quantize(palette=palette, dither=Image.Dither.NONE)
                    for frame in (*self.frames, last)
                )
                durations = [FRAME_MILLISECONDS] * len(rest) + [LAST_MILLISECONDS]
                first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
            else:
                last.save(file, "PNG")

    def _note(self) -> None:
        self.places.append(self.camera.envs.positions[0].copy())
        self.costs.append(self.player.ledger.totals[0, 1:] * self.plan.problem.signs)

    def _frame(self) -> Image.Image:
        costly = np.count_nonzero(np.diff(self.costs, axis=0, prepend=0) > 0, axis=1) > 0
        return Image.fromarray(self.camera.picture(0, np.array(self.places), costly))


def _commonest_colours(frames: list[Image.Image]) -> Image.Image:
    """One palette for a whole GIF, so that each frame stores only what changed."""
    counts: Counter[Any] = Counter()
    for frame in frames:
        counts.update({colour: count for count, colour in frame.getcolors(frame.width * frame.height) or ()})
    palette = Image.new("P", (1, 1))
    palette.putpalette([level for colour, _ in counts.most_common(COLOURS) for level in colour])
    return palette


def _require_writable(out: Path, overwrite: bool) -> None:
    if out.suffix.lower() not in (".gif", ".png"):
        raise InputError(f"the file to draw into must end in .gif or .png, not {out.name!r}")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; choose another name, or overwrite it (--overwrite)")
