"""The master problem of column generation: the best mixture of the policies found so far."""

import numpy as np

from tabular.certificate import FLOOR
from tabular.methods import highs
from tabular.methods.responses import Stalled


class Master:
    """Maximise Σ w_j V_0(j) − price·Σ ξ subject to Σ w_j (V_i(j) − limit_i) ≤ ξ_i, Σ w = 1 and w, ξ ≥ 0.

    The excess ξ keeps it feasible from the first policy on. The duals of the limits are multipliers.
    """

    def __init__(self, limits: np.ndarray, elastic: bool) -> None:
        self.m, self.limits, self.elastic = len(limits), limits, elastic
        self.price, self.overdrawn = 1.0, False
        self.values = np.empty((0, self.m + 1))  # of each policy: the objective, then cost − limit
        self.solver, self.rows = highs.new_solver(), np.arange(self.m + 1, dtype=np.int32)
        self.solver.setOptionValue("simplex_strategy", 4)  # primal: a new column keeps the basis feasible
        highs.add_empty_rows(
            self.solver, np.append(np.full(self.m, -np.inf), 1), np.append(np.zeros(self.m), 1)
        )
        for row in self.rows[:-1]:
            self.solver.addCol(-self.price, 0, np.inf, 1, np.array([row]), np.array([-1.0]))

    def add(self, values: np.ndarray) -> None:
        """A policy's objective and costs, (1 + m,)."""
        if not len(self.values):
            self._take_units(values)
        over = values[1:] - self.limits
        self.values = np.vstack([self.values, np.concatenate([values[:1], over])])
        self.solver.addCol(
            values[0] / self.unit, 0, np.inf, self.m + 1, self.rows, np.append(over / self.units, 1)
        )

    def supersede(self, policy: int) -> None:
        """The latest column is a better evaluation of this one."""
        self.solver.changeColBounds(self.m + policy, 0, 0)
        self.values[policy] = self.values[-1]

    def solve(self) -> None:
        if self.overdrawn:
            self._set_price(4 * self.price)
        if (found := highs.optimum(self.solver)) is None:
            self.solver.clearSolver()
            found = highs.optimum(self.solver)
        if found is None:
            raise Stalled
        excess, self.weights = found[0][: self.m] * self.units, np.maximum(found[0][self.m :], 0)
        self.multipliers = np.maximum(found[1][:-1], 0) * self.unit / self.units
        self.value = self.weights @ self.values[:, 0] - self.price * excess.sum()
        self.overdrawn = not self.elastic and bool((excess > 1e-10 * self.units).any())

    def lagrangians(self, multipliers: np.ndarray) -> np.ndarray:
        """Each policy's V_0 − λ·(V − limits)."""
        return self.values[:, 0] - self.values[:, 1:] @ multipliers

    def dual(self, multipliers: np.ndarray) -> float:
        """A lower bound on the dual function d(λ), met where one of the policies is a best response."""
        return self.lagrangians(multipliers).max()

    def _take_units(self, values: np.ndarray) -> None:
        """HiGHS's tolerances are absolute, so it gets values in hundredths of their own size."""
        self.units = 0.01 * np.maximum(np.abs(self.limits), FLOOR)
        self.unit = 0.01 * max(abs(values[0]), FLOOR, self.elastic * np.abs(self.limits).sum())
        self._set_price(
            1 if self.elastic else 0.3 * (abs(values[0]) + FLOOR) / (np.abs(values[1:]).sum() + FLOOR)
        )

    def _set_price(self, price: float) -> None:
        self.price = price
        self.solver.changeColsCost(self.m, self.rows[:-1], -price * self.units / self.unit)
