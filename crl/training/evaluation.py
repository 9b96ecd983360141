"""Playing a policy without learning."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np

from crl.core.criteria import Average
from crl.core.episodes import Episodes
from crl.core.task import Task
from crl.dual.controller import Controller
from crl.envs.limits import make_envs
from crl.training.agents import Agent
from crl.training.plan import Plan
from crl.training.player import Player

Watch = Callable[[Player, np.ndarray], None]


def make_player(plan: Plan, task: Task, count: int, extra_signals: Sequence[str] = ()) -> Player:
    envs = make_envs(task, plan.problem, count, plan.config.threads, plan.config.rollout.episode_limit)
    return Player(envs, plan.problem, len(task.contexts), extra_signals)


def play(
    plan: Plan,
    agent: Agent,
    contexts: np.ndarray,
    seed: int,
    deterministic: bool = False,
    watch: Watch | None = None,
) -> Episodes:
    """One episode in each context, in order. `watch` sees the player before each step, and who plays."""
    count = len(contexts) if watch else min(len(contexts), plan.config.evaluation.environments)
    player = make_player(plan, plan.task, count)

    def step(playing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if watch:
            watch(player, playing)
        signals, terminated, truncated = player.step(agent(player.observations, deterministic))
        if isinstance(agent, Controller):
            agent.hear(dict(zip(player.signal_names, signals.T, strict=True)))
        return signals, terminated | truncated

    with contextlib.closing(player.envs):
        if not isinstance(plan.problem.criterion, Average):
            return _episodes(player, step, contexts, seed)
        if isinstance(agent, Controller):
            agent.reset(count)
        return _batch_means(player, step, contexts, seed, plan.config.evaluation.batch_steps)


def _episodes(player: Player, step: Callable, contexts: np.ndarray, seed: int) -> Episodes:
    """A free environment takes the next context. All run to their end, so short ones are not favoured."""
    playing, assigned = np.ones(player.envs.num_envs, dtype=bool), np.arange(player.envs.num_envs)
    player.start(playing, contexts[assigned], seed)
    parts, order = [], []
    while playing.any():
        ended = playing & step(playing)[1]
        if ended.any():
            parts.append(player.ledger.episodes(ended))
            order.append(assigned[ended])
            assigned[ended] = assigned.max() + 1 + np.arange(ended.sum())
            playing = assigned < len(contexts)
            if (again := ended & playing).any():
                player.start(again, contexts[assigned[again]])
    return Episodes.join(parts)[np.argsort(np.concatenate(order))]


def _batch_means(player: Player, step: Callable, contexts: np.ndarray, seed: int, length: int) -> Episodes:
    """Each context's average over one batch, after a first that lets it settle. Ended episodes restart."""
    count = player.envs.num_envs
    everyone, rounds = np.ones(count, dtype=bool), -(-len(contexts) // count)
    totals = np.zeros((rounds, *player.ledger.totals.shape))
    for index in range(rounds):
        chunk = contexts[(index * count + np.arange(count)) % len(contexts)]
        player.start(everyone, chunk, seed + index)
        for time in range(2 * length):
            signals, ended = step(everyone)
            totals[index] += signals * (time >= length)
            if ended.any():
                player.start(ended, chunk[ended])
    sums, size = np.concatenate(totals)[: len(contexts)], len(contexts)
    return Episodes(contexts, np.full(size, length), np.full(size, np.nan), sums, sums / length)
