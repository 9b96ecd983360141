"""Column generation over deterministic policies (Dantzig and Wolfe, 1960).

The occupation measures are the mixtures of those of deterministic policies. A small master LP mixes the
policies found so far and prices the constraints; the best response to the priced reward is the next policy.
While the gap is wide, responses and evaluations are rough. Those in the answer are redone exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crl.core.criteria import Discounted, Horizon, Total
from tabular.certificate import FLOOR
from tabular.methods.master import Master
from tabular.methods.responses import BackwardInduction, PolicyIteration, Responder, Stalled
from tabular.program import Program, Proposal

COMPILED_FROM = 25_000  # transitions; a smaller model is solved before numba has loaded
MAX_PRICE = 1e13
KEPT_VISITS = 1_000_000
RESPONSE_SLACK, EVALUATION_ERROR = 0.5, 0.02  # as shares of the gap


def propose(program: Program, tolerance: float) -> Iterator[Proposal]:
    for make in _responders(program):
        try:
            yield from Generation(program, make(program), tolerance).run()
            return
        except Stalled:
            continue


def sweeps_suit(program: Program) -> bool:
    """A small or narrow model is quicker by direct factors."""
    is_large = program.dynamics.transitions.nnz >= COMPILED_FROM
    return isinstance(program.criterion, Discounted) and is_large and not program.dynamics.is_narrow


def _responders(program: Program) -> list[type[Responder]]:
    if isinstance(program.criterion, Horizon):
        return [BackwardInduction]
    if sweeps_suit(program):
        from tabular.methods.sweeping import Sweeping

        return [Sweeping, PolicyIteration]
    return (
        [PolicyIteration]
        if isinstance(program.criterion, Discounted | Total) or program.communicating
        else []
    )


@dataclass(frozen=True)
class Column:
    policy: np.ndarray
    accuracy: float  # of its evaluation; 0 if exact
    visits: np.ndarray | None  # kept only if exact and not too large


class Generation:
    def __init__(self, program: Program, responder: Responder, tolerance: float) -> None:
        self.program, self.responder, self.tolerance = program, responder, tolerance
        self.master = Master(program.limits, program.elastic)
        self.columns: list[Column] = []
        self.centre = np.zeros(len(program.limits))  # the multipliers with the lowest dual value so far
        self.smoothing = 0.7  # the centre's weight against the master's multipliers, which jump about

    def run(self) -> Iterator[Proposal]:
        """One proposal, or none if the limits cannot be met at any price."""
        master, m = self.master, len(self.centre)
        self._add(
            self.responder.respond(self.program.reward, np.abs(self.program.reward).max() + FLOOR, False),
            1e-4,
        )
        for _ in range(300 + 60 * m + m**2):
            master.solve()
            if master.price > MAX_PRICE:
                return
            goal = 0.1 * self.tolerance * max(abs(master.value), FLOOR)
            gap = master.dual(self.centre) - master.value
            closing = gap <= goal and not master.overdrawn
            if self._sharpen(0 if closing else EVALUATION_ERROR * max(gap, goal)):
                continue
            if not closing:
                self._explore(max(min(gap, abs(master.value) + FLOOR), goal))
            elif (multipliers := self._confirmed(goal)) is not None:
                yield self._proposal(multipliers)
                return
        raise Stalled

    def _explore(self, gap: float) -> None:
        """Respond to multipliers between the centre and the master's (Wentges, 1997)."""
        master = self.master
        query = self.smoothing * self.centre + (1 - self.smoothing) * master.multipliers
        policy = self.responder.respond(self.program.lagrangian(query), RESPONSE_SLACK * gap, False)
        self._add(policy, EVALUATION_ERROR * gap / self._stake())
        overshot = master.values[-1, 1:] @ (master.multipliers - self.centre) < 0
        useful = master.lagrangians(master.multipliers)[-1] - master.value > 0.3 * gap
        self.smoothing = 0.1 + 0.9 * self.smoothing if overshot and useful else max(self.smoothing - 0.2, 0)
        if master.dual(query) < master.dual(self.centre):
            self.centre = query

    def _confirmed(self, goal: float) -> np.ndarray | None:
        """Multipliers at which an exact response closes the gap. The master's, an exact slope, come first."""
        for multipliers in (self.master.multipliers, self.centre):
            policy = self.responder.respond(self.program.lagrangian(multipliers), goal, True)
            self._add(policy, EVALUATION_ERROR * goal / self._stake())
            if self.master.lagrangians(multipliers)[-1] <= self.master.value + 2 * goal:
                return multipliers
        if self.master.dual(self.master.multipliers) < self.master.dual(self.centre):
            self.centre = self.master.multipliers
        return None

    def _stake(self) -> float:
        """The most that a unit of misplaced flow changes the Lagrangian."""
        return np.abs(self.responder.potentials).max() + 1e-100

    def _sharpen(self, allowed: float) -> bool:
        """Evaluate again the policies in the mixture whose error exceeds this. True if there were any."""
        weights, stake = self.master.weights, self._stake()
        rough = [
            j
            for j in np.flatnonzero(weights).tolist()
            if weights[j] * self.columns[j].accuracy * stake > 10 * allowed
        ]
        for j in rough:
            self._add(self.columns[j].policy, 0.01 * allowed / stake)
            self.master.supersede(j)
        return bool(rough)

    def _add(self, policy: np.ndarray, accuracy: float) -> None:
        accuracy = 0 if self.responder.is_exact else min(accuracy, 1e-3)
        visits = self.responder.visits(policy, accuracy)
        values = self.program.payoffs.take(policy.ravel(), axis=1) @ visits.ravel()
        if not np.isfinite(values).all():
            raise Stalled
        self.columns.append(
            Column(policy, accuracy, visits if not accuracy and visits.size <= KEPT_VISITS else None)
        )
        self.master.add(values)

    def _proposal(self, multipliers: np.ndarray) -> Proposal:
        dynamics, weights = self.program.dynamics, self.master.weights / self.master.weights.sum()
        uses = np.zeros((*self.columns[0].policy.shape[:-1], dynamics.choice_count))
        for j in np.flatnonzero(weights).tolist():
            policy = self.columns[j].policy
            steps = np.indices(policy.shape, sparse=True)[:-1]
            np.add.at(uses, (*steps, policy), weights[j] * np.maximum(self._visits(j), 0))
        resting = None
        if isinstance(self.program.criterion, Total):
            resting = dynamics.initial + uses @ dynamics.transitions - dynamics.sum_by_state(uses)
        return Proposal(uses, multipliers, self.responder.potentials, resting=resting, noisy=False)

    def _visits(self, j: int) -> np.ndarray:
        column = self.columns[j]
        return self.responder.visits(column.policy, 0) if column.visits is None else column.visits
