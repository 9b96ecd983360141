import numpy as np
import pytest

import tabular


@pytest.fixture(scope="session")
def listed():
    """Builds a model from {(state, action): ({successor: probability}, signal values...)}."""

    def build(rows, signals, initial):
        states, actions = len(initial), 1 + max(action for _, action in rows)
        moves, paid = np.zeros((states, actions, states)), np.zeros((len(signals), states, actions))
        for (state, action), (successors, *values) in rows.items():
            moves[state, action, list(successors)] = list(successors.values())
            paid[:, state, action] = values
        return tabular.Model(
            moves, dict(zip(signals, paid, strict=True)), initial, available=moves.any(axis=2)
        )

    return build
