"""Primal-dual methods on a finite model: each pairs a player with a multiplier rule, and returns the trace.

`rate` is the policy's step η along plain action values. Unless another `rule` is given, the multipliers move
by η times the violation per step, e/H. H is 1/(1 − γ) under a discount, T under a horizon, and otherwise 1.
"""

from typing import Any

from crl.core.problem import Problem
from crl.core.settings import validate
from crl.dual.descent import Iterates, dual_descent, require_iterations
from crl.dual.last_iterate import Optimistic, Regularised, ReLOAD, Resilient
from crl.dual.rules import MultiplierRule, ProjectedGradient
from tabular.duality.players import GradientPlayer, NaturalPlayer, OptimisticPlayer, Player, ReLOADPlayer
from tabular.limits import require_within
from tabular.model import Model

SLOWER = 0.01  # a plain gradient needs multipliers that move much more slowly than the policy


def primal_dual(
    model: Model,
    problem: Problem | None = None,
    *,
    iterations: int = 2000,
    rate: float = 5.0,
    rule: MultiplierRule | None = None,
    episodes: int | None = None,
    seed: int = 0,
) -> Iterates:
    """Softmax policy gradient: exact, or from so many `episodes` a step. The multipliers' rate is η/100."""
    if episodes is None:
        player: Player = GradientPlayer(model, problem, rate)
    else:
        from tabular.duality.sampling import SampledPlayer

        player = SampledPlayer(model, problem, rate, episodes, seed)
    return _play(player, iterations, rule or _rule(ProjectedGradient, player, SLOWER * rate))


def npg_pd(
    model: Model,
    problem: Problem | None = None,
    *,
    iterations: int = 2000,
    rate: float = 0.1,
    rule: MultiplierRule | None = None,
) -> Iterates:
    """NPG-PD (Ding et al., 2020). The average of the iterates converges, and the last need not."""
    player = NaturalPlayer(model, problem, rate)
    return _play(player, iterations, rule or _rule(ProjectedGradient, player, rate))


def rpg_pd(
    model: Model,
    problem: Problem | None = None,
    *,
    regularisation: float,
    iterations: int = 2000,
    rate: float = 0.1,
) -> Iterates:
    """RPG-PD (Ding et al., 2023). At a small enough rate the last iterate settles, off by τλ per step.

    The regularisation τ changes the problem: entropy earns up to τ·log A per step, which must be small beside
    the rewards.
    """
    player = NaturalPlayer(model, problem, rate, regularisation)
    rule = _rule(Regularised, player, rate, decay=regularisation * player.assess.weight)
    return _play(player, iterations, rule)


def opg_pd(
    model: Model, problem: Problem | None = None, *, iterations: int = 2000, rate: float = 0.1
) -> Iterates:
    """OPG-PD (Ding et al., 2023). At a small enough rate the last iterate converges to an optimum."""
    player = OptimisticPlayer(model, problem, rate)
    return _play(player, iterations, _rule(Optimistic, player, rate))


def reload(
    model: Model, problem: Problem | None = None, *, iterations: int = 2000, rate: float = 0.1
) -> Iterates:
    """ReLOAD (Moskovitz et al., 2023): both players step along twice the new gradient, less the old."""
    player = ReLOADPlayer(model, problem, rate)
    return _play(player, iterations, _rule(ReLOAD, player, rate))


def resilient_pd(
    model: Model,
    problem: Problem | None = None,
    *,
    stiffness: float,
    iterations: int = 2000,
    rate: float = 0.1,
) -> Iterates:
    """Optimistic policy steps against limits that give way by ξ = λ/α. See `resilient_optimum`."""
    player = OptimisticPlayer(model, problem, rate)
    validate(Resilient.Settings, {"stiffness": stiffness})
    # A larger step than α would overshoot the multipliers' own resting point.
    dual_rate = min(rate, stiffness * player.assess.weight)
    return _play(player, iterations, _rule(Resilient, player, dual_rate, stiffness=stiffness))


def _rule(kind: type[MultiplierRule], player: Player, rate: float, **settings: Any) -> MultiplierRule:
    chosen = validate(kind.Settings, {"rate": rate / player.assess.weight, **settings})
    return kind(len(player.problem.constraints), chosen)


def _play(player: Player, iterations: int, rule: MultiplierRule) -> Iterates:
    require_iterations(iterations)
    require_within("step-state-action triples", iterations * player.policy.size)  # every policy is kept
    return dual_descent(player, player.problem, iterations, rule)
