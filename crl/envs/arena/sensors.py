"""What the robot perceives, as Safety-Gymnasium defines it."""

import math

import numba
import numpy as np

LIDAR_BINS = 16


@numba.njit(cache=True)
def lidars(
    origins: np.ndarray, rotations: np.ndarray, centres: np.ndarray, edges: np.ndarray, reach: float
) -> np.ndarray:
    """The pseudo-lidars, (n, 16·g), of robots at origins (n, 3) with rotations (n, 9), for centres (n, k, 2).

    Lidar i sees the centres from edges[i] up to edges[i + 1]. Take the vector to a centre on the floor, in
    the body frame; its first two entries have length d and bearing θ. With v = [1 − d/reach]₊ and
    θ·16/2π = b + f, the object offers v to bin b, f·v to bin b+1 and (1−f)·v to bin b−1. A bin reads its
    largest offer.
    """
    readings = np.zeros((len(origins), len(edges) - 1, LIDAR_BINS))
    for row in range(len(origins)):
        origin, rotation = origins[row], rotations[row]
        for group in range(len(edges) - 1):
            bins = readings[row, group]
            for slot in range(edges[group], edges[group + 1]):
                dx, dy, dz = centres[row, slot, 0] - origin[0], centres[row, slot, 1] - origin[1], -origin[2]
                x = dx * rotation[0] + dy * rotation[3] + dz * rotation[6]
                y = dx * rotation[1] + dy * rotation[4] + dz * rotation[7]
                value = 1 - math.sqrt(x * x + y * y) / reach
                if value > 0:
                    bearing = math.atan2(y, x) * (LIDAR_BINS / (2 * math.pi))
                    index = math.floor(bearing)
                    fraction = bearing - index
                    for offset, share in ((0, 1.0), (1, fraction), (-1, 1 - fraction)):
                        neighbour = (index + offset) % LIDAR_BINS
                        bins[neighbour] = max(bins[neighbour], share * value)
    return readings.reshape(len(origins), -1)


@numba.njit(cache=True)
def nearest_distance(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """min_j ‖p_i − c_ij‖ in the plane, (n,), for points (n, 2) and centres (n, k, 2); ∞ where k = 0."""
    squares = np.full(len(points), np.inf)
    for row in range(len(points)):
        for slot in range(centres.shape[1]):
            dx, dy = centres[row, slot, 0] - points[row, 0], centres[row, slot, 1] - points[row, 1]
            squares[row] = min(squares[row], dx**2 + dy**2)
    return np.sqrt(squares)


@numba.njit(cache=True)
def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    """Unit quaternions (n, 4), w first, as matrices row by row, (n, 9)."""
    matrices = np.empty((len(quaternions), 9))
    for row, (w, x, y, z) in enumerate(quaternions):
        matrices[row, 0:3] = 1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)
        matrices[row, 3:6] = 2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)
        matrices[row, 6:9] = 2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)
    return matrices
