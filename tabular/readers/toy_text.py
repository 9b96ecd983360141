"""Gymnasium's toy-text environments, which carry their own transition table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from crl.core.errors import InputError
from tabular.model import Model
from tabular.readers.listing import Listing


def from_gymnasium(env: Any, entering: Mapping[str, Sequence[int]]) -> Model:
    """The model in `P[s][a] = [(probability, next state, reward, terminated)]` and `initial_state_distrib`.

    Each entry of `entering` adds a signal, 1 on every transition into one of its states. A terminated
    transition pays its signals and ends the episode. A time limit is no part of the table.
    """
    env = getattr(env, "unwrapped", env)
    if not hasattr(env, "P") or not hasattr(env, "initial_state_distrib"):
        raise InputError(f"{env} has no transition table: it needs `P` and `initial_state_distrib`")
    rows = [(s, a, *outcome) for s in env.P for a in env.P[s] for outcome in env.P[s][a]]
    state, action, probability, successor, reward, terminated = map(np.array, zip(*rows, strict=True))
    states, signals = range(len(env.initial_state_distrib)), {"reward": reward}
    for name, members in entering.items():
        if np.asarray(members).dtype == bool or not all(member in states for member in members):
            raise InputError(f"the states of {name!r} must be indices from 0 to {len(states) - 1}")
        signals[name] = np.isin(successor, list(members))
    listing = Listing(states, range(action.max() + 1), state, action, successor, probability, terminated != 0)
    model = listing.model(signals, env.initial_state_distrib)
    shape = np.shape(env.desc) if hasattr(env, "desc") else getattr(env, "shape", ())
    if len(shape) == 2 and np.prod(shape) == len(states):
        model.grid = np.arange(len(states)).reshape(shape)
    return model
