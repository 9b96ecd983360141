"""The proof that comes with an answer. It uses weak duality and shares no code with the methods.

For any multipliers λ ≥ 0, no feasible policy earns more than d(λ) = max_π V_π(r − λ·C) + λ·limits.
A feasible policy that earns d(λ) is therefore optimal.
"""

from dataclasses import dataclass

import numpy as np

from crl.core.criteria import Discounted, Horizon, Total
from tabular.evaluation import value
from tabular.program import Program, Proposal

ROUNDING = 1e-13  # an inequality that cannot be paid for may fail by this share of its terms
FLOOR = 1e-3  # of a signal's typical step, or of the sum of its sizes along the way


@dataclass(frozen=True)
class Certificate:
    """In the objective's own units, except where relative."""

    value: float  # of the returned policy, evaluated from the start distribution
    bound: float  # no feasible policy does better
    gap: float  # |bound − value|
    relative_gap: float  # the gap over |value|, or over a floor scaled to the signal if that is larger
    violation: float  # the most by which the policy breaks a constraint, in that constraint's units
    relative_violation: float

    def holds(self, tolerance: float) -> bool:
        return self.relative_gap <= tolerance and self.relative_violation <= tolerance / 10


def certify(program: Program, uses: np.ndarray, bound: float) -> Certificate:
    """Hold a policy's evaluated occupation measure, (N,), against a dual bound."""
    values, sizes = measure(program, uses)
    excess, attained = np.maximum(values[1:] - program.limits, 0), values[0]
    floor = sizes[0] * _cancellation(program)
    if program.elastic:  # an excess is a difference of values, and only as exact as they are
        floor = sizes[1:][excess > 0].sum()
        attained, excess = -excess.sum(), 0 * excess
    gap = abs(bound - attained)
    return Certificate(
        value=float(attained * program.units[0]) + 0.0,
        bound=float(bound * program.units[0]) + 0.0,
        gap=float(gap * abs(program.units[0])),
        relative_gap=float(gap / max(abs(attained), floor, FLOOR)),
        violation=float(np.max(excess * np.abs(program.units[1:]), initial=0)),
        relative_violation=float(np.max(excess / np.maximum(sizes[1:], FLOOR), initial=0)),
    )


def _cancellation(program: Program) -> float:
    """The share of Σ |signal| below which a value counts as near 0. Rounding grows as 1 / (1 − γ)."""
    return min(max(FLOOR, 3e-7 / (1 - program.discount)), 1) if program.discount < 1 else FLOOR


def measure(program: Program, uses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's value, and the value of its absolute size; both (1 + m,)."""
    values, sizes = np.array([(value(row, uses), value(np.abs(row), uses)) for row in program.payoffs]).T
    return values, sizes


def proves_infeasible(
    relaxed: Program, uses: np.ndarray, multipliers: np.ndarray, proof: Certificate
) -> bool:
    """Whether d(λ) < 0 without any reward, beyond rounding. Every policy then breaks some limit."""
    sizes = np.nan_to_num(measure(relaxed, uses)[1][1:], posinf=0)
    return proof.bound / relaxed.units[0] < -1e-8 * _cancellation(relaxed) * (multipliers @ sizes + FLOOR)


def dual_bound(program: Program, proposal: Proposal) -> float:
    """An upper bound on d(λ). It is valid whatever the potentials are; poor ones only make it loose."""
    rewards = program.lagrangian(proposal.multipliers)
    if isinstance(program.criterion, Horizon):
        best = _horizon_bound(program, rewards, program.criterion.steps)
    elif proposal.potentials is None:
        best = np.inf
    elif isinstance(program.criterion, Discounted):
        best = _discounted_bound(program, rewards, proposal.potentials, program.criterion.discount)
    elif isinstance(program.criterion, Total):
        best = _total_bound(program, rewards, proposal.potentials)
    else:
        best = _average_bound(program, rewards, proposal.potentials, proposal.gains)
    return float(best + proposal.multipliers @ program.limits)


def _horizon_bound(program: Program, rewards: np.ndarray, steps: int) -> float:
    """μ·v_0, where v_T = 0 and v_t = max_a (r + P v_{t+1})."""
    dynamics, v = program.dynamics, np.zeros(program.dynamics.state_count)
    for _ in range(steps):
        v = dynamics.max_by_state(rewards + dynamics.transitions @ v)
    return dynamics.initial @ v


def _discounted_bound(program: Program, rewards: np.ndarray, v: np.ndarray, discount: float) -> float:
    """μ·v + δ / (1 − γ), where δ = max (r + γ P v − v)₊."""
    return program.dynamics.initial @ v + _excess(program, rewards, v, discount).max(initial=0) / (
        1 - discount
    )


def _total_bound(program: Program, rewards: np.ndarray, v: np.ndarray) -> float:
    """μ·v, provided that v ≥ r + P v, and that v ≥ 0 wherever a policy can idle for ever."""
    dynamics = program.dynamics
    v = np.where(dynamics.max_by_state(program.idle), np.maximum(v, 0), v)
    return dynamics.initial @ v if _dominates(program, rewards, v) else np.inf


def _average_bound(program: Program, rewards: np.ndarray, h: np.ndarray, g: np.ndarray | None) -> float:
    """μ·g + δ, provided that g ≥ P g, where δ = max (r + P h − h − g)₊ over the recurrent choices.

    If the model communicates, g is constant and the bound is max (r + P h − h).
    """
    earned = _excess(program, rewards, h, 1)[program.recurrent]
    if program.communicating:
        return earned.max()
    if g is None or not _dominates(program, np.zeros_like(rewards), g):
        return np.inf
    return program.dynamics.initial @ g + (earned - g[program.dynamics.owner[program.recurrent]]).max(
        initial=0
    )


def _excess(program: Program, rewards: np.ndarray, v: np.ndarray, discount: float) -> np.ndarray:
    """(N,): r + γ P v − v."""
    excess = program.dynamics.transitions @ (discount * v)
    excess += rewards
    excess -= v[program.dynamics.owner]
    return excess


def _dominates(program: Program, rewards: np.ndarray, v: np.ndarray) -> bool:
    """Whether v ≥ r + P v up to rounding. Without a discount, any real shortfall could add up without end."""
    return bool(np.all(_excess(program, rewards, v, 1) <= ROUNDING * (1 + np.abs(rewards) + np.abs(v).max())))
