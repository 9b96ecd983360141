"""MuJoCo does not raise when a simulation diverges: it resets it, and counts a warning."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from crl.core.errors import RunError


def require_stable(batch: Batch, elapsed: np.ndarray) -> None:
    counts = batch.warning[..., 1]
    if np.count_nonzero(counts):
        row, kind = np.argwhere(counts)[0]
        raise RunError(
            f"the simulation failed in environment {row}, at step {elapsed[row] + 1} of its episode:"
            f" MuJoCo reports {mujoco.mjtWarning(kind).name}"
        )
