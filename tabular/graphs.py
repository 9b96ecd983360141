"""What can happen at all: questions about a model that ignore the sizes of its probabilities."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from tabular.dynamics import Dynamics


def state_graph(dynamics: Dynamics) -> sparse.csr_array:
    """(S, S), with an entry wherever some action may lead. It shares the model's memory."""
    matrix, size = dynamics.transitions, dynamics.state_count
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr[dynamics.starts]), shape=(size, size))


def reachable(graph: sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """The nodes that a path from one of the sources reaches. Both are masks, (n,)."""
    if sources.all() or not sources.any():
        return sources
    found = np.zeros(len(sources), bool)
    found[csgraph.breadth_first_order(graph, int(np.argmax(sources)), return_predecessors=False)] = True
    if found[sources].all():
        return found
    return found | np.isfinite(distances(graph, sources & ~found))


def distances(graph: sparse.csr_array, sources: np.ndarray) -> np.ndarray:
    """(n,): the fewest edges from one of the sources, a mask, to each node; infinite without a path."""
    return csgraph.dijkstra(graph, indices=np.flatnonzero(sources), unweighted=True, min_only=True)


def closed_classes(chain: sparse.csr_array, leaks: np.ndarray) -> np.ndarray:
    """(n,): a label for each recurrent class of a chain, and −1 for transient states.

    `leaks`, (n,), marks the states in which the process may end.
    """
    count, labels = csgraph.connected_components(chain, connection="strong")
    sources = np.repeat(labels, np.diff(chain.indptr))
    is_open = np.zeros(count, bool)
    is_open[sources[sources != labels[chain.indices]]] = True
    is_open[labels[leaks]] = True
    return np.where(is_open, -1, np.cumsum(~is_open) - 1)[labels]


def end_components(dynamics: Dynamics, allowed: np.ndarray) -> tuple[np.ndarray, int]:
    """The allowed choices that can be repeated for ever, (N,), and the number of their components.

    These are the maximal end components: drop each choice that may leave its strongly connected
    component, until none does.
    """
    matrix = dynamics.transitions
    choice = np.repeat(np.arange(dynamics.choice_count), np.diff(matrix.indptr))
    inside = allowed & (dynamics.ending == 0)
    while inside.any():
        _, labels = csgraph.connected_components(dynamics.chain(inside.astype(float)), connection="strong")
        escaping = choice[labels[dynamics.owner[choice]] != labels[matrix.indices]]
        if not inside[escaping].any():
            return inside, len(np.unique(labels[dynamics.owner[inside]]))
        inside[escaping] = False
    return inside, 0


def steering(dynamics: Dynamics, targets: np.ndarray, or_end: bool) -> np.ndarray:
    """(S,): a choice in each state that heads for the targets, (S,), or else for the episode's end."""
    exits = (dynamics.ending > 0) & or_end
    goals = targets | dynamics.max_by_state(exits)
    steps = np.minimum(distances(state_graph(dynamics).T.tocsr(), goals), dynamics.state_count)
    matrix = dynamics.transitions
    choice = np.repeat(np.arange(dynamics.choice_count), np.diff(matrix.indptr))
    progress = exits.copy()
    progress[choice[steps[matrix.indices] < steps[dynamics.owner[choice]]]] = True
    return dynamics.best_choices(2.0 * dynamics.state_count * progress - matrix @ (steps + 1))
