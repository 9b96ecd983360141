"""The settings of a run, apart from those of its components."""

import os
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from crl.core.settings import Settings
from crl.dual.augmentation import AugmentationSettings


class RolloutSettings(Settings):
    environments: PositiveInt = 20
    """Environments that step together."""
    steps: PositiveInt = 2000
    """Steps between policy updates, over all environments."""
    episode_limit: PositiveInt = 10_000
    """Where neither the task nor the criterion ends an episode, it is cut after this many steps."""


class FeedbackSettings(Settings):
    window: PositiveInt | None = None
    """The multipliers see the mean of this many latest episodes; unset, of those since the last update."""
    undiscounted: bool = False
    """Show them plain episode sums, as OmniSafe does, instead of each constraint's own criterion."""


class EvaluationSettings(Settings):
    every: PositiveInt = 50_000
    """Training steps between evaluations on target contexts."""
    episodes: NonNegativeInt = 20
    """Episodes in each of those, always in the same contexts."""
    final_episodes: int = Field(default=200, ge=2)
    """Episodes behind the final verdicts."""
    environments: PositiveInt = 250
    """The most that step together."""
    batch_steps: PositiveInt = 1000
    """Under the average criterion an "episode" is a batch of this many steps, after as many to settle."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Config(Settings):
    preset: Literal["default", "paper"] = "default"
    """Which of the task's recipes the other settings start from."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Fixes the whole run."""
    steps: PositiveInt = 500_000
    """Training steps, rounded down to a multiple of the environments."""
    threads: PositiveInt = Field(default_factory=lambda: min(usable_cores(), 8))
    """Threads for the physics and for large networks; by default the cores, up to 8."""
    device: str = "cpu"
    """Where torch keeps the networks."""
    start_from: Annotated[str, BeforeValidator(str)] | None = None
    """A run folder or saved policy to begin from."""
    target: dict[str, Any] | None = None
    """Target contexts in place of the task's: see `crl.training.target`."""
    regret_block: PositiveInt = 50_000
    """Steps in each block of the block regret."""
    checkpoint_seconds: NonNegativeFloat = 20.0
    """Time between checkpoints. It has no effect on the result."""
    tensorboard: bool = False
    """Also write the metrics into the run's folder as TensorBoard events."""
    augment: bool = False
    """Train one policy for all multipliers, and deploy it in a controller that moves them."""
    augmentation: AugmentationSettings = AugmentationSettings()
    rollout: RolloutSettings = RolloutSettings()
    feedback: FeedbackSettings = FeedbackSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
