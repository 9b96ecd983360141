"""The optimum as a function of one limit. It is piecewise linear, and its slopes are the multipliers."""

import copy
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

    A concave curve lies between its chords and its tangents; the widest such sandwich goes first. With the
    chord's slope as a price in place of the limit, the optimum is a new breakpoint, or the chord is exact.
    """
    if name not in problem.names:
        raise unknown("constraint", name, problem.names)
    place = problem.names.index(name)
    varied, others = problem.constraints[place], [c for i, c in enumerate(problem.constraints) if i != place]

    gaps: list[float] = []

    def tangent(solution: Solution, slope: float) -> Tangent:
        gaps.append(solution.gap or 0.0)
        values = solution.values
        return Tangent(varied.sign * values[varied.signal], problem.sense * values[problem.objective], slope)

    def split(left: Tangent, right: Tangent) -> Tangent:
        slope = _chord(left, right)
        priced = _priced(model, problem, varied, slope)
        # A steep price makes the Lagrangian larger than the optimum, by which the gap is judged.
        tolerance = noise / (size + slope * max(abs(left.limit), abs(right.limit)))
        unheld = Problem(problem.criterion, others, maximize=priced.signals[-1])
        found = tangent(_optimum(priced, unheld, tolerance), slope)
        if left.limit < found.limit < right.limit and _bend(left, found, right) > noise:
            return found
        return Tangent((left.limit + right.limit) / 2, (left.value + right.value) / 2, slope)

    points = [tangent(_optimum(model, _variant(problem, others)), 0)]
    tightest = _optimum(model, _extreme(problem, varied, others)).values[varied.signal]
    if not np.isfinite(points[0].limit):
        raise RunError(f"without its limit, the total of {varied.signal!r} is not finite")
    if varied.sign * tightest < points[0].limit:
        held = _variant(problem, [*others, replace(varied, bound=tightest)])
        solution = _optimum(model, held)
        first = tangent(solution, solution.multipliers[held.names[-1]])
        points.insert(0, first._replace(limit=varied.sign * tightest))
    size = max(abs(point.value) for point in points)
    noise = STRAIGHT * size
    while max(heights := _heights(points), default=0) > noise and len(points) < max_solves:
        widest = int(np.argmax(heights))
        points.insert(widest + 1, split(points[widest], points[widest + 1]))
    limits, values, _ = np.array(_corners(points, noise)).T
    error = max([*heights, *gaps])
    return Frontier(
        problem, name, varied.sign * limits + 0.0, problem.sense * values + 0.0, error * (error > noise)
    )


def _chord(left: Tangent, right: Tangent) -> float:
    return (right.value - left.value) / (right.limit - left.limit)


def _heights(points: list[Tangent]) -> list[float]:
    """How far above its chord each pair of neighbouring tangents cross."""

    def height(left: Tangent, right: Tangent) -> float:
        if not left.limit < (left.limit + right.limit) / 2 < right.limit:
            return 0.0
        steeper, flatter = left.slope - (chord := _chord(left, right)), chord - right.slope
        if min(steeper, flatter) <= 0:
            return 0.0
        return (right.limit - left.limit) * steeper * flatter / (steeper + flatter)

    return [height(left, right) for left, right in pairwise(points)]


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


def _priced(model: Model, problem: Problem, varied: Constraint, price: float) -> Model:
    """The model with one more signal, the last: the Lagrangian of the varied constraint alone."""
    name, payoffs = f"{problem.objective} with {varied.signal} at {price}", model.payoffs
    lagrangian = problem.sense * payoffs[problem.objective] - price * varied.sign * payoffs[varied.signal]
    priced = copy.copy(model)
    priced.signals, priced.payoffs = (*model.signals, name), payoffs | {name: lagrangian}
    return priced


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
