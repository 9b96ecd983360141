"""Playing a policy without learning."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from crl.core.criteria import Average
from crl.core.episodes import Episodes
from crl.core.task import Task
from crl.dual.controller import Controller
from crl.envs.limits import make_envs
from crl.training.plan import Plan
from crl.training.player import Player

MOST_ENVIRONMENTS = 250
Act = Callable[[np.ndarray], np.ndarray]
Hear = Callable[[dict[str, np.ndarray]], None]
Watch = Callable[[Player, np.ndarray], None]


def make_player(plan: Plan, task: Task, count: int, extra_signals: Sequence[str] = ()) -> Player:
    envs = make_envs(task, plan.problem, count, plan.config.threads, plan.config.rollout.episode_limit)
    return Player(envs, plan.problem, len(task.contexts), extra_signals)


def play(
    plan: Plan,
    agent: Any,
    contexts: np.ndarray,
    seed: int,
    deterministic: bool = False,
    watch: Watch | None = None,
) -> Episodes:
    """One episode in each context, in order. `watch` sees the player before each step, and who still plays."""
    parts, act, hear = [], functools.partial(agent, deterministic=deterministic), None
    for index, start in enumerate(range(0, len(contexts), MOST_ENVIRONMENTS)):
        chunk = contexts[start : start + MOST_ENVIRONMENTS]
        player = make_player(plan, plan.task, len(chunk))
        if isinstance(agent, Controller):
            agent.reset(len(chunk))
            hear = agent.hear
        with contextlib.closing(player.envs):
            player.start(np.ones(len(chunk), dtype=bool), chunk, seed + index)
            if isinstance(plan.problem.criterion, Average):
                parts.append(_batch_means(player, act, hear, plan.config.evaluation.batch_steps, watch))
            else:
                parts.append(_first_episodes(player, act, watch))
    return Episodes.join(parts)


def _first_episodes(player: Player, act: Act, watch: Watch | None) -> Episodes:
    """Every environment counts exactly once, so that short episodes are not favoured."""
    playing = np.ones(player.envs.num_envs, dtype=bool)
    parts, rows = [], []
    while playing.any():
        if watch:
            watch(player, playing)
        _, terminated, truncated = player.step(act(player.observations))
        ended = playing & (terminated | truncated)
        if ended.any():
            parts.append(player.ledger.episodes(ended))
            rows.append(np.flatnonzero(ended))
            playing &= ~ended
    return Episodes.join(parts)[np.argsort(np.concatenate(rows))]


def _batch_means(player: Player, act: Act, hear: Hear | None, steps: int, watch: Watch | None) -> Episodes:
    """Each environment's average over one batch, after a first that lets it settle. Ended episodes restart."""
    everyone, contexts = np.ones(player.envs.num_envs, dtype=bool), player.ledger.contexts.copy()
    totals = np.zeros_like(player.ledger.totals)
    for step in range(2 * steps):
        if watch:
            watch(player, everyone)
        signals, terminated, truncated = player.step(act(player.observations))
        if hear:
            hear(dict(zip(player.signal_names, signals.T, strict=True)))
        totals += signals * (step >= steps)
        if (ended := terminated | truncated).any():
            player.start(ended, contexts[ended])
    return Episodes(contexts, steps * everyone, np.full(len(everyone), np.nan), totals, totals / steps)
