"""Models and problems that differ a little from given ones."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from crl.core.errors import InputError
from crl.core.problem import Problem
from tabular.model import Model


def problem_for(model: Model, problem: Problem | None) -> Problem:
    """The given problem or else the model's own, if its Lagrangian is the value of one reward."""
    problem = problem or model.problem
    if problem is None:
        raise InputError("this model has no default problem; give a crl.Problem")
    problem.require_signals(model.signals)
    for constraint in problem.constraints:
        if constraint.over not in (None, problem.criterion):
            raise InputError(f"duality needs one criterion, {problem.criterion}, but got {constraint}")
    return problem


def tightened(problem: Problem, amounts: np.ndarray) -> Problem:
    """Each limit made harder by its amount, (m,). A negative amount loosens it."""
    bounds = (problem.bounds - problem.signs * amounts).tolist()
    constraints = [replace(old, bound=bound) for old, bound in zip(problem.constraints, bounds, strict=True)]
    direction = "maximize" if problem.sense > 0 else "minimize"
    return Problem(problem.criterion, constraints, **{direction: problem.objective})


def gains(model: Model, problem: Problem) -> np.ndarray:
    """(1 + m, N): the problem's signals, signed so that more is better. Then r_λ = (1, λ)·gains."""
    signs = np.append(problem.sense, -problem.signs)
    return signs[:, None] * np.array([model.payoffs[signal] for signal in problem.signals])


def with_payoffs(model: Model, payoffs: Mapping[str, np.ndarray]) -> Model:
    """The same dynamics with other signals, each (N,). Nothing is copied."""
    other = copy.copy(model)
    other.payoffs, other.signals = dict(payoffs), tuple(payoffs)
    return other


def transition_rows(model: Model) -> sparse.csr_array:
    """(S·A, S), with empty rows for the actions that are not available."""
    matrix = model.dynamics.transitions
    lengths = model.table(np.diff(matrix.indptr)).astype(matrix.indptr.dtype)
    shape = (model.available.size, len(model.states))
    return sparse.csr_array((matrix.data, matrix.indices, np.append(0, lengths.cumsum())), shape)


def rebuilt(model: Model, **changes: Any) -> Model:
    """A new model from this one's arguments, some of them replaced."""
    arguments: dict[str, Any] = {
        "transitions": transition_rows(model),
        "signals": {name: model.signal(name) for name in model.signals},
        "initial": model.initial,
        "available": model.available,
        "ending": model.table(model.dynamics.ending),
        "states": model.states,
        "actions": model.actions,
        "problem": model.problem,
    }
    return Model(**arguments | changes)
