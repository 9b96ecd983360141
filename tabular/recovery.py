"""From an occupation measure to policies that may attain it. The certificate decides whether one does."""

from collections.abc import Iterator

import numpy as np

from crl.core.criteria import Average, Discounted, Horizon, Total
from tabular import graphs
from tabular.model import Model
from tabular.policies import Policy, Stationary, Switching, TimeDependent
from tabular.program import Program, Proposal

# Uses below these shares of the whole are taken for a solver's noise; the cleaner policy is tried first.
NOISE = (1e-10, 1e-13, 0.0)


def markov_policies(model: Model, program: Program, proposal: Proposal) -> Iterator[Policy]:
    """π(a | s) = x(s, a) / x(s), for each step under a horizon."""
    kind = TimeDependent if isinstance(program.criterion, Horizon) else Stationary
    # Under the average, noise can join recurrent classes into a policy that takes 1e10 steps to mix.
    x = proposal.uses
    if isinstance(program.criterion, Average):
        x = x * (x > 1e-7 * program.dynamics.sum_by_state(x)[program.dynamics.owner])
    for uses in _denoised(x) if proposal.noisy else [proposal.uses]:
        yield kind(_table(model, program, _normalised(program, uses, proposal)))


def switching_policies(model: Model, program: Program, proposal: Proposal) -> Iterator[Policy]:
    """Travel by one flow, and switch to staying with the share of the arriving mass that stays.

    Under the average, y travels and x stays. Under the total, x travels and z stays, by idling.
    """
    dynamics = program.dynamics
    if proposal.resting is not None and program.idle.any():
        idle = program.idle / np.maximum(dynamics.sum_by_state(program.idle.astype(float)), 1)[dynamics.owner]
        flows = np.array([proposal.uses, idle * proposal.resting[dynamics.owner]])
    elif proposal.transient is not None:
        flows = np.array([proposal.transient, proposal.uses * program.recurrent])
    else:
        return
    for travel, stay in _denoised(flows):
        moving, staying = dynamics.sum_by_state(travel), dynamics.sum_by_state(stay)
        switch = np.zeros(len(model.states))
        switch[model.dynamics.max_by_state(program.kept)] = staying / np.maximum(moving + staying, 1e-300)
        before = _shares(program, travel, graphs.steering(dynamics, staying > 0, or_end=True))
        after = _normalised(program, stay, Proposal(stay, proposal.multipliers))
        yield Switching(_table(model, program, before), _table(model, program, after), switch)


def _denoised(uses: np.ndarray) -> Iterator[np.ndarray]:
    """The measure with less and less of it dropped, without repeats."""
    count = -1
    for noise in NOISE:
        keep = uses > noise * np.abs(uses).sum()
        if count < (count := int(keep.sum())):
            yield uses * keep


def _normalised(program: Program, uses: np.ndarray, proposal: Proposal) -> np.ndarray:
    """Action probabilities, (..., N). A state that the measure never visits gets a sensible default."""
    dynamics, criterion = program.dynamics, program.criterion
    visited = dynamics.sum_by_state(uses) > 0
    if visited.all():
        return _shares(program, uses, dynamics.starts[:-1])
    if isinstance(criterion, Total):
        return _shares(program, uses, _finishing(program))
    if isinstance(criterion, Average):
        if proposal.transient is not None:
            uses = np.where(visited[dynamics.owner], uses, next(_denoised(proposal.transient)))
        return _shares(program, uses, graphs.steering(dynamics, visited, or_end=not visited.any()))
    scores = program.lagrangian(proposal.multipliers)
    if isinstance(criterion, Discounted) and proposal.potentials is not None:
        scores += dynamics.transitions @ (criterion.discount * proposal.potentials)
    best = dynamics.best_choices(scores) if uses.ndim == 1 else _likeliest(program, proposal.uses)
    return _shares(program, uses, best)


def _likeliest(program: Program, uses: np.ndarray) -> np.ndarray:
    """(T, S): the most used choice of each step and state, however little that is."""
    return np.array([program.dynamics.best_choices(step) for step in uses])


def _finishing(program: Program) -> np.ndarray:
    """(S,): idle where that is possible, and elsewhere head for such a state or for the end."""
    dynamics = program.dynamics
    can_idle = dynamics.max_by_state(program.idle)
    heading = graphs.steering(dynamics, can_idle, or_end=True)
    return np.where(can_idle, dynamics.best_choices(program.idle), heading)


def _shares(program: Program, uses: np.ndarray, defaults: np.ndarray) -> np.ndarray:
    """x(s, a) / x(s), and the default choice, (..., S), where x(s) = 0."""
    dynamics = program.dynamics
    totals = dynamics.sum_by_state(uses)
    weights = uses / np.where(totals > 0, totals, 1)[..., dynamics.owner]
    *steps, _ = unvisited = np.nonzero(totals == 0)
    weights[*steps, np.broadcast_to(defaults, totals.shape)[unvisited]] = 1
    return weights


def _table(model: Model, program: Program, weights: np.ndarray) -> np.ndarray:
    """(..., S, A) over the whole model. A state that the program left out takes its first action."""
    if program.kept.all():
        return model.table(weights)
    dynamics, whole = model.dynamics, np.zeros((*weights.shape[:-1], len(program.kept)))
    whole[..., dynamics.starts[:-1][~dynamics.max_by_state(program.kept)]] = 1
    whole[..., program.kept] = weights
    return model.table(whole)
