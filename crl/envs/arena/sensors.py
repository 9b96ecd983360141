"""What the robot perceives, as Safety-Gymnasium defines it."""

import math

import numba
import numpy as np

LIDAR_BINS = 16
LIDAR_RANGE = 3.0


@numba.njit(cache=True)
def lidar(origins: np.ndarray, rotations: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The pseudo-lidar, (n, 16), of robots at origins (n, 3) with rotations (n, 9), for centres (n or 1, k, 2).

    Take the vector to a centre on the floor, in the body frame; its first two entries have length d and
    bearing θ. With v = [1 − d/3]₊ and θ·16/2π = b + f, the object offers v to bin b, f·v to bin b+1 and
    (1−f)·v to bin b−1. A bin reads its largest offer.
    """
    readings = np.zeros((len(origins), LIDAR_BINS))
    for row in range(len(origins)):
        origin, rotation, bins = origins[row], rotations[row], readings[row]
        for centre in centres[row % len(centres)]:
            dx, dy, dz = centre[0] - origin[0], centre[1] - origin[1], -origin[2]
            x = dx * rotation[0] + dy * rotation[3] + dz * rotation[6]
            y = dx * rotation[1] + dy * rotation[4] + dz * rotation[7]
            value = 1 - math.sqrt(x * x + y * y) / LIDAR_RANGE
            if value > 0:
                bearing = math.atan2(y, x) * (LIDAR_BINS / (2 * math.pi))
                index = math.floor(bearing)
                fraction = bearing - index
                for offset, share in ((0, 1.0), (1, fraction), (-1, 1 - fraction)):
                    neighbour = (index + offset) % LIDAR_BINS
                    bins[neighbour] = max(bins[neighbour], share * value)
    return readings


@numba.njit(cache=True)
def nearest_distance(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """min_j ‖p_i − c_j‖ in the plane, (n,), for points (n, 2) and centres (k, 2); infinite where k = 0."""
    squares = np.full(len(points), np.inf)
    for row in range(len(points)):
        for centre in centres:
            squares[row] = min(
                squares[row], (centre[0] - points[row, 0]) ** 2 + (centre[1] - points[row, 1]) ** 2
            )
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
