"""A finite model: dynamics that emit named signals."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from crl.core.contexts import NO_CONTEXTS, Contexts
from crl.core.errors import InputError, RunError, unknown
from crl.core.problem import Problem
from tabular import arrays

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv


class Model:
    """A finite MDP with any number of signals. It is also a task that `crl.train` accepts.

    Args:
        transitions: dense (S, A, S), or SciPy sparse (S·A, S) with row s·A + a.
        signals: by name, the expected signal of each step, (S, A).
        initial: the start distribution, (S,).
        available: (S, A), true where the state offers the action. A state with none ends the episode.
        ending: (S, A), the probability that the step ends the episode. It completes each row to 1.
        states, actions: names; by default the indices.
        problem: what `solve` and `crl.train` take when given none.
        grid: for maps, (height, width) with the state of each cell, or −1 for a wall.
    """

    contexts: Contexts = NO_CONTEXTS
    max_steps: int | None = None

    def __init__(
        self,
        transitions: Any,
        signals: Mapping[str, ArrayLike],
        initial: ArrayLike,
        *,
        available: ArrayLike | None = None,
        ending: ArrayLike | None = None,
        states: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
        problem: Problem | None = None,
        grid: np.ndarray | None = None,
    ) -> None:
        matrix = arrays.transition_matrix(transitions)
        shape = (matrix.shape[1], matrix.shape[0] // matrix.shape[1])
        self.states = arrays.names("state", states, shape[0])
        self.actions = arrays.names("action", actions, shape[1])
        self.problem, self.grid = problem, grid

        offered = (
            np.ones(shape, bool) if available is None else arrays.numbers("available", available, shape) != 0
        )
        self.available = offered.copy()
        self.available[~offered.any(axis=1), 0] = True
        real = offered[self.available]  # false for the one choice that a final state is given
        if not real.all():
            matrix = sparse.diags_array(offered.ravel().astype(float)).tocsr() @ matrix
        ends = np.zeros(len(real)) if ending is None else self._per_choice("ending", ending, real)
        ends[~real] = 1
        law = arrays.start_law(initial, self.states)
        self.dynamics = arrays.checked_dynamics(matrix, ends, self.available, law, self.describe)

        if not isinstance(signals, Mapping) or not signals or not all(isinstance(n, str) for n in signals):
            raise InputError('signals must be a dictionary by name, such as {"reward": rewards}')
        self.signals: tuple[str, ...] = tuple(signals)
        self.payoffs = {name: self._per_choice(f"signal {name!r}", signals[name], real) for name in signals}

    def _per_choice(self, what: str, table: ArrayLike, real: np.ndarray) -> np.ndarray:
        values = arrays.numbers(what, table, self.available.shape)[self.available]
        values[~real] = 0
        arrays.require_all(
            np.isfinite(values), lambda row: f"{what} is {values[row]} at {self.describe(row)}"
        )
        return values

    def __repr__(self) -> str:
        return f"Model({len(self.states):,} states, {len(self.actions):,} actions, signals {self.signals})"

    def describe(self, choice: int) -> str:
        state, action = divmod(int(np.flatnonzero(self.available)[choice]), len(self.actions))
        return f"state {self.states[state]!r}, action {self.actions[action]!r}"

    def table(self, per_choice: np.ndarray) -> np.ndarray:
        """(..., N) over the available choices → (..., S, A), with 0 elsewhere."""
        table = np.zeros(per_choice.shape[:-1] + self.available.shape)
        table[..., self.available] = per_choice
        return table

    def signal(self, name: str) -> np.ndarray:
        """(S, A)."""
        if name not in self.payoffs:
            raise unknown("signal", name, self.signals)
        return self.table(self.payoffs[name])

    @property
    def initial(self) -> np.ndarray:
        """(S,)."""
        return self.dynamics.initial

    @property
    def final(self) -> np.ndarray:
        """(S,), true for states that emit nothing and lead to no other state."""
        dynamics, matrix = self.dynamics, self.dynamics.transitions
        counts = np.diff(matrix.indptr)
        still, single = counts == 0, np.flatnonzero(counts == 1)
        still[single] = matrix.indices[matrix.indptr[single]] == dynamics.owner[single]
        for payoff in self.payoffs.values():
            still &= payoff == 0
        return ~dynamics.max_by_state(~still)

    def starting_at(self, state: str | int) -> Model:
        """The same model, started in the state of this name."""
        words = list(map(str, self.states))
        if str(state) not in words:
            raise unknown("state", str(state), words[:10_000])
        law = np.zeros(len(words))
        law[words.index(str(state))] = 1
        model = copy.copy(self)
        model.dynamics = replace(self.dynamics, initial=law)
        return model

    @staticmethod
    def from_gymnasium(env: Any, entering: Mapping[str, Sequence[int]] | None = None) -> Model:
        """The model in a toy-text environment's table. See `tabular.readers.toy_text.from_gymnasium`."""
        from tabular.readers.toy_text import from_gymnasium

        return from_gymnasium(env, entering or {})

    def save(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write a .csv or an .npz file. Only the .npz also keeps the default problem and the grid."""
        from tabular.writers import write

        return write(self, Path(path), overwrite)

    # The rest is what `crl` asks of a task.

    def make(self, count: int, threads: int = 1) -> VectorEnv:
        from tabular.simulator import Simulator

        return Simulator(self, count)

    def recipe(self, preset: str) -> Mapping[str, Any]:
        return {}

    def recipe_for(self, problem: Problem) -> Mapping[str, Any]:
        from tabular.recipe import recipe_for

        return recipe_for(self, problem)

    def store(self, folder: Path) -> Path:
        return self.save(folder / "model.npz", overwrite=True)

    def exact_values(self, probabilities: Callable[[np.ndarray], np.ndarray], problem: Problem) -> np.ndarray:
        from tabular.evaluation import evaluate_observer
        from tabular.recipe import require_trainable

        require_trainable(self, problem)
        return evaluate_observer(self, probabilities, problem)

    def optimum(self, problem: Problem) -> float | None:
        from tabular.solver import solve

        problem.require_signals(self.signals)
        try:
            return solve(self, problem).value
        except (InputError, RunError):  # mixed criteria, past the size limits, or no certificate
            return None
