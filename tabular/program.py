"""A model and a problem as one linear program, in units that do not depend on the user's."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crl.core.criteria import Criterion, Discounted, Horizon
from crl.core.errors import InputError
from crl.core.problem import Problem
from tabular import graphs
from tabular.dynamics import Dynamics
from tabular.limits import require_within
from tabular.model import Model


@dataclass(frozen=True, eq=False)
class Program:
    """Maximise reward·x subject to costs·x ≤ limits, over the occupation measures x of the dynamics.

    An *elastic* program instead minimises Σ ξ subject to costs·x ≤ limits + ξ and ξ ≥ 0; its reward is 0.
    Only the reachable choices are kept, and every signal is divided by its typical size.
    """

    dynamics: Dynamics
    criterion: Criterion
    payoffs: np.ndarray  # (1 + m, N): the reward, then the costs
    limits: np.ndarray  # (m,)
    units: np.ndarray  # (1 + m,): a column's value times its unit is the user's value, sign included
    kept: np.ndarray  # a mask over the model's choices
    elastic: bool = False
    multichain: bool = False  # under the average, use the general LP even if the model communicates

    @property
    def reward(self) -> np.ndarray:
        return self.payoffs[0]

    @property
    def costs(self) -> np.ndarray:
        return self.payoffs[1:]

    @property
    def discount(self) -> float:
        return self.criterion.discount if isinstance(self.criterion, Discounted) else 1.0

    @property
    def steps(self) -> int:
        """How many decision rules a Markov policy has."""
        return self.criterion.steps if isinstance(self.criterion, Horizon) else 1

    def lagrangian(self, multipliers: np.ndarray) -> np.ndarray:
        """(N,): r_λ = reward − λ·costs."""
        return np.concatenate([[1], -multipliers]) @ self.payoffs

    @cached_property
    def idle(self) -> np.ndarray:
        """(N,): the choices by which a policy can go on for ever, with no reward and no cost that grows."""
        return graphs.end_components(self.dynamics, (self.reward == 0) & (self.costs <= 0).all(axis=0))[0]

    @cached_property
    def _end_components(self) -> tuple[np.ndarray, int]:
        return graphs.end_components(self.dynamics, np.ones(self.dynamics.choice_count, bool))

    @property
    def recurrent(self) -> np.ndarray:
        """(N,): the choices that can hold a share of the time in the long run."""
        return self._end_components[0]

    @property
    def communicating(self) -> bool:
        """Whether all policies end up among the same states, which can all reach each other."""
        return not self.multichain and self._end_components[1] == 1 and not self.dynamics.ending.any()

    def relaxed(self) -> "Program":
        return replace(self, payoffs=np.vstack([np.zeros_like(self.reward), self.costs]), elastic=True)

    def restricted(self, choices: np.ndarray) -> "Program":
        """The program on some of its choices, a mask (N,)."""
        if choices.all():
            return self
        kept = self.kept.copy()
        kept[kept] = choices
        dynamics, payoffs = self.dynamics.restricted(choices), self.payoffs.compress(choices, axis=1)
        return replace(self, dynamics=dynamics, payoffs=payoffs, kept=kept)


@dataclass(frozen=True, eq=False)
class Proposal:
    """What a method believes to be optimal. Nothing in it is trusted until it has been certified."""

    uses: np.ndarray  # x: (N,), or (T, N) under a horizon
    multipliers: np.ndarray  # λ: (m,)
    potentials: np.ndarray | None = None  # v, or the bias h under the average: (S,)
    gains: np.ndarray | None = None  # g, under the average: (S,)
    transient: np.ndarray | None = None  # y, under the multichain average: (N,)
    resting: np.ndarray | None = (
        None  # z, under the total: the mass that idles for ever from each state, (S,)
    )
    noisy: bool = True  # whether tiny uses may be a solver's residue


def formulate(model: Model, problem: Problem) -> Program:
    _require_solvable(model, problem)
    dynamics = model.dynamics
    payoffs = np.array([model.payoffs[signal] for signal in problem.signals])
    reached = graphs.reachable(graphs.state_graph(dynamics), dynamics.initial > 0)
    everything, ones = np.ones(dynamics.choice_count, bool), np.ones(len(payoffs))
    program = Program(dynamics, problem.criterion, payoffs, problem.bounds, ones, everything)
    program = program.restricted(reached[dynamics.owner])
    sizes = [
        typical_size(row) or abs(bound) or 1
        for row, bound in zip(program.payoffs, [1, *problem.bounds], strict=True)
    ]
    units = np.concatenate([[problem.sense], problem.signs]) * sizes
    np.divide(program.payoffs, units[:, None], out=program.payoffs)
    return replace(program, limits=problem.bounds / units[1:], units=units)


def typical_size(payoff: np.ndarray) -> float:
    """The median size of the nonzero entries, so that a few huge penalties do not blur the rest."""
    sizes = np.abs(payoff[payoff != 0])
    if not len(sizes):
        return 0.0
    sample = np.sort(sizes[:: len(sizes) // 1000 + 1])
    return float(max(sample[len(sample) // 2], 1e-9 * sizes.max()))


def _require_solvable(model: Model, problem: Problem) -> None:
    problem.require_signals(model.signals)
    for constraint in problem.constraints:
        if constraint.over not in (None, problem.criterion):
            raise InputError(
                f"an exact solution needs one criterion, {problem.criterion}, but got {constraint}"
            )
    if isinstance(problem.criterion, Horizon):
        require_within("steps of horizon", problem.criterion.steps)
        require_within("step-state-action triples", problem.criterion.steps * model.available.size)
