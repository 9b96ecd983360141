"""One Markov policy in place of a mixture."""

from typing import Any

import numpy as np

from crl.core.criteria import Discounted, Horizon
from crl.core.errors import RunError
from crl.dual.mixing import Mixture
from tabular.duality.action_values import ActionValues
from tabular.evaluation import evaluate, occupation
from tabular.model import Model
from tabular.policies import Stationary, TimeDependent


def average_occupation(model: Model, mixture: Mixture) -> Stationary | TimeDependent:
    """π(a | s) = x(s, a)/x(s), where x is the mixture's occupation. An unvisited state acts uniformly.

    Under a discount or a horizon it has the mixture's values. Under the average it may never reach some of
    the states that the mixture keeps to, and that is an error.
    """
    problem, uses = mixture.problem, _mixed_uses(model, mixture)
    totals = uses.sum(axis=-1, keepdims=True)
    uniform = model.available / model.available.sum(axis=1, keepdims=True)
    # A total can use a silent loop for ever. Those choices then share the state between them.
    uses = np.where(np.isinf(totals), np.isinf(uses), np.where(totals > 0, uses, uniform))
    policy = (TimeDependent if uses.ndim == 3 else Stationary)(uses / uses.sum(axis=-1, keepdims=True))
    reached = evaluate(model, policy, problem.criterion)
    for signal, promised in zip(problem.signals, mixture.values, strict=True):
        if not abs(reached[signal] - promised) <= 1e-6 * (
            abs(promised) + np.abs(model.payoffs[signal]).max()
        ):
            raise RunError(
                f"the averaged policy has {signal!r} = {reached[signal]:.6g}, not {promised:.6g}, as the"
                " mixture's parts keep to different states; draw from the mixture, or use a controller"
            )
    return policy


def _mixed_uses(model: Model, mixture: Mixture) -> np.ndarray:
    """Σ_k w_k x_k: (S, A), or (T, S, A) under a horizon."""
    criterion = mixture.problem.criterion
    # `occupation` sums over a horizon's steps, which must be kept apart here.
    assess = ActionValues(model, mixture.problem) if isinstance(criterion, Discounted | Horizon) else None

    def uses(policy: Any) -> np.ndarray:
        if assess is None:
            return occupation(model, _table(policy, model.available.shape), criterion)
        table = np.broadcast_to(_table(policy, assess.shape), assess.shape)
        visits, _ = assess(table, np.zeros(model.available.shape))
        return visits.clip(min=0)[..., None] * table

    parts = zip(mixture.weights, mixture.policies, strict=True)
    return sum((weight * uses(policy) for weight, policy in parts), np.zeros(model.available.shape))


def _table(policy: Any, shape: tuple[int, ...]) -> Any:
    """The probabilities of a solver's policy, or of a learner's, which observes states or (state, time)."""
    if not callable(probabilities := getattr(policy, "probabilities", policy)):
        return probabilities
    places = np.indices(shape[:-1]).reshape(len(shape) - 1, -1)
    return probabilities(places[0] if len(shape) == 2 else places[::-1].T).reshape(shape)
