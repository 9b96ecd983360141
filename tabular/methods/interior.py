"""Mehrotra's predictor-corrector method on the flow equations. Its work barely depends on the constraints.

The LP is put in the form: minimise c·x over x ≥ 0 with x A = b. Its dual is A y + z = c with z ≥ 0. The
variables are the flows, then a slack for each constraint, then an excess for each if the program is elastic.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tabular.certificate import FLOOR
from tabular.methods.banded import NormalEquations, Solve
from tabular.methods.flows import flows
from tabular.program import Program, Proposal

Point = tuple[np.ndarray, np.ndarray, np.ndarray]  # x, y, z

MAX_STEPS = 150
MAX_BAND = 60_000_000  # entries of the factor


def propose(program: Program, tolerance: float) -> Iterator[Proposal]:
    """Ever more accurate proposals, from the moment that one has a chance to be certified."""
    lp = flows(program)
    normal = NormalEquations(lp.matrix, lp.payoffs[1:])
    if not normal.size or normal.size * normal.width > MAX_BAND:
        return
    path = CentralPath(normal, -lp.payoffs[0], np.append(lp.source[normal.order], program.limits), program)
    for x, y, _ in path.points(tolerance):
        duals = -y[np.argsort(normal.order)]
        yield lp.proposal(x[: lp.matrix.shape[0]], duals, -y[len(duals) :])


def estimate(program: Program) -> float:
    """The rough time in seconds that `propose` would take."""
    lp = flows(program)
    normal = NormalEquations(lp.matrix, lp.payoffs[1:])
    if normal.size * normal.width > MAX_BAND:
        return np.inf
    return seconds(lp.matrix.shape[0], normal.size, normal.width, normal.border.shape[0])


def seconds(variables: int, size: int, width: int, border: int) -> float:
    return 30 * (
        8e-4
        + variables * (3e-7 + 1e-8 * border + 1e-10 * border**2)
        + size * width * (4e-11 * width + 1e-8 + 5e-10 * border)
    )


class CentralPath:
    def __init__(self, normal: NormalEquations, c: np.ndarray, b: np.ndarray, program: Program) -> None:
        m = len(program.limits)
        self.normal, self.count, self.first = normal, len(c), len(b) - m
        self.slacks = np.vstack([np.eye(m), -np.eye(m)][: 1 + program.elastic])  # their rows of A
        self.b, self.c = b, np.concatenate([c, np.zeros(m), np.ones(m * program.elastic)])

    def points(self, tolerance: float) -> Iterator[Point]:
        """The few iterates that are close to optimal. On a small program, one more step is nearly free."""
        close, offered, last = tolerance * (1e-4 if self.count < 500 else 0.1), 0, None
        for last in self._iterates():
            x, _, z = last
            if x @ z <= close * max(abs(self.c @ x), FLOOR):
                yield last
                if (offered := offered + 1) == 4:
                    return
        if last and not offered and last[0] @ last[2] <= tolerance * max(abs(self.c @ last[0]), FLOOR):
            yield last

    def _iterates(self) -> Iterator[Point]:
        """They stop when they diverge, as they do if there is no optimum, or when rounding takes over."""
        point = None
        with suppress(np.linalg.LinAlgError, FloatingPointError):
            for _ in range(MAX_STEPS):
                with np.errstate(all="raise", under="ignore"):
                    point = self._step(point or self._start())
                if not max(point[0].max(), np.abs(point[1]).max()) < 1e14:
                    return
                yield point

    def _start(self) -> Point:
        """The least-squares solutions of both systems, moved well inside the positive orthant."""
        solve = self._factor(np.ones(len(self.c)))
        y = solve(self._product(self.c))
        x, z = self._adjoint(solve(self.b)), self.c - self._adjoint(y)
        x, z = (part + max(-1.5 * part.min(), 1e-6) for part in (x, z))
        return x + 0.5 * (x @ z) / z.sum(), y, z + 0.5 * (x @ z) / x.sum()

    def _step(self, point: Point) -> Point:
        x, y, z = point
        solve = self._factor(x / z)
        primal, dual = self.b - self._product(x), self.c - self._adjoint(y) - z

        def direction(target: np.ndarray, refinements: int) -> Point:
            """Newton's step for x A = b, A y + z = c and z Δx + x Δz = target."""
            dx, dy, dz = (target - x * dual) / z, np.zeros(len(y)), dual
            for _ in range(1 + refinements):
                correction = solve(primal - self._product(dx))
                change = self._adjoint(correction)
                dx, dy, dz = dx + x / z * change, dy + correction, dz - change
            return dx, dy, dz

        dx, _, dz = direction(-x * z, 0)
        centring = ((x + _reach(x, dx) * dx) @ (z + _reach(z, dz) * dz) / (x @ z)) ** 3
        late = x @ z < 1e-3 * abs(self.c @ x)
        dx, dy, dz = direction(centring * (x @ z) / len(x) - x * z - dx * dz, 2 * late)
        forward, backward = _reach(x, dx, 0.995), _reach(z, dz, 0.995)
        return x + forward * dx, y + backward * dy, z + backward * dz

    def _factor(self, weights: np.ndarray) -> Solve:
        return self.normal.factor(weights[: self.count], weights[self.count :] @ self.slacks**2)

    def _product(self, x: np.ndarray) -> np.ndarray:
        product = self.normal.product(x[: self.count])
        product[self.first :] += x[self.count :] @ self.slacks
        return product

    def _adjoint(self, y: np.ndarray) -> np.ndarray:
        return np.concatenate([self.normal.adjoint(y), self.slacks @ y[self.first :]])


def _reach(values: np.ndarray, change: np.ndarray, share: float = 1) -> float:
    """The longest step, up to 1, that goes at most this share of the way to the boundary."""
    return share / max(share, -(change / values).min())
