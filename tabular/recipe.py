"""Training settings for a finite model, from the spread of its signals. The exact answer plays no part."""

from typing import Any

import numpy as np

from crl.core.chance import total_weight
from crl.core.criteria import Average, Criterion, Total
from crl.core.errors import InputError
from crl.core.problem import Constraint, Problem
from crl.envs.limits import steps_needed
from tabular import graphs
from tabular.model import Model

ROLLOUT = 1000
USUAL_EPISODE = 100  # steps, where only the policy decides
LEARNER = {
    "name": "ppo-lag",
    "hidden": [64],
    "passes": 2,
    "minibatch": 250,
    "actor_rate": 3e-3,
    "critic_rate": 3e-3,
    "trace_decay": 0.8,
    "entropy": 0.3,  # a softmax that has saturated cannot turn back when a multiplier catches up
}


def recipe_for(model: Model, problem: Problem) -> dict[str, Any]:
    """The multipliers hear only finished episodes, so long episodes get few environments and long steps."""
    require_trainable(model, problem)
    ends = _episodes_can_end(model)
    length = steps_needed(problem.criterion, otherwise=20)
    count = int(np.clip(ROLLOUT // length, 20 if ends else 8, 50))
    lap = count * length  # the most steps from one multiplier update to the next
    columns = zip(problem.constraints, problem.criteria[1:], strict=True)
    rule = {
        "name": "pid",
        "proportional": 0.4,
        "derivative": 0.0,
        "smoothing": 0.0,
        "integral": 0.05 * (6 if ends else float(np.clip(lap / ROLLOUT, 1, 16)) ** 0.5),
        "units": [_unit(model, limit, criterion, ends) for limit, criterion in columns],
        "prices": [_spread(model, problem.objective) / _spread(model, name) for name in problem.signals[1:]],
    }
    rollout = {"environments": count, "steps": ROLLOUT // lap * lap or ROLLOUT}
    derivative = {"ppo-pid": {"multiplier.derivative": 0.1}}
    return {"rollout": rollout, "learner": LEARNER, "multiplier": rule, "with": derivative}


def require_trainable(model: Model, problem: Problem) -> None:
    problem.require_signals(model.signals)
    if Average() in problem.criteria and _episodes_can_end(model):
        raise InputError(
            "this model's episodes end: under the average the solver then counts 0 for ever, while training"
            " would start again; use a discount, or the model tabular.duality.restarting(model)"
        )


def _episodes_can_end(model: Model) -> bool:
    dynamics = model.dynamics
    reached = graphs.reachable(graphs.state_graph(dynamics), model.initial > 0)
    return bool((model.final | dynamics.max_by_state(dynamics.ending > 0))[reached].any())


def _spread(model: Model, signal: str) -> float:
    payoff = model.payoffs[signal]
    return float(payoff.std() if np.ptp(payoff) else abs(payoff[0]) or 1)


def _unit(model: Model, limit: Constraint, criterion: Criterion, ends: bool) -> float:
    """A large violation: a third of the signal's spread, or the room under the limit if that is less."""
    weight = USUAL_EPISODE if isinstance(criterion, Total) else total_weight(criterion)
    least = np.min(limit.sign * model.payoffs[limit.signal], initial=0 if ends else np.inf)
    wide = weight * _spread(model, limit.signal) / 3
    return float(np.clip(limit.sign * limit.bound - weight * least, wide / 1000, wide))
