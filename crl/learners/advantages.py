"""Advantage estimates. The last axis runs over the objective and the m costs, signed so that cost is bad."""

import numpy as np

TINY = 1e-8


def generalised_advantages(
    signals: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    ended: np.ndarray,
    discounts: np.ndarray,
    trace_decay: float,
) -> np.ndarray:
    """A_t = δ_t + γλ·(1 − ended_t)·A_{t+1}, with δ_t = x_t + γ·V′_t − V_t (Schulman et al., 2016).

    Signals, values and next values are (T, n, k), ended is (T, n), and the discounts are (k,) or (T, n, k).
    V′ is 0 after a terminal step, and the value of the last observation after a truncation.
    """
    advantages = signals + discounts * next_values - values
    carried = trace_decay * discounts * ~ended[..., None]
    for t in reversed(range(len(signals) - 1)):
        advantages[t] += carried[t] * advantages[t + 1]
    return advantages


def standardise(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + TINY)


def lagrangian_advantage(advantages: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """standardise(A_r − λ·A_c): (N, 1 + m) and (m,) give (N,). λ is in the problem's own units."""
    return standardise(advantages[:, 0] - advantages[:, 1:] @ multipliers)


def omnisafe_advantage(advantages: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """(standardise(A_r) − λ·centre(A_c)) / (1 + Σλ). λ is in deviations of A_r per unit of cost."""
    costs = advantages[:, 1:] - advantages[:, 1:].mean(axis=0)
    return (standardise(advantages[:, 0]) - costs @ multipliers) / (1 + multipliers.sum())
