"""No curriculum."""

import numpy as np

from crl.core.contexts import Contexts
from crl.core.curriculum import Curriculum
from crl.core.problem import Problem
from crl.core.settings import Settings


class Default(Curriculum):
    """Train on the target contexts from the start."""

    def __init__(
        self, contexts: Contexts, problem: Problem, settings: Settings, rng: np.random.Generator
    ) -> None:
        self.target, self.rng = contexts.target, rng

    def sample(self, count: int) -> np.ndarray:
        return self.target.sample(count, self.rng)
