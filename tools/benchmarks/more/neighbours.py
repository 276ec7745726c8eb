"""The ten nearest neighbours of each query. Coordinates are whole, so distances are exact."""

import jax
import numba
import numpy as np

TOLERANCE = 0


def arguments(scale):
    rng = np.random.default_rng(0)
    points, queries = rng.integers(0, 100, (8000, 8)), rng.integers(0, 100, (round(500 * scale), 8))
    return points.astype(np.float32), queries.astype(np.float32)


@numba.njit(parallel=True, fastmath=True)
def with_numba(points, queries):
    nearest = np.zeros((len(queries), 10), np.int32)
    for q in numba.prange(len(queries)):
        least = np.full(10, 1e30, np.float32)
        for p in range(len(points)):
            gap = np.float32(0)
            for j in range(points.shape[1]):
                gap += (points[p, j] - queries[q, j]) ** 2
            if gap < least[9]:
                k = 9
                while k > 0 and gap < least[k - 1]:
                    least[k], nearest[q, k] = least[k - 1], nearest[q, k - 1]
                    k -= 1
                least[k], nearest[q, k] = gap, p
    return nearest


@jax.jit
def with_jax(points, queries):
    return jax.lax.top_k(-((points - queries[:, None]) ** 2).sum(-1), 10)[1]


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
