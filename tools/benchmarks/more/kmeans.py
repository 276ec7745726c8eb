"""Five rounds of k-means on well-separated clusters, and the gradient of its cost."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 1e-4


def arguments(scale):
    rng = np.random.default_rng(0)
    n, k, d = max(1, round(50_000 * scale)), 20, 16
    means = 4 * rng.standard_normal((k, d), np.float32)
    points = means[rng.integers(k, size=n)] + rng.standard_normal((n, d), np.float32)
    return points, means + rng.standard_normal((k, d), np.float32)


def gaps(points, centres):
    """As a product, which JAX runs many times faster than the sum of squared differences."""
    return (points**2).sum(1)[:, None] - 2 * points @ centres.T + (centres**2).sum(1)


def cost(points, centres):
    return gaps(points, centres).min(1).mean()


@jax.jit
def with_jax(points, centres):
    def improve(_, centres):
        nearest = gaps(points, centres).argmin(1)
        counts = jnp.maximum(jnp.bincount(nearest, length=len(centres)), 1)
        return jax.ops.segment_sum(points, nearest, len(centres)) / counts[:, None]

    return jax.lax.fori_loop(0, 5, improve, centres)


@numba.njit(parallel=True, fastmath=True)
def with_numba(points, centres):
    (n, d), k = points.shape, len(centres)
    nearest = np.zeros(n, np.int32)
    for _ in range(5):
        for i in numba.prange(n):
            least = np.float32(1e30)
            for c in range(k):
                gap = np.float32(0)
                for j in range(d):
                    gap += (points[i, j] - centres[c, j]) ** 2
                if gap < least:
                    least, nearest[i] = gap, c
        centres, counts = np.zeros_like(centres), np.zeros(k, np.int32)
        for i in range(n):
            counts[nearest[i]] += 1
            for j in range(d):
                centres[nearest[i], j] += points[i, j]
        for c in range(k):
            for j in range(d):
                centres[c, j] /= max(counts[c], 1)
    return centres


RIVALS = {
    "lloyd": {"numba": with_numba, "jax": with_jax},
    "objective": {"jax": jax.jit(cost)},
    "gradient": {"jax": jax.jit(jax.grad(cost, 1))},
}
