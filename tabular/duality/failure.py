"""Chance constraints without the union bound: the state remembers whether anything has gone wrong."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from crl.core.errors import InputError
from tabular import arrays
from tabular.duality.variants import rebuilt, transition_rows
from tabular.model import Model


def with_failure_bit(
    model: Model, signal: str | None = None, *, entering: ArrayLike | None = None, name: str = "failure"
) -> Model:
    """Two copies of the model: state s has not failed yet, and state S + s has.

    A step is unsafe where `signal` is 1, or if it ends in a state of the mask `entering`, (S,). The new
    signal `name` charges the first unsafe step alone, so that its value over `Horizon(T)` is exactly
    P(some step t < T is unsafe).
    """
    if (signal is None) == (entering is None):
        raise InputError("give one of the two: the signal that marks unsafe steps, or entering=")
    if name in model.signals:
        raise InputError(f"the model already has a signal {name!r}; give another name=")
    moves, shape = transition_rows(model), model.available.shape
    if signal is not None:
        chances = _indicator(f"the signal {signal!r}", model.signal(signal), shape)
        failing = sparse.diags_array(chances.ravel()) @ moves
    else:
        unsafe = _indicator("entering", entering, shape[:1])
        chances, failing = (moves @ unsafe).reshape(shape), moves @ sparse.diags_array(unsafe)
    signals = {other: np.tile(model.signal(other), (2, 1)) for other in model.signals}
    return rebuilt(
        model,
        transitions=sparse.block_array([[moves - failing, failing], [None, moves]], format="csr"),
        signals=signals | {name: np.vstack([chances, np.zeros(shape)])},
        initial=np.append(model.initial, np.zeros(shape[0])),
        available=np.tile(model.available, (2, 1)),
        ending=np.tile(model.table(model.dynamics.ending), (2, 1)),
        states=[*model.states, *(f"{state} after {name}" for state in model.states)],
    )


def _indicator(what: str, given: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray:
    """A mere chance of failing would not say which next states go with the failure."""
    values = arrays.numbers(what, given, shape)
    if not np.isin(values, (0, 1)).all():
        raise InputError(
            f"{what} must be 0 or 1; for a hazard that a move may hit, give its states as entering="
        )
    return values
