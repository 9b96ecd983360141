"""The settings that several teachers share. A recipe for one of them serves the others as far as it can."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from crl.core.settings import Settings


class PacedSettings(Settings):
    episodes: PositiveInt = 40
    """M: episodes between updates."""
    performance_threshold: float = Field(0.6, gt=0, lt=1)
    """ζ: the success probability that a context needs."""


class ParticleSettings(PacedSettings):
    particles: int = Field(100, ge=1, le=5000)
    """N: the number of particles, and the size of each buffer. At least M."""
    cost_threshold: float | dict[str, float] | None = None
    """D̃: the undiscounted episode cost that a context may have, for all upper bounds or by name.
    Under a time average it is a mean. Unset, it is the constraint's bound, or 1 where that is 0."""
    step_bound: PositiveFloat | None = None
    """ε: the limit on half the squared Wasserstein distance of one step.
    Unset, distances are in sides of the context box, and a step may cover a tenth of its diagonal."""
    least_spread: NonNegativeFloat = 0.0
    """A deviation that the mixture always has, as a share of each side of the context box."""
    estimator: Literal["kernel", "gp"] = "kernel"
    """Kernel regression, or the paper's Gaussian processes."""
    bandwidth: PositiveFloat = 0.05
    """The kernel's width, as a share of each side of the context box."""


class SCGSettings(ParticleSettings):
    """With the four in which SCG's variants differ."""

    priority: float = Field(1.0, ge=0, le=1)
    """α: the mixture's share for a phase's own aim, reached in phase 1 and left in phase 2."""
    annealing: PositiveInt = 10
    """J: the updates over which that share changes."""
    skip: tuple[Literal["safety", "performance"], ...] = ()
    """Phases to leave out."""
    signals: Literal["both", "success", "cost", "difference"] = "both"
    """What the teacher hears: success and cost, only one of them, or success minus cost as one signal."""
