"""The three-state monitoring model, as a task for state augmentation."""

from collections.abc import Mapping
from typing import Any

from tabular import models
from tabular.model import Model

RECIPE = {
    "augment": True,
    "steps": 30_000,
    "rollout": {"environments": 100, "steps": 2000},
    "augmentation": {"largest_multiplier": 3.0, "episode_steps": 20, "epoch": 10},
    "learner": {"name": "ppo-lag", "discount": 0.9, "actor_rate": 3e-3},
    "multiplier": {"name": "gradient", "rate": 0.5},
    "evaluation": {"episodes": 0, "final_episodes": 20, "batch_steps": 1000},
}


class _Monitoring(Model):
    def __init__(self) -> None:
        vars(self).update(vars(models.monitoring()))

    def recipe(self, preset: str) -> Mapping[str, Any]:
        return RECIPE


def three_state_monitoring() -> Model:
    """Spend a third of the time in each of two side rooms, and the rest between them."""
    return _Monitoring()
