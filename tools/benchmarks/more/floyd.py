"""All shortest paths in a dense graph."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 1e-6


def arguments(scale):
    n = round(400 * scale ** (1 / 3))
    lengths = np.random.default_rng(0).random((n, n), np.float32)
    np.fill_diagonal(lengths, 0)
    return (lengths,)


@numba.njit(parallel=True, fastmath=True)
def with_numba(d):
    d = d.copy()
    for k in range(len(d)):
        onward = d[k].copy()
        for i in numba.prange(len(d)):
            row, there = d[i], d[i, k]
            for j in range(len(row)):
                row[j] = min(row[j], there + onward[j])
    return d


@jax.jit
def with_jax(d):
    return jax.lax.fori_loop(0, len(d), lambda k, d: jnp.minimum(d, d[:, k, None] + d[k]), d)


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
