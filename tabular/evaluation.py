"""Exact policy evaluation. A policy's values are its occupation measure times the signals."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from crl.core.criteria import Average, Criterion, Discounted, Horizon
from crl.core.errors import InputError
from crl.core.problem import Problem
from tabular import arrays, chains
from tabular.dynamics import Dynamics
from tabular.limits import require_within
from tabular.model import Model
from tabular.policies import Policy, Stationary, Switching, TimeDependent


def evaluate(model: Model, policy: Policy | ArrayLike, criterion: Criterion) -> dict[str, float]:
    """Each signal's value from the start distribution. An array is read as (S, A) or (T, S, A)."""
    return signal_values(model, choice_occupation(model, policy, criterion))


def occupation(model: Model, policy: Policy | ArrayLike, criterion: Criterion) -> np.ndarray:
    """(S, A): the expected use of each action in each state, summed as the criterion sums a signal."""
    return model.table(choice_occupation(model, policy, criterion))


def signal_values(model: Model, uses: np.ndarray) -> dict[str, float]:
    return {name: value(payoff, uses) for name, payoff in model.payoffs.items()}


def value(payoff: np.ndarray, uses: np.ndarray) -> float:
    """Σ payoff · uses, where 0 · ∞ = 0. A total that collects both signs for ever is NaN."""
    with np.errstate(invalid="ignore"):
        total = payoff @ uses
        return float(total if np.isfinite(total) else payoff[payoff != 0] @ uses[payoff != 0])


def choice_occupation(
    model: Model, policy: Policy | ArrayLike, criterion: Criterion, guess: np.ndarray | None = None
) -> np.ndarray:
    """The occupation measure over the choices, (N,). A guess at the states' share, (S,), is checked first."""
    if not isinstance(criterion, Criterion):
        raise InputError(f"expected a criterion such as crl.Discounted(0.99), not {criterion!r}")
    if isinstance(policy, Switching):
        return _switching_occupation(model, policy, criterion)
    table = policy.probabilities if isinstance(policy, Stationary | TimeDependent) else policy
    weights = _weights(model, table)
    if weights.ndim == 1:
        return _stationary_occupation(model.dynamics, weights, criterion, guess)
    if not isinstance(criterion, Horizon) or criterion.steps > len(weights):
        raise InputError(f"a policy for {len(weights)} steps has no value under {criterion}")
    return _forward(model.dynamics, weights[: criterion.steps])


def _weights(model: Model, table: ArrayLike) -> np.ndarray:
    """(..., S, A) → (..., N), refusing rows that are not distributions over the available actions."""
    table = arrays.numbers("a policy", table)
    if table.shape[-2:] != model.available.shape or table.ndim > 3:
        raise InputError(f"a policy must have the shape (S, A) = {model.available.shape}, not {table.shape}")
    weights = table[..., model.available]
    sums = model.dynamics.sum_by_state(weights)
    valid = (np.abs(sums - 1) <= 1e-5) & (np.abs(table.sum(axis=-1) - 1) <= 1e-5)
    if not table.min() >= 0:
        valid &= (table >= 0).all(axis=-1)
    arrays.require_all(
        valid.reshape(-1, len(model.states)).all(axis=0),
        lambda state: f"the policy in state {model.states[state]!r} is no distribution over its actions",
    )
    weights /= sums[..., model.dynamics.owner]
    return weights


def _steps(dynamics: Dynamics, rules: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Each x_t(s, a) = d_t(s) π_t(a | s), where d_0 = μ and d_{t+1} = x_t P."""
    law, backwards = dynamics.initial, dynamics.transitions.T
    for weights in rules:
        step = law[dynamics.owner] * weights
        yield step
        law = backwards @ step


def _forward(dynamics: Dynamics, rules: Iterable[np.ndarray]) -> np.ndarray:
    return sum(_steps(dynamics, rules), np.zeros(dynamics.choice_count))


def _stationary_occupation(
    dynamics: Dynamics, weights: np.ndarray, criterion: Criterion, guess: np.ndarray | None = None
) -> np.ndarray:
    if isinstance(criterion, Horizon):
        require_within("steps of horizon", criterion.steps)
        return _forward(dynamics, [weights] * criterion.steps)
    if isinstance(criterion, Discounted):
        states = chains.visits(dynamics.chain(criterion.discount * weights), dynamics.initial, guess)
    else:
        leaks = dynamics.sum_by_state(weights * dynamics.ending) > 0
        counts, shares = chains.long_run(dynamics.chain(weights), leaks, dynamics.initial)
        states = shares if isinstance(criterion, Average) else counts
    return np.multiply(np.maximum(states, 0)[dynamics.owner], weights, out=weights.copy(), where=weights > 0)


def _switching_occupation(model: Model, policy: Switching, criterion: Criterion) -> np.ndarray:
    """The policy is stationary on two copies of the model: before the switch, and after it."""
    dynamics, switch = model.dynamics, arrays.numbers("switch", policy.switch, model.initial.shape)
    arrays.require_all((switch >= 0) & (switch <= 1), lambda state: f"switch[{state}] is no probability")
    moves = dynamics.transitions
    staying, switching = (moves @ sparse.diags_array(share) for share in (1 - switch, switch))
    doubled = Dynamics(
        sparse.block_array([[staying, switching], [None, moves]], format="csr"),
        np.tile(dynamics.ending, 2),
        np.concatenate([dynamics.starts[:-1], dynamics.starts + dynamics.choice_count]),
        np.concatenate([dynamics.initial * (1 - switch), dynamics.initial * switch]),
    )
    weights = np.concatenate([_weights(model, policy.before), _weights(model, policy.after)])
    return _stationary_occupation(doubled, weights, criterion).reshape(2, -1).sum(axis=0)


def evaluate_observer(
    model: Model, probabilities: Callable[[np.ndarray], np.ndarray], problem: Problem
) -> np.ndarray:
    """(1 + m,): each column under its own criterion, for a policy given as a map from observations to (n, A).

    Under `Horizon` the observations are (state, time) and the episode stops there, whatever a column's own
    criterion.
    """
    problem.require_signals(model.signals)
    states = np.arange(len(model.states))
    if isinstance(problem.criterion, Horizon):
        times = range(problem.criterion.steps)
        rules = (
            _weights(model, probabilities(np.column_stack([states, np.full_like(states, t)]))) for t in times
        )
        return _timed_values(model, rules, problem)
    table = probabilities(states)
    uses = {criterion: choice_occupation(model, table, criterion) for criterion in set(problem.criteria)}
    return np.array(
        [value(model.payoffs[s], uses[c]) for s, c in zip(problem.signals, problem.criteria, strict=True)]
    )


def _timed_values(model: Model, rules: Iterable[np.ndarray], problem: Problem) -> np.ndarray:
    payoffs = np.array([model.payoffs[signal] for signal in problem.signals])
    steps = np.array([payoffs @ step for step in _steps(model.dynamics, rules)])
    times = np.arange(len(steps))
    weights = [c.weights(times) / (len(times) if isinstance(c, Average) else 1) for c in problem.criteria]
    return np.einsum("ct,tc->c", weights, steps)
