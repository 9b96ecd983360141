"""Finite constrained MDPs, solved exactly."""

from tabular import models
from tabular.certificate import Certificate
from tabular.evaluation import evaluate, occupation
from tabular.frontiers import Frontier, frontier
from tabular.model import Model
from tabular.policies import Stationary, Switching, TimeDependent
from tabular.readers import read
from tabular.solution import Solution
from tabular.solver import solve

__all__ = [
    "Certificate",
    "Frontier",
    "Model",
    "Solution",
    "Stationary",
    "Switching",
    "TimeDependent",
    "evaluate",
    "frontier",
    "models",
    "occupation",
    "read",
    "solve",
]
