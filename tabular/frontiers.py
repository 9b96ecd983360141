"""The optimum as a function of one limit. It is piecewise linear, and its slopes are the multipliers."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crl.core.errors import RunError, unknown
from crl.core.problem import Constraint, Problem
from tabular.model import Model
from tabular.solution import Solution
from tabular.solver import solve

STRAIGHT = 1e-9  # a bend smaller than this share of the optimum's size is not told from rounding
WIDEST_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Frontier:
    """From the tightest limit that can be met to the first that no longer binds."""

    problem: Problem
    name: str  # of the constraint
    limits: np.ndarray  # (k,): the breakpoints
    values: np.ndarray  # (k,): the certified optimum at each
    error: float  # how far the optimum may lie off the lines between them; 0 if every breakpoint is here

    @property
    def multipliers(self) -> np.ndarray:
        """(k,): the multiplier from each breakpoint to the next. It is 0 after the last."""
        return np.append(np.abs(np.diff(self.values) / np.diff(self.limits)), 0)

    def rows(self) -> list[dict[str, float]]:
        """The table of breakpoints, in a form that `pandas.DataFrame` takes."""
        columns = np.column_stack([self.limits, self.values, self.multipliers]).tolist()
        return [dict(zip(("limit", "value", "multiplier"), row, strict=True)) for row in columns]


class Tangent(NamedTuple):
    """A point of the frontier, turned so that the curve is concave and rises."""

    limit: float
    value: float
    slope: float


def frontier(model: Model, problem: Problem, name: str, *, max_solves: int = 200) -> Frontier:
    """Vary the limit of the named constraint, and hold the others.

    A concave curve lies between its chords and its tangents. Solving where two tangents cross either
    finds a breakpoint or a new tangent; the widest such sandwich goes first.
    """
    if name not in problem.names:
        raise unknown("constraint", name, problem.names)
    place = problem.names.index(name)
    varied, others = problem.constraints[place], [c for i, c in enumerate(problem.constraints) if i != place]

    gaps: list[float] = []

    def tangent(limit: float) -> Tangent:
        changed = _variant(problem, [*others, replace(varied, bound=varied.sign * limit)])
        solution = _optimum(model, changed)
        gaps.append(solution.gap or 0.0)
        return Tangent(
            limit, problem.sense * solution.values[problem.objective], solution.multipliers[changed.names[-1]]
        )

    free = _optimum(model, _variant(problem, others)).values
    points = [Tangent(varied.sign * free[varied.signal], problem.sense * free[problem.objective], 0)]
    tightest = varied.sign * _optimum(model, _extreme(problem, varied, others)).values[varied.signal]
    if not np.isfinite(points[0].limit):
        raise RunError(f"without its limit, the total of {varied.signal!r} is not finite")
    if tightest < points[0].limit:
        points.insert(0, tangent(tightest))
    noise = STRAIGHT * max(abs(point.value) for point in points)
    while (widest := _widest(points))[0] > noise and len(points) < max_solves:
        points = sorted([*points, tangent(widest[1])])
    limits, values, _ = np.array(_corners(points, noise)).T
    error = max([widest[0], *gaps])
    return Frontier(
        problem, name, varied.sign * limits + 0.0, problem.sense * values + 0.0, error * (error > noise)
    )


def _widest(points: list[Tangent]) -> tuple[float, float]:
    """The largest height of two neighbouring tangents above their chord, and where they cross."""
    widest = (0.0, 0.0)
    for left, right in pairwise(points):
        chord = (right.value - left.value) / (right.limit - left.limit)
        if left.slope > chord > right.slope:
            run = (right.limit - left.limit) * (chord - right.slope) / (left.slope - right.slope)
            if left.limit < left.limit + run < right.limit:
                widest = max(widest, (run * (left.slope - chord), left.limit + run))
    return widest


def _corners(points: list[Tangent], noise: float) -> list[Tangent]:
    """The points at which the curve bends, up to where it turns flat."""
    corners: list[Tangent] = []
    for point in points:
        while len(corners) > 1 and _bend(corners[-2], corners[-1], point) <= noise:
            corners.pop()
        corners.append(point)
    while len(corners) > 1 and corners[-1].value - corners[-2].value <= noise:
        corners.pop()
    return corners


def _bend(left: Tangent, middle: Tangent, right: Tangent) -> float:
    return middle.value - float(np.interp(middle.limit, [left.limit, right.limit], [left.value, right.value]))


def _variant(problem: Problem, constraints: list[Constraint]) -> Problem:
    return Problem(
        problem.criterion, constraints, **{"maximize" if problem.sense > 0 else "minimize": problem.objective}
    )


def _extreme(problem: Problem, varied: Constraint, others: list[Constraint]) -> Problem:
    return Problem(
        problem.criterion, others, **{"minimize" if varied.sign > 0 else "maximize": varied.signal}
    )


def _optimum(model: Model, problem: Problem, tolerance: float = STRAIGHT) -> Solution:
    """Near the tightest limit the curve can be too steep for the tolerance. The wider gap joins `error`."""
    try:
        solution = solve(model, problem, tolerance=tolerance)
    except RunError:
        if tolerance >= WIDEST_TOLERANCE:
            raise
        return _optimum(model, problem, 100 * tolerance)
    if solution.status != "optimal":
        raise RunError(f"there is no frontier to trace: {problem.to_dict()} is {solution.status}")
    return solution
