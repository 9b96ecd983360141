"""Compiled Gauss-Seidel sweeps for large discounted models. Sparse matrices are (indptr, indices, data)."""

import numba
import numpy as np

Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]
# One policy's discounted transitions without self-loops, and 1 / (1 − γ·loop). Its states are renumbered in
# the order of a sweep, and so are the vectors that go with it.
Chain = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

compiled = numba.njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc"})
NEGLIGIBLE = 1e-22  # mass; most of a large map is far from any route
index = np.uint32  # unsigned indices spare numba its check for negative ones


@compiled
def improve(
    matrix: Matrix,
    starts: np.ndarray,
    rewards: np.ndarray,
    discount: float,
    downwards: bool,
    v: np.ndarray,
    policy: np.ndarray,
    gains: np.ndarray,
) -> None:
    """v(s) ← max_a r(s, a) + γ P v, in place. `gains` gets each state's gain over its old choice."""
    indptr, indices, data = matrix
    for place in range(len(v)):
        state = index(len(v) - 1 - place if downwards else place)
        best, held, chosen = -np.inf, 0.0, policy[state]
        for choice in range(starts[state], starts[state + 1]):
            ahead = 0.0
            for entry in range(indptr[choice], indptr[choice + 1]):
                ahead += data[entry] * v[indices[entry]]
            q = rewards[choice] + discount * ahead
            if choice == policy[state]:
                held = q
            if q > best:
                best, chosen = q, choice
        v[state], policy[state], gains[state] = best, chosen, best - held


@compiled
def downstream_first(likeliest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The states by their distance from the end of their likeliest path, and each one's place in that order.

    One sweep then covers whole paths.
    """
    size = len(likeliest)
    depth, path, places = np.full(size, -1, np.int32), np.empty(size, index), np.zeros(size + 2, index)
    for first in range(size):
        state, length = first, 0
        while depth[state] < 0:
            depth[state], path[length] = 0, state
            state, length = int(likeliest[state]), length + 1
        reached = depth[state]
        for i in range(length):
            depth[path[i]] = reached + length - i
            places[reached + length - i + 1] += 1
    places = np.cumsum(places)
    rank = np.empty(size, index)
    for state in range(size):
        rank[state] = places[depth[state]]
        path[rank[state]] = state
        places[depth[state]] += 1
    return path, rank


@compiled
def likeliest_successors(matrix: Matrix, policy: np.ndarray) -> np.ndarray:
    """(S,): the other state that each state most probably moves to."""
    indptr, indices, data = matrix
    likeliest = np.empty(len(policy), index)
    for state in range(len(policy)):
        best, target = 0.0, index(state)
        for entry in range(indptr[policy[state]], indptr[policy[state] + 1]):
            if data[entry] > best and indices[entry] != state:
                best, target = data[entry], indices[entry]
        likeliest[state] = target
    return likeliest


@compiled
def gather(matrix: Matrix, policy: np.ndarray, discount: float, rank: np.ndarray) -> Chain:
    """The policy's chain. `rank` is each state's place in a sweep."""
    indptr, indices, data = matrix
    rows, repeats = np.zeros(len(policy) + 1, index), np.empty(len(policy))
    for state, choice in enumerate(policy):
        rows[rank[state] + 1] = indptr[choice + 1] - indptr[choice]
    for row in range(len(policy)):
        rows[row + 1] += rows[row]
    targets, weights = np.empty(rows[-1], index), np.empty(rows[-1])
    for state, choice in enumerate(policy):
        loop, place = 0.0, rows[rank[state]]
        for entry in range(indptr[choice], indptr[choice + 1]):
            stays = indices[entry] == state
            loop += data[entry] * stays
            targets[place], weights[place] = rank[indices[entry]], discount * data[entry] * (not stays)
            place += index(1)
        repeats[rank[state]] = 1 / (1 - discount * loop)
    return rows, targets, weights, repeats


@compiled
def pull(chain: Chain, rewards: np.ndarray, v: np.ndarray) -> None:
    """One sweep of v ← r + γ P v, in place."""
    rows, targets, weights, repeats = chain
    for state in range(len(v)):
        ahead = rewards[state]
        for entry in range(rows[state], rows[state + 1]):
            ahead += weights[entry] * v[targets[entry]]
        v[state] = ahead * repeats[state]


@compiled
def push(chain: Chain, waiting: np.ndarray, visits: np.ndarray) -> None:
    """One sweep that books the mass waiting at each state as visits, and passes it on. In place."""
    rows, targets, weights, repeats = chain
    for place in range(len(waiting)):
        state = np.uint64(len(waiting) - 1 - place)
        mass, waiting[state] = waiting[state] * repeats[state], 0
        if abs(mass) > NEGLIGIBLE:
            visits[state] += mass
            for entry in range(rows[state], rows[state + np.uint64(1)]):
                waiting[targets[entry]] += weights[entry] * mass


@compiled
def imbalance(chain: Chain, start: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """μ + γ d P − d: the mass that the visits d leave unaccounted for."""
    rows, targets, weights, repeats = chain
    waiting = start - visits / repeats
    for state, mass in enumerate(visits):
        for entry in range(rows[state], rows[state + 1]):
            waiting[targets[entry]] += weights[entry] * mass
    return waiting


@compiled
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def _unswept(chain: Chain, forwards: bool, x: np.ndarray, out: np.ndarray, scratch: np.ndarray) -> None:
    """out ← x − G x, where G is one sweep without a source: `push` if forwards, else `pull`."""
    for i in range(len(x)):
        out[i] = x[i]
    if forwards:
        push(chain, out, scratch)
    else:
        pull(chain, scratch, out)
    for i in range(len(x)):
        out[i] = x[i] - out[i]


@compiled
def accelerate(chain: Chain, forwards: bool, b: np.ndarray, reduction: float, steps: int) -> np.ndarray:
    """Solve x = b + G x by BiCGSTAB (van der Vorst, 1992), until the residual has shrunk by `reduction`."""
    size, work = len(b), np.zeros((5, len(b)))
    x, p, u, t, shadow, scratch = np.zeros(size), work[0], work[1], work[2], work[3], work[4]
    r, norm = b.copy(), _dot(b, b)
    typical = (norm / size) ** 0.5
    for i in range(size):
        # The textbook's shadow vector, b itself, breaks down when b sits on a few states.
        p[i], shadow[i] = b[i], b[i] + typical * (i * 0.6180339887 - int(i * 0.6180339887))
    rho = _dot(shadow, r)
    for _ in range(steps):
        _unswept(chain, forwards, p, u, scratch)
        alpha = rho / _dot(shadow, u)
        if not abs(alpha) < 1e100:
            break
        for i in range(size):
            x[i], r[i] = x[i] + alpha * p[i], r[i] - alpha * u[i]
        if _dot(r, r) <= reduction**2 * norm:
            break
        _unswept(chain, forwards, r, t, scratch)
        omega = _dot(t, r) / _dot(t, t)
        for i in range(size):
            x[i], r[i] = x[i] + omega * r[i], r[i] - omega * t[i]
        if _dot(r, r) <= reduction**2 * norm:
            break
        previous, rho = rho, _dot(shadow, r)
        beta = rho / previous * alpha / omega
        for i in range(size):
            p[i] = r[i] + beta * (p[i] - omega * u[i])
    return x
