"""The rows of metrics.csv as TensorBoard events."""

import contextlib
import math
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

from crl.core.errors import InputError
from crl.training.progress import Row


def require_tensorboard() -> None:
    if find_spec("tensorboard") is None:
        raise InputError("tensorboard = true needs TensorBoard: pip install tensorboard")


@contextlib.contextmanager
def board(folder: Path, steps: int, wanted: bool) -> Iterator[Callable[[Row], None]]:
    """Yields the function that takes each row of metrics, for a run that has already made `steps`."""
    if not wanted:
        yield lambda row: None
        return
    from torch.utils.tensorboard import SummaryWriter

    def chart(row: Row) -> None:
        for key, value in row.items():
            if key != "steps" and not math.isnan(value):
                writer.add_scalar(key, value, row["steps"])

    # Events past the checkpoint come from a run that died, and are about to be written again.
    with SummaryWriter(folder, purge_step=steps + 1, flush_secs=10) as writer:
        yield chart
