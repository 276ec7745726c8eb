"""A batch of tridiagonal systems of 256 equations, each with a heavy diagonal."""

import jax
import numba
import numpy as np

TOLERANCE = 2e-6


def arguments(scale):
    shape = (4, max(1, round(8000 * scale)), 256)
    below, diagonal, above, right = np.random.default_rng(0).random(shape, np.float32)
    return below, diagonal + 2, above, right


@numba.njit(parallel=True, fastmath=True)
def with_numba(below, diagonal, above, right):
    xs, n = np.empty_like(right), right.shape[1]
    for s in numba.prange(len(xs)):
        factors, c, d = np.empty(n, np.float32), np.float32(0), np.float32(0)
        for i in range(n):
            pivot = diagonal[s, i] - below[s, i] * c
            c, d = above[s, i] / pivot, (right[s, i] - below[s, i] * d) / pivot
            factors[i], xs[s, i] = c, d
        for i in range(n - 2, -1, -1):
            xs[s, i] -= factors[i] * xs[s, i + 1]
    return xs


def thomas(*system):
    def eliminate(previous, row):
        below, diagonal, above, right = row
        pivot = diagonal - below * previous[0]
        reduced = above / pivot, (right - below * previous[1]) / pivot
        return reduced, reduced

    def substitute(following, row):
        x = row[1] - row[0] * following
        return x, x

    _, rows = jax.lax.scan(eliminate, (0.0, 0.0), system)
    return jax.lax.scan(substitute, 0.0, rows, reverse=True)[1]


RIVALS = {"main": {"numba": with_numba, "jax": jax.jit(jax.vmap(thomas))}}
