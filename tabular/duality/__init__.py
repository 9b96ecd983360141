"""Lagrangian duality on finite models: checks, dual and primal-dual methods, and the exact controller."""

from tabular.duality.checks import DualityCheck, check_duality, perturbation_function
from tabular.duality.classes import Aggregation, ClassGap, Floor, class_gap
from tabular.duality.continuing import restarting
from tabular.duality.failure import with_failure_bit
from tabular.duality.figures import plot
from tabular.duality.maximiser import ExactMaximiser, exact_controller
from tabular.duality.methods import npg_pd, opg_pd, primal_dual, reload, resilient_pd, rpg_pd
from tabular.duality.oracle import ExactOracle, dual_function
from tabular.duality.recovery import average_occupation
from tabular.duality.resilience import Compromise, resilient_optimum

__all__ = [
    "Aggregation",
    "ClassGap",
    "Compromise",
    "DualityCheck",
    "ExactMaximiser",
    "ExactOracle",
    "Floor",
    "average_occupation",
    "check_duality",
    "class_gap",
    "dual_function",
    "exact_controller",
    "npg_pd",
    "opg_pd",
    "perturbation_function",
    "plot",
    "primal_dual",
    "reload",
    "resilient_optimum",
    "resilient_pd",
    "restarting",
    "rpg_pd",
    "with_failure_bit",
]
