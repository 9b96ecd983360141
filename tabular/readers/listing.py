"""A list of transitions, which is what every text format and Gymnasium's tables hold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crl.core.errors import InputError
from tabular.arrays import Names, require_all
from tabular.limits import require_size
from tabular.model import Model


@dataclass(frozen=True)
class Listing:
    """n transitions, as arrays (n,) of indices into the names. A state that has none ends the episode."""

    states: Names
    actions: Names
    state: np.ndarray
    action: np.ndarray
    successor: np.ndarray
    probability: np.ndarray
    terminated: np.ndarray | None = None

    def model(self, signals: Mapping[str, np.ndarray], initial: np.ndarray) -> Model:
        """Signals are (n,), what each transition pays. The model keeps their expectation for each choice."""
        self.check()
        shape, probability = (len(self.states), len(self.actions)), self.probability
        row = self.state.astype(np.int64) * shape[1] + self.action

        def sums(weights: np.ndarray | None) -> np.ndarray:
            return np.bincount(row, weights, shape[0] * shape[1]).reshape(shape)

        ends = np.zeros(len(row), bool) if self.terminated is None else self.terminated
        mass = sums(probability)
        mass[mass == 0] = 1
        return Model(
            sparse.coo_array((probability * ~ends, (row, self.successor)), (mass.size, shape[0])),
            {name: sums(probability * paid) / mass for name, paid in signals.items()},
            initial,
            available=sums(None) > 0,
            ending=sums(probability * ends),
            states=self.states,
            actions=self.actions,
        )

    def entering(self, members: np.ndarray) -> np.ndarray:
        """(n,): 1 for the transitions from outside a set of states, (S,), into it."""
        return (members[self.successor] & ~members[self.state]).astype(float)

    def check(self) -> None:
        if not len(self.state):
            raise InputError("there are no transitions")
        count = len(self.states)
        require_size(count, len(self.actions), len(self.state))
        for index in (self.state, self.successor):
            if outside := index[(index < 0) | (index >= count)][:1].tolist():
                raise InputError(f"there is no state {outside[0]}: the {count} states are numbered from 0")
        require_all(
            self.probability >= 0,
            lambda i: (
                f"state {self.states[self.state[i]]!r}, action {self.actions[self.action[i]]!r} "
                f"has the probability {self.probability[i]}"
            ),
        )


def labelled_model(
    listing: Listing, rewards: dict[str, np.ndarray], labels: Mapping[str, list[int]]
) -> Model:
    """A model checker's model. It starts in the states labelled "init"; other labels give "enter_LABEL"."""
    if not labels.get("init"):
        raise InputError('no state has the label "init", so the start is unknown')
    listing.check()
    members = {label: np.isin(np.arange(len(listing.states)), states) for label, states in labels.items()}
    start = members.pop("init")
    entries = {
        f"enter_{label}": listing.entering(inside) for label, inside in members.items() if inside.any()
    }
    signals = rewards | {name: paid for name, paid in entries.items() if name not in rewards}
    return listing.model(signals or {"reward": np.zeros(len(listing.state))}, start / max(start.sum(), 1))


def named_actions(state: np.ndarray, position: np.ndarray, label: np.ndarray) -> tuple[Names, np.ndarray]:
    """Action names and indices from labels, if they tell a state's choices apart; else from positions."""
    names, action = np.unique(label, return_inverse=True)
    width = int(position.max(initial=0)) + 1
    by_label, by_position = (
        len(np.unique(state * max(width, len(names)) + key)) for key in (action, position)
    )
    if by_label == by_position and len(names) <= 4 * width + 16 and all(names):
        return tuple(map(str, names)), action
    return range(width), position
