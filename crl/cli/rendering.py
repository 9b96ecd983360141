"""`crl render`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def render(
    folder: Path,
    /,
    *,
    out: Path,
    task: str | None = None,
    network: str | None = None,
    multiplier: str | None = None,
    context: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None,
    seed: int = 0,
    deterministic: bool = False,
    overwrite: bool = False,
) -> None:
    """Draw one episode of a run's policy from above. No display is needed.

    Args:
        folder: The run's folder.
        out: A .gif for the whole episode, or a .png for its end and the path there.
        task: Play here instead of on the run's own task.
        network: The run's module:function, if it had one.
        multiplier: The module:Class of an augmented run's rule, if it had one.
        context: The numbers of the context; by default a target one.
        seed: Fixes the context, the start and the actions.
        deterministic: Take the most likely actions.
        overwrite: Replace the file if it exists.
    """
    from crl.studies.film import render_episode

    path = render_episode(
        folder, out, task=task, network=network, context=context, seed=seed, deterministic=deterministic,
        overwrite=overwrite, multiplier=multiplier,
    )  # fmt: skip
    print(path)
