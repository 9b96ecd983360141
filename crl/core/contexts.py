"""Contexts: the vectors that pick one member of a family of environments, and distributions over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from crl.core.errors import InputError

REDRAWS = 100


def as_rows(contexts: ArrayLike) -> np.ndarray:
    """(n, d), from one context or many."""
    try:
        return np.array(contexts, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        raise InputError("contexts must be rows of numbers, all of one length") from None


class Distribution(Protocol):
    """Anything that draws contexts. Ours also have `extremes`, (n, d): a box that holds those holds all."""

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, d)."""


class Box:
    """An axis-aligned box, and the uniform distribution on it. A side may have length 0."""

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        self.low, self.high = np.array(low, dtype=float, ndmin=1), np.array(high, dtype=float, ndmin=1)
        if self.low.ndim != 1 or self.low.shape != self.high.shape:
            raise InputError(f"a box needs two vectors of one length, not {low!s} and {high!s}")
        self.sides = self.high - self.low
        if not np.all(np.isfinite(self.sides) & (self.sides >= 0)):
            raise InputError(f"a box needs finite bounds with low <= high, not {low!s} and {high!s}")
        self.extremes = np.array([self.low, self.high])

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.low + self.sides * rng.random((count, len(self.low)))

    def contains(self, points: np.ndarray) -> np.ndarray:
        """(..., d) → (...)."""
        return np.all((points >= self.low) & (points <= self.high), axis=-1)

    def clip(self, points: np.ndarray) -> np.ndarray:
        return np.clip(points, self.low, self.high)

    def draw_inside(
        self, draw: Callable[[np.ndarray], np.ndarray], count: int, redraws: int = REDRAWS
    ) -> np.ndarray:
        """(count, d), by rejection: `draw` gives a point for each row index. Any left outside is clipped."""
        points = draw(np.arange(count))
        for _ in range(redraws):
            outside = np.flatnonzero(~self.contains(points))
            if not len(outside):
                break
            points[outside] = draw(outside)
        return self.clip(points)

    def __repr__(self) -> str:
        return f"Box({self.low.tolist()}, {self.high.tolist()})"


class Samples:
    """The uniform distribution on given points, (n, d)."""

    def __init__(self, points: ArrayLike) -> None:
        try:
            self.points = self.extremes = np.array(points, dtype=float)
        except ValueError:
            raise InputError("samples must be rows of numbers, all of one length") from None
        if self.points.ndim != 2 or not len(self.points) or not np.isfinite(self.points).all():
            raise InputError("samples must be finite numbers of shape (n, d), with n >= 1")

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.points[rng.integers(len(self.points), size=count)]


class Gaussian:
    """Independent normal entries, cut off at a box. One deviation may serve all entries."""

    def __init__(self, mean: ArrayLike, deviation: ArrayLike, within: Box) -> None:
        self.mean, self.within, self.extremes = np.array(mean, dtype=float, ndmin=1), within, within.extremes
        if self.mean.shape != within.low.shape or not within.contains(self.mean):
            raise InputError(f"a Gaussian's mean must lie in {within}, and {mean!s} does not")
        given = np.array(deviation, dtype=float)
        if given.shape not in ((), self.mean.shape) or not np.all(np.isfinite(given) & (given >= 0)):
            raise InputError(f"a Gaussian needs one deviation >= 0, or one for each entry, not {deviation!s}")
        self.deviation = given * (within.sides > 0)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """By rejection. In many dimensions that leaves entries on an edge, and those invert the CDF."""
        box = self.within
        points = box.draw_inside(
            lambda rows: rng.normal(self.mean, self.deviation, (len(rows), len(self.mean))), count
        )
        for row, entry in np.argwhere(((points == box.low) | (points == box.high)) & (self.deviation > 0)):
            normal = NormalDist(self.mean[entry], self.deviation[entry])
            low, high = map(normal.cdf, box.extremes[:, entry])
            points[row, entry] = normal.inv_cdf(rng.uniform(low, high))
        return box.clip(points)


class Mixture:
    """Draws from one of several distributions, chosen in proportion to the weights; by default evenly."""

    def __init__(self, parts: Sequence[Distribution], weights: ArrayLike | None = None) -> None:
        self.parts = tuple(parts)
        self.weights = np.ones(len(parts)) if weights is None else np.array(weights, dtype=float)
        positive = np.all(np.isfinite(self.weights) & (self.weights > 0))
        if not parts or self.weights.shape != (len(parts),) or not positive:
            raise InputError(f"a mixture needs parts, each with a positive weight, not {self.weights}")
        extremes = [extremes_of(part) for part in parts]
        if len({points.shape[1:] for points in extremes}) > 1:
            raise InputError("the parts of a mixture must have the same number of entries")
        self.extremes = np.concatenate(extremes)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        counts = rng.multinomial(count, self.weights / self.weights.sum()).tolist()
        drawn = [part.sample(share, rng) for part, share in zip(self.parts, counts, strict=True) if share]
        return rng.permutation(np.concatenate([self.extremes[:0], *drawn]))


def extremes_of(distribution: Distribution) -> np.ndarray:
    """A user's own distribution can only be tried."""
    if not hasattr(distribution, "sample"):
        raise InputError(f"expected a distribution such as crl.Box or crl.Samples, not {distribution!r}")
    known = getattr(distribution, "extremes", None)
    return distribution.sample(256, np.random.default_rng(0)) if known is None else known


@dataclass(frozen=True)
class Contexts:
    """A task's contexts: which exist, where a curriculum starts, and where the policy is judged."""

    names: tuple[str, ...]
    bounds: Box
    initial: Distribution
    target: Distribution

    def __post_init__(self) -> None:
        if len(self.names) != len(self.bounds.low):
            raise InputError(f"{len(self.names)} context names do not fit the bounds {self.bounds}")
        for role, distribution in (("initial", self.initial), ("target", self.target)):
            self.require_inside(extremes_of(distribution), f"the {role} context")

    def __len__(self) -> int:
        return len(self.names)

    def require_inside(self, points: np.ndarray, subject: str = "the context") -> None:
        """Refuse points, (n, d), that are not contexts of this task."""
        if points.ndim != 2 or points.shape[1] != len(self):
            raise InputError(f"{subject} must have the entries {self.names}, but the shape is {points.shape}")
        inside = self.bounds.contains(points)
        if not inside.all():
            raise InputError(f"{subject} {points[~inside][0].tolist()} lies outside {self.bounds}")


_POINT = Box([], [])
NO_CONTEXTS = Contexts((), _POINT, _POINT, _POINT)
