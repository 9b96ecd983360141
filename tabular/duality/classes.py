"""Restricted classes of policies, and what the restriction costs beside the ν-universality bound."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from crl.core.chance import total_weight
from crl.core.criteria import Discounted, Horizon
from crl.core.errors import InputError
from crl.core.problem import Problem
from crl.dual.descent import Response
from crl.dual.mixing import cutting_planes
from tabular.duality.action_values import ActionValues
from tabular.duality.checks import extended_value, require_optimum
from tabular.duality.players import advantages
from tabular.duality.variants import problem_for, rebuilt, tightened, transition_rows
from tabular.model import Model
from tabular.policies import Stationary, TimeDependent
from tabular.solver import solve


class PolicyClass(Protocol):
    exact: bool  # whether `dual_optimum` is; otherwise the class may do better than it says

    def universality(self, model: Model) -> float:
        """ν: every policy has a member within this L1 distance in each state."""

    def dual_optimum(self, model: Model, problem: Problem) -> float:
        """D_θ = min_λ max_θ L, which is the value of the best feasible mixture of members."""


@dataclass(frozen=True)
class ClassGap:
    primal: float
    """P*, over all policies."""
    dual: float
    """D_θ."""
    gap: float
    """How much worse D_θ is; infinite if no mixture of the class is feasible."""
    exact: bool
    """If false, the gap comes from a local search, and the true one may be smaller."""
    universality: float
    """ν."""
    bound: float
    """What ν guarantees of the gap; infinite where the guarantee is void."""


def class_gap(model: Model, problem: Problem | None, policies: PolicyClass) -> ClassGap:
    """The measured duality gap of a class of policies, beside its bound."""
    problem = problem_for(model, problem)
    primal, dual = require_optimum(solve(model, problem)), policies.dual_optimum(model, problem)
    distance = policies.universality(model)
    bound = universality_bound(model, problem, distance)
    return ClassGap(primal, dual, problem.sense * (primal - dual), policies.exact, distance, bound)


def universality_bound(model: Model, problem: Problem, distance: float) -> float:
    """ε₀ + λ_ν·ε, where ε_i = B_i·ν·H² and λ_ν prices the problem whose limits are harder by ε.

    B_i is the range of a signal, and H is 1/(1 − γ) or T. Values per step would need H, but plain sums need
    H². The bound is infinite if the harder problem is infeasible, and under the total and the average.
    """
    if not isinstance(problem.criterion, Discounted | Horizon):
        return np.inf
    after_the_end = [0.0] if model.dynamics.ending.any() else []
    ranges = np.array([np.ptp(np.append(model.payoffs[name], after_the_end)) for name in problem.signals])
    errors = ranges * distance * total_weight(problem.criterion) ** 2
    harder = solve(model, tightened(problem, errors[1:]))
    if harder.value is None:
        return np.inf
    return float(errors @ [1, *(harder.multipliers[name] for name in problem.names)])


class Floor:
    """Every available action has at least this probability."""

    exact = True

    def __init__(self, probability: float) -> None:
        self.probability = probability

    def universality(self, model: Model) -> float:
        return float(2 * self.probability * (model.available.sum(axis=1).max() - 1))

    def dual_optimum(self, model: Model, problem: Problem) -> float:
        return extended_value(solve(self.built_in(model), problem))

    def built_in(self, model: Model) -> Model:
        """The model in which each action slips to every other so often. Its policies are the class."""
        counts = model.available.sum(axis=1)
        if not 0 <= self.probability <= 1 / counts.max():
            raise InputError(
                f"a floor for {counts.max()} actions lies in [0, 1/{counts.max()}], not {self.probability}"
            )
        owner = sparse.kron(sparse.eye_array(len(counts)), np.ones((len(model.actions), 1)), format="csr")
        kept = sparse.diags_array(owner @ (1 - counts * self.probability))

        def slipped(rows: np.ndarray | sparse.csr_array) -> np.ndarray:
            return kept @ rows + self.probability * (owner @ (owner.T @ rows))

        def table(values: np.ndarray) -> np.ndarray:
            return slipped(model.table(values).ravel()).reshape(model.available.shape)

        signals = {name: table(payoff) for name, payoff in model.payoffs.items()}
        ending = np.minimum(table(model.dynamics.ending), 1)
        return rebuilt(model, transitions=slipped(transition_rows(model)), signals=signals, ending=ending)


class Aggregation:
    """States with the same label, (S,), act alike, unless they offer different actions.

    The best member for a reward is hard to find in general, so it is sought from `restarts` random starts.
    """

    exact = False

    def __init__(self, labels: ArrayLike, restarts: int = 4, seed: int = 0) -> None:
        self.labels, self.restarts, self.seed = np.asarray(labels), restarts, seed

    def groups(self, model: Model) -> np.ndarray:
        """(S,), numbered from 0."""
        if self.labels.shape != model.initial.shape:
            raise InputError(
                f"expected a label for each of {len(model.states)} states, not {self.labels.shape}"
            )
        numbered = np.unique(self.labels, return_inverse=True)[1]
        return np.unique(np.column_stack([numbered, model.available]), axis=0, return_inverse=True)[1]

    def universality(self, model: Model) -> float:
        """At worst k states of a group each want another action, and the shared policy gives each 1/k."""
        groups = self.groups(model)
        return float(2 - 2 / np.minimum(np.bincount(groups)[groups], model.available.sum(axis=1)).max())

    def dual_optimum(self, model: Model, problem: Problem) -> float:
        saddle = cutting_planes(_Search(model, problem, self), problem)
        return float(saddle.mixture.values[0]) if saddle.feasible else -problem.sense * np.inf


class _Search:
    """An oracle over aggregated policies: L-BFGS on u in a box, where π = u/Σu can reach the corners."""

    def __init__(self, model: Model, problem: Problem, policies: Aggregation) -> None:
        self.problem, self.assess, self.available = problem, ActionValues(model, problem), model.available
        self.groups, self.restarts = policies.groups(model), policies.restarts
        self.shape = (*self.assess.shape[:-2], self.groups.max() + 1, len(model.actions))
        self.rng, self.latest = np.random.default_rng(policies.seed), np.ones(self.shape).ravel()

    def __call__(self, multipliers: np.ndarray) -> Response:
        from scipy.optimize import Bounds, minimize

        rewards = self.assess.rewards(multipliers)
        rewards /= self.assess.weight * (np.abs(rewards).max() or 1)
        starts = [self.latest, *self.rng.uniform(0.01, 1, (self.restarts, len(self.latest)))]
        options = {"ftol": 1e-12, "gtol": 1e-9}
        found = [
            minimize(
                self._loss, start, (rewards,), "L-BFGS-B", True, bounds=Bounds(1e-10, 1), options=options
            )
            for start in starts
        ]
        self.latest = min(found, key=lambda result: result.fun).x
        policy, _ = self._policy(self.latest)
        values = self.assess.values(policy, self.assess(policy, rewards)[0])
        return Response((TimeDependent if policy.ndim == 3 else Stationary)(policy), values)

    def _policy(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = weights.reshape(self.shape)[..., self.groups, :] * self.available
        sums = table.sum(axis=-1, keepdims=True)
        return table / sums, sums

    def _loss(self, weights: np.ndarray, rewards: np.ndarray) -> tuple[float, np.ndarray]:
        """−V and its gradient, where ∂V/∂u(g, a) = Σ_{s in g} d(s)·A(s, a)/Σu."""
        policy, sums = self._policy(weights)
        visits, q = self.assess(policy, rewards)
        slopes, gradient = (
            visits[..., None] * advantages(policy, q) * self.available / sums,
            np.zeros(self.shape),
        )
        np.add.at(gradient.swapaxes(0, -2), self.groups, slopes.swapaxes(0, -2))
        return -(visits[..., None] * policy * rewards).sum(), -gradient.ravel()
