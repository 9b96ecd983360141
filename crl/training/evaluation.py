"""Playing a policy without learning."""

import contextlib
from collections.abc import Callable

import numpy as np

from crl.core.criteria import Average
from crl.core.episodes import Episodes
from crl.envs.limits import make_envs
from crl.training.plan import Plan
from crl.training.player import Player

MOST_ENVIRONMENTS = 250
Act = Callable[[np.ndarray], np.ndarray]
Watch = Callable[[Player, np.ndarray], None]


def make_player(plan: Plan, count: int) -> Player:
    config = plan.config
    envs = make_envs(plan.task, plan.problem, count, config.threads, config.rollout.episode_limit)
    return Player(envs, plan.problem, len(plan.task.contexts))


def play(plan: Plan, act: Act, contexts: np.ndarray, seed: int, watch: Watch | None = None) -> Episodes:
    """One episode in each context, in order. `watch` sees the player before each step, and who still plays."""
    parts = []
    for index, start in enumerate(range(0, len(contexts), MOST_ENVIRONMENTS)):
        chunk = contexts[start : start + MOST_ENVIRONMENTS]
        player = make_player(plan, len(chunk))
        with contextlib.closing(player.envs):
            player.start(np.ones(len(chunk), dtype=bool), chunk, seed + index)
            if isinstance(plan.problem.criterion, Average):
                parts.append(_batch_means(player, act, plan.config.evaluation.batch_steps))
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


def _batch_means(player: Player, act: Act, steps: int) -> Episodes:
    """Each environment's average over one batch, after a first that lets it settle. Ended episodes restart."""
    everyone, contexts = np.ones(player.envs.num_envs, dtype=bool), player.ledger.contexts.copy()
    totals = np.zeros_like(player.ledger.totals)
    for step in range(2 * steps):
        signals, terminated, truncated = player.step(act(player.observations))
        totals += signals * (step >= steps)
        if (ended := terminated | truncated).any():
            player.start(ended, contexts[ended])
    return Episodes(contexts, steps * everyone, np.full(len(everyone), np.nan), totals, totals / steps)
