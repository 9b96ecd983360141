"""Adam (Kingma and Ba, 2015) for the few parameters that live outside torch."""

import numpy as np

FIRST_DECAY, SECOND_DECAY = 0.9, 0.999


def adam_direction(moments: np.ndarray, gradient: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count`-th direction, m̂ / (√v̂ + 1e-8), and the new moments.

    m ← β₁m + (1−β₁)g and v ← β₂v + (1−β₂)g², with m̂ = m / (1−β₁^count) and v̂ = v / (1−β₂^count).
    The moments are (2, k), from 0; the gradient is (k,).
    """
    first = FIRST_DECAY * moments[0] + (1 - FIRST_DECAY) * gradient
    second = SECOND_DECAY * moments[1] + (1 - SECOND_DECAY) * gradient**2
    direction = first / (1 - FIRST_DECAY**count) / (np.sqrt(second / (1 - SECOND_DECAY**count)) + 1e-8)
    return direction, np.stack([first, second])
