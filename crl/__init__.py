"""Primal-dual constrained reinforcement learning."""

from crl.core.contexts import Box, Contexts, Samples
from crl.core.criteria import Average, Discounted, Horizon, Total
from crl.core.errors import InputError, RunError
from crl.core.problem import AtLeast, AtMost, Problem
from crl.core.task import Task

__all__ = [
    "AtLeast",
    "AtMost",
    "Average",
    "Box",
    "Contexts",
    "Discounted",
    "Horizon",
    "InputError",
    "Problem",
    "RunError",
    "Samples",
    "Task",
    "Total",
]
