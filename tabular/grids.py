"""Built-in models on a square lattice."""

import numpy as np
from scipy import sparse

from crl.core.criteria import Discounted
from crl.core.errors import InputError
from crl.core.problem import AtMost, Problem
from tabular.limits import require_size
from tabular.model import Model

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1), "stay": (0, 0)}  # (row, column)

LEDGE = """
    ........
    ..##....
    ........
    S......G
    HHHHHHHH
"""


def gridworld(text: str = LEDGE, slip: float = 0.1) -> Model:
    """A map in text: `.` floor, `#` wall, `S` start, `G` goal, and `H` or a lower-case letter for a hazard.

    With probability `slip` a move goes in a random direction instead. Entering a goal earns a "reward" of
    1 and ends the episode. Each step that ends on an `H` has a "cost" of 1; a lower-case letter is a
    hazard with a signal of that name. By default each hazard is held to 0.05 at discount 0.99.
    """
    cells = _cells(text)
    grid = np.where(cells != "#", np.cumsum(cells != "#").reshape(cells.shape) - 1, -1)
    marks, actions = cells[cells != "#"], list(MOVES)[:4]
    transitions = _slippery_moves(grid, actions, slip)
    hazards = {"cost" if mark == "H" else str(mark): mark for mark in np.unique(marks) if mark not in ".SG"}
    return Model(
        transitions,
        {
            name: (transitions @ (marks == mark)).reshape(-1, 4)
            for name, mark in ({"reward": "G"} | hazards).items()
        },
        (marks == "S") / np.count_nonzero(marks == "S"),
        available=np.repeat(marks[:, None] != "G", 4, axis=1),
        actions=actions,
        problem=Problem(Discounted(0.99), [AtMost(name, 0.05) for name in hazards]),
        grid=grid,
    )


def navigation() -> Model:
    """The square [0, 10]² at a pitch of 0.25, with five obstacles, after L. Chamon's tutorial.

    The reward is minus the squared distance to the goal. At discount 0.99, the time in each obstacle is
    held to 0.1, a thousandth of the whole.
    """
    y, x = np.mgrid[10:-0.125:-0.25, 0:10.125:0.25]
    obstacles = {
        "disc": _ellipse(x - 4.5, y - 4.5, 1, 1),
        "low_ellipse": _ellipse(x - 2.5, y - 2.5, 1, 2),
        "high_ellipse": _ellipse(x - 4, y - 7.5, 2.25, 0.75),
        "bar": (abs(x - 8) <= 0.5) & (abs(y - 7) <= 2),
        "corner": (x >= 6) & (y <= 4) & (((x <= 7) & (y >= 1)) | ((x <= 9) & (y >= 3))),
    }
    signals = {"reward": -((x - 8.5) ** 2 + (y - 1.5) ** 2), **obstacles}
    starts = sum((x == a) & (y == b) for a, b in ((0.5, 2.5), (1, 9), (5, 6), (8, 9.5)))
    grid = np.arange(x.size).reshape(x.shape)
    return Model(
        _slippery_moves(grid, list(MOVES), 0.1),
        {name: np.repeat(field.reshape(-1, 1), len(MOVES), axis=1) for name, field in signals.items()},
        np.ravel(starts) / 4,
        actions=list(MOVES),
        problem=Problem(Discounted(0.99), [AtMost(name, 0.1) for name in obstacles]),
        grid=grid,
    )


def _ellipse(x: np.ndarray, y: np.ndarray, rising: float, falling: float) -> np.ndarray:
    """Inside or on the ellipse whose semi-axes lie along the rising and the falling diagonal."""
    return ((x + y) / rising) ** 2 + ((x - y) / falling) ** 2 <= 2 + 1e-9


def _cells(text: str) -> np.ndarray:
    rows = text.split()
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"row {number} of the map has {len(row)} cells, but the first has {len(rows[0])}"
            )
        if strange := set(row) - set(".#SGHabcdefghijklmnopqrstuvwxyz"):
            raise InputError(f"row {number} of the map has {min(strange)!r}; use . # S G H or a to z")
    if "S" not in text:
        raise InputError("the map needs a start, S")
    require_size(len(rows) * len(rows[0]), 4, 0)
    return np.array(rows).view("U1").reshape(len(rows), -1)


def _slippery_moves(grid: np.ndarray, actions: list[str], slip: float) -> sparse.csr_array:
    """(S·A, S): the chosen move, or with probability `slip` a uniform one. Walls and edges block."""
    if not 0 <= slip <= 1:
        raise InputError(f"slip must be a probability, not {slip}")
    rows, columns = np.nonzero(grid >= 0)
    padded, count = np.pad(grid, 1, constant_values=-1).astype(np.int32), len(actions)
    reached = np.stack([padded[rows + 1 + MOVES[a][0], columns + 1 + MOVES[a][1]] for a in actions], axis=1)
    reached = np.where(reached < 0, padded[rows + 1, columns + 1][:, None], reached)
    weights = np.tile(((1 - slip) * np.eye(count) + slip / count).ravel(), len(rows))
    offsets = np.arange(0, len(weights) + 1, count, dtype=np.int32)
    matrix = sparse.csr_array(
        (weights, np.repeat(reached, count, axis=0).ravel(), offsets), (reached.size, len(rows))
    )
    matrix.sum_duplicates()
    return matrix
