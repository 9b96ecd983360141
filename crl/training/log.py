"""An update as rows of the run folder's tables. Users' names only ever follow a prefix of ours."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from crl.core.problem import Problem
from crl.training.course import Course, Update
from crl.training.folder import RunFolder


def metrics_row(update: Update, problem: Problem) -> dict[str, Any]:
    row: dict[str, Any] = {"steps": update.steps, "episodes": len(update.episodes), **update.regret}
    for place, episodes in (("train", update.episodes), ("target", update.target or update.episodes[:0])):
        objective, *values = episodes.mean(problem).tolist()
        row |= {f"{place}/objective": objective, f"{place}/success": episodes.success_rate()}
        row |= _prefixed(f"{place}/value", problem.names, values)
    if len(update.multipliers):
        row |= _prefixed("smoothed", problem.names, update.smoothed.tolist())
        row |= _prefixed("multiplier", problem.names, update.multipliers.tolist())
    row |= _prefixed("learner", update.learner, update.learner.values())
    return row | _prefixed("curriculum", update.curriculum, update.curriculum.values())


def record(folder: RunFolder, course: Course, update: Update) -> dict[str, Any]:
    """Add the update to every table, and return its row of metrics."""
    episodes, names, contexts = update.episodes, course.problem.names, course.task.contexts.names
    row = metrics_row(update, course.problem)
    folder.tables["metrics.csv"].add(row, [list(row.values())])
    columns = {"steps": update.ended_at, "length": episodes.lengths, "success": episodes.success}
    columns |= {"objective": episodes.values[:, 0], "return": episodes.totals[:, 0]}
    columns |= _prefixed("value", names, episodes.values.T[1:]) | _prefixed(
        "total", names, episodes.totals.T[1:]
    )
    _add_columns(folder, "episodes.csv", columns | _prefixed("context", contexts, episodes.contexts.T))
    if update.support is not None:
        steps = {"steps": np.full(len(update.support), update.steps)}
        _add_columns(folder, "curriculum.csv", steps | _prefixed("context", contexts, update.support.T))
    return row


def _add_columns(folder: RunFolder, table: str, columns: dict[str, np.ndarray]) -> None:
    folder.tables[table].add(columns, zip(*(column.tolist() for column in columns.values()), strict=True))


def _prefixed(prefix: str, names: Iterable[str], values: Iterable[Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": value for name, value in zip(names, values, strict=True)}
