"""A short trial of a user's environment, which names what is wrong before training starts."""

import itertools
import time
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from crl.core.contexts import Contexts
from crl.core.errors import InputError

TRIAL_STEPS, TRIAL_SECONDS = 200, 0.5
LEAST_STEPS = 5


@dataclass(frozen=True)
class Findings:
    signals: tuple[str, ...]
    step_seconds: float


def unpack(result: Any) -> tuple[Any, dict[str, Any], bool, bool]:
    """Observation, signals, terminated and truncated, from five values or from six with the cost third."""
    if not isinstance(result, tuple) or len(result) not in (5, 6) or not isinstance(result[-1], dict):
        raise InputError(
            "step() must return (observation, reward, terminated, truncated, info), or six values with"
            f" the cost after the reward, but it returned {_describe(result)}"
        )
    observation, reward, *cost, terminated, truncated, info = result
    return observation, info | {"reward": reward} | ({"cost": cost[0]} if cost else {}), terminated, truncated


def start(env: gymnasium.Env, seed: int, context: np.ndarray) -> Any:
    """The first observation of an episode in this context, (d,)."""
    result = (
        env.reset(seed=seed, options={"context": context.copy()}) if len(context) else env.reset(seed=seed)
    )
    if not isinstance(result, tuple) or len(result) != 2 or not isinstance(result[1], dict):
        raise InputError(f"reset() must return (observation, info), but it returned {_describe(result)}")
    return result[0]


def check(env: Any, contexts: Contexts) -> Findings:
    """Play random actions. The signals are the reward and whatever `info` holds as a single number."""
    _check_spaces(env)
    rng, signals, ended = np.random.default_rng(0), {"reward": None}, True
    seconds: list[float] = []
    sources = itertools.cycle((contexts.initial, contexts.target))
    env.action_space.seed(0)
    while len(seconds) < LEAST_STEPS or (len(seconds) < TRIAL_STEPS and sum(seconds) < TRIAL_SECONDS):
        if ended:
            first = attempt("reset()", start, env, len(seconds), next(sources).sample(1, rng)[0])
            _check_observation(env.observation_space, first, "reset")
        action, began = env.action_space.sample(), time.perf_counter()
        observation, emitted, terminated, truncated = unpack(attempt("step()", env.step, action))
        seconds.append(time.perf_counter() - began)
        _check_observation(env.observation_space, observation, "step")
        for name, value in {
            "reward": emitted["reward"],
            "terminated": terminated,
            "truncated": truncated,
        }.items():
            if not is_number(value) or not np.isfinite(value):
                raise InputError(f"step() must return one finite value for {name}, not {value!r}")
        signals |= {
            name: None for name, value in emitted.items() if isinstance(name, str) and is_number(value)
        }
        ended = terminated or truncated
    return Findings(tuple(signals), float(np.median(seconds)))


def is_number(value: Any) -> bool:
    if isinstance(value, np.generic | np.ndarray):
        return value.size == 1 and value.dtype.kind in "biuf"
    return isinstance(value, int | float)


def _check_spaces(env: Any) -> None:
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"the factory must return one Gymnasium environment, not {env!r}")
    observed, acted = getattr(env, "observation_space", None), getattr(env, "action_space", None)
    if not isinstance(acted, spaces.Discrete) and not (
        isinstance(acted, spaces.Box) and acted.low.dtype.kind == "f"
    ):
        raise InputError(f"the action space must be Discrete or a Box of floats, not {acted}")
    if not isinstance(observed, spaces.Space) or not observed.is_np_flattenable:
        raise InputError(f"the observation space must flatten to a vector, and {observed} does not")


def _check_observation(space: spaces.Space, observation: Any, method: str) -> None:
    """Values outside a Box are common and harmless, so only the shape, finiteness and indices count."""
    try:
        flat = np.asarray(spaces.flatten(space, observation))
        fits = flat.shape == (spaces.flatdim(space),)
        fits &= not isinstance(space, spaces.Discrete) or space.contains(int(observation))
    except (IndexError, KeyError, TypeError, ValueError):
        fits = False
    if not fits:
        raise InputError(
            f"{method}() returned an observation that does not fit {space}: {_describe(observation)}"
        )
    if not np.isfinite(flat).all():
        raise InputError(f"{method}() returned an observation with NaN or infinity: {observation}")


def attempt(doing: str, function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{doing} raised {type(error).__name__}: {error}") from error


def _describe(value: Any) -> str:
    if isinstance(value, tuple):
        return f"{len(value)} values"
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else f"{value!r:.80}"
