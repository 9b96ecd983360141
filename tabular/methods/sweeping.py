"""Best responses on large discounted models: modified policy iteration that resumes where it last stopped."""

import numpy as np

from tabular.methods import sweeps
from tabular.methods.responses import Stalled
from tabular.program import Program

ROUNDING = 4e-16
MAX_ROUNDS, MAX_RESTARTS, KRYLOV_STEPS = 300, 20, 40
REORDER = 0.05  # the share of states that may change their choice before the sweep order is renewed


class Sweeping:
    is_exact = False

    def __init__(self, program: Program) -> None:
        dynamics, moves = program.dynamics, program.dynamics.transitions
        self.matrix = (_unsigned(moves.indptr), _unsigned(moves.indices), moves.data)
        self.starts, self.start, self.discount = (
            _unsigned(dynamics.starts),
            dynamics.initial,
            program.discount,
        )
        self.policy, self.gains = self.starts[:-1].copy(), np.zeros(len(self.start))
        self.recent = self.start.copy()  # the latest policy's visits
        # From pessimistic values, a sweep carries the news of a far reward all the way.
        self.potentials = np.full(len(self.start), min(program.reward.min(), 0) / (1 - self.discount))
        for downwards in (False, True):
            self._improve(program.reward, downwards)
        self._pack(self.policy, reorder=True)

    def respond(self, rewards: np.ndarray, slack: float, everywhere: bool) -> np.ndarray:
        per_step = slack * (1 - self.discount)
        for turn in range(MAX_ROUNDS):
            self._evaluate(rewards, per_step if everywhere else None)
            self._improve(rewards, self.downwards ^ (turn % 3 == 2))
            if everywhere and self.gains.max() <= max(per_step, 8 * ROUNDING * np.abs(self.potentials).max()):
                self._evaluate(rewards, per_step)
                return self.policy.copy()
            # Unvisited states count a little too: a better route may be forming there.
            if not everywhere and self.gains @ self.recent + 3 * self.gains.mean() <= slack:
                return self.policy.copy()
        raise Stalled

    def visits(self, policy: np.ndarray, accuracy: float) -> np.ndarray:
        chain = self._chain(policy)
        start, visits = self.start.take(self.order), self.recent.take(self.order)
        for _ in range(MAX_RESTARTS):
            waiting = sweeps.imbalance(chain, start, visits)
            error, target = np.abs(waiting).sum(), max(accuracy, 2 * ROUNDING * (4 + visits.sum()))
            if error <= target:
                self.recent = visits.take(self.rank)
                return self.recent
            unswept = sweeps.accelerate(chain, True, waiting, 0.3 * target / error, KRYLOV_STEPS)
            sweeps.push(chain, unswept, visits)
        raise Stalled

    def _improve(self, rewards: np.ndarray, downwards: bool) -> None:
        sweeps.improve(
            self.matrix,
            self.starts,
            rewards,
            self.discount,
            downwards,
            self.potentials,
            self.policy,
            self.gains,
        )

    def _evaluate(self, rewards: np.ndarray, accuracy: float | None) -> None:
        """Move the potentials to the policy's values: to this accuracy per step, or else most of the way."""
        chain = self._chain(self.policy)
        earned, v = rewards.take(self.policy.take(self.order)), self.potentials.take(self.order)
        for _ in range(MAX_RESTARTS):
            swept = v.copy()
            sweeps.pull(chain, earned, swept)
            change = swept - v
            error = np.abs(change).max()
            settled = error <= max(accuracy or 0, 4 * ROUNDING * np.abs(v).max())
            if not settled:
                reduction = 0.01 if accuracy is None else min(max(0.3 * accuracy / error, 1e-13), 0.01)
                v += sweeps.accelerate(chain, False, change, reduction, KRYLOV_STEPS)
            if settled or accuracy is None:
                self.potentials = v.take(self.rank)
                return
        raise Stalled

    def _chain(self, policy: np.ndarray) -> sweeps.Chain:
        if (policy != self.packed).any():
            self._pack(policy, reorder=int(np.count_nonzero(policy != self.ordered)) > REORDER * len(policy))
        return self.chain

    def _pack(self, policy: np.ndarray, reorder: bool) -> None:
        self.packed = policy.copy()
        if reorder:
            likeliest = sweeps.likeliest_successors(self.matrix, policy)
            (self.order, self.rank), self.ordered = sweeps.downstream_first(likeliest), self.packed
            self.downwards = bool(np.sign(likeliest - np.arange(len(policy))).sum() > 0)
        self.chain = sweeps.gather(self.matrix, policy, self.discount, self.rank)


def _unsigned(indices: np.ndarray) -> np.ndarray:
    return indices.astype(np.int32, copy=False).view(np.uint32)
