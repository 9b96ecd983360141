"""One endless path through a model: the best average reward from every state, and where to settle."""

import functools

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from crl.core.errors import InputError, RunError
from crl.core.problem import Problem
from tabular import graphs
from tabular.duality.action_values import Limit
from tabular.duality.variants import rebuilt, transition_rows
from tabular.dynamics import Dynamics
from tabular.model import Model
from tabular.solver import solve

TIE = 1e-10  # relative: a choice must beat the current one by more than this
MOST_IMPROVEMENTS = 1000
REMEMBERED_NUMBERS = 20_000_000


class AverageOptimiser:
    """Multichain policy iteration (Howard) for any weighting of some rewards, (k, N).

    A policy is evaluated once for all weightings. Where gains tie, as they do for every choice of a model
    whose states all reach each other, the bias decides; so the policy also heads for its goal without delay.
    """

    def __init__(self, dynamics: Dynamics, rewards: np.ndarray) -> None:
        self.dynamics, self.rewards = dynamics, rewards
        self.scores = functools.lru_cache(1 + REMEMBERED_NUMBERS // (2 * rewards.size))(self._scores)

    def best(self, weights: np.ndarray) -> np.ndarray:
        """(k,) → (S,): a choice in each state. It depends on the weights alone, and not on earlier calls."""
        owner, best_choices = self.dynamics.owner, self.dynamics.best_choices
        policy, size = best_choices(weights @ self.rewards), (np.abs(weights) @ np.abs(self.rewards)).max()
        for _ in range(MOST_IMPROVEMENTS):
            gain, bias = weights @ self.scores(policy.tobytes())
            keeps_gain = gain >= self.dynamics.max_by_state(gain)[owner] - TIE * size
            ranks = np.where(keeps_gain, bias, -np.inf)
            best = best_choices(ranks)
            # Howard's order: the bias has a say only once no gain can be raised.
            better = ~keeps_gain[policy]
            if not better.any():
                better = ranks[best] > ranks[policy] + TIE * (size + np.abs(ranks[best]))
            if not better.any():
                return policy
            policy = np.where(better, best, policy)
        raise RunError("policy iteration did not settle; the model may mix too slowly for floating point")

    def _scores(self, packed: bytes) -> np.ndarray:
        """(2, k, N): P g and r + P h of a policy, for each reward."""
        policy, moves = np.frombuffer(packed, np.intp), self.dynamics.transitions
        limit = Limit(moves[policy], self.dynamics.ending[policy] > 0)
        gains, biases = np.stack([limit.gain_and_bias(row[policy]) for row in self.rewards], axis=2)
        return np.array([(moves @ gains).T, self.rewards + (moves @ biases).T])


def restarting(model: Model) -> Model:
    """The model in which an episode's end leads to the start of the next, as it does in deployment."""
    final, moves = model.final, transition_rows(model)
    ends = model.table(model.dynamics.ending).ravel() + moves @ final
    if not ends.any():
        return model
    restarts = sparse.csr_array(ends[:, None]) @ sparse.csr_array(model.initial[None])
    return rebuilt(model, transitions=moves @ sparse.diags_array(1.0 - final) + restarts, ending=None)


def committed(model: Model, problem: Problem) -> Model:
    """The model with only the actions that lead to, or stay in, the best places to meet the requirements.

    Every path ends up in one end component, and its time averages are that component's. So each is solved
    alone, and the way there maximises the expected optimum. Unreachable states stay as they are.
    """
    dynamics = model.dynamics
    reached = graphs.reachable(graphs.state_graph(dynamics), model.initial > 0)[dynamics.owner]
    inside, count = graphs.end_components(dynamics, reached)
    component = csgraph.connected_components(dynamics.chain(inside * 1.0), connection="strong")[1]
    labels = np.where(inside, component[dynamics.owner], -1)
    worths = np.full(len(labels), np.nan)
    for label in np.unique(labels[inside]):
        worths[labels == label] = _worth(model, problem, labels == label)
    if np.isnan(worths).all():
        raise InputError("no policy meets the requirements in the long run; see resilient_optimum")
    if count == 1:
        return model
    way, homes = _way(dynamics, worths)
    staying = inside & np.isin(labels, labels[way[homes]])
    allowed = staying | ~reached
    allowed[way[~dynamics.max_by_state(staying)]] = True
    if np.isnan(worths[way[homes]]).any():
        raise InputError("no policy meets the requirements on every path: some end where they cannot be met")
    return rebuilt(model, available=model.table(allowed))


def _worth(model: Model, problem: Problem, choices: np.ndarray) -> float:
    """The optimum within one end component, signed so that more is better; NaN if it is infeasible."""
    available = model.table(choices)
    start = np.arange(len(model.states)) == available.any(axis=1).argmax()
    value = solve(rebuilt(model, available=available, initial=start), problem).value
    return np.nan if value is None else problem.sense * value


def _way(dynamics: Dynamics, worths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The choices, (S,), with the best long-run worth, and a mask of the states in which they settle."""
    low, high = np.nanmin(worths), np.nanmax(worths)
    rewards = np.nan_to_num((worths - low) / (high - low or 1), nan=-1e6)
    way = AverageOptimiser(dynamics, rewards[None]).best(np.ones(1))
    chain = dynamics.transitions[way]
    recurrent = graphs.closed_classes(chain, dynamics.ending[way] > 0) >= 0
    return way, recurrent & graphs.reachable(chain, dynamics.initial > 0)
