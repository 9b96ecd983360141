"""Primal-dual constrained reinforcement learning."""

import importlib
from typing import TYPE_CHECKING, Any

from crl.core.chance import chance_constraint
from crl.core.contexts import Box, Contexts, Gaussian, Mixture, Samples
from crl.core.criteria import Average, Discounted, Horizon, Total
from crl.core.curriculum import Curriculum
from crl.core.episodes import Episodes
from crl.core.errors import InputError, RunError
from crl.core.problem import AtLeast, AtMost, Problem
from crl.core.settings import Settings
from crl.core.task import Task
from crl.core.trajectories import Trajectory
from crl.dual.descent import Approximate, Response, dual_descent
from crl.dual.mixing import best_mixture, cutting_planes, uniform_mixture
from crl.dual.rules import MultiplierRule
from crl.envs.adapter import GymnasiumTask
from crl.envs.registration import register_environments

if TYPE_CHECKING:
    from crl.studies.reporting.report import report
    from crl.studies.results import load_study
    from crl.studies.sweeping.sweep import sweep
    from crl.training.agents import load_policy
    from crl.training.api import resume, train
    from crl.training.judging import evaluate
    from crl.training.oracle import LearnerOracle
    from crl.training.run import Run

# These need torch or pandas, which take seconds to import.
_LAZY = {
    "train": "crl.training.api",
    "resume": "crl.training.api",
    "evaluate": "crl.training.judging",
    "LearnerOracle": "crl.training.oracle",
    "Run": "crl.training.run",
    "load_policy": "crl.training.agents",
    "sweep": "crl.studies.sweeping.sweep",
    "report": "crl.studies.reporting.report",
    "load_study": "crl.studies.results",
}

register_environments()


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'crl' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


__all__ = [
    "Approximate",
    "AtLeast",
    "AtMost",
    "Average",
    "Box",
    "Contexts",
    "Curriculum",
    "Discounted",
    "Episodes",
    "Gaussian",
    "GymnasiumTask",
    "Horizon",
    "InputError",
    "LearnerOracle",
    "Mixture",
    "MultiplierRule",
    "Problem",
    "Response",
    "Run",
    "RunError",
    "Samples",
    "Settings",
    "Task",
    "Total",
    "Trajectory",
    "best_mixture",
    "chance_constraint",
    "cutting_planes",
    "dual_descent",
    "evaluate",
    "load_policy",
    "load_study",
    "report",
    "resume",
    "sweep",
    "train",
    "uniform_mixture",
]
