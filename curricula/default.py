"""Teachers that never change their mind."""

import numpy as np

from crl.core.curriculum import Curriculum


class Default(Curriculum):
    """Train on the target contexts from the start."""

    def sample(self, count: int) -> np.ndarray:
        return self.contexts.target.sample(count, self.rng)


class Uniform(Curriculum):
    """Train on the whole context box: domain randomisation."""

    def sample(self, count: int) -> np.ndarray:
        return self.contexts.bounds.sample(count, self.rng)
