"""A stencil of six neighbours in three dimensions, written with slices."""

import jax
import numba
import numpy as np

TOLERANCE = 2e-6


def arguments(scale):
    n = round(96 * scale ** (1 / 3))
    return np.random.default_rng(0).random((n, n, n), np.float32), np.int32(30)


@numba.njit(parallel=True, fastmath=True)
def with_numba(u, steps):
    u, after, inner = u.copy(), u.copy(), len(u) - 2
    for _ in range(steps):
        for i in numba.prange(inner):
            for j in range(inner):
                for k in range(inner):
                    total = u[i, j + 1, k + 1] + u[i + 2, j + 1, k + 1]
                    total += u[i + 1, j, k + 1] + u[i + 1, j + 2, k + 1]
                    total += u[i + 1, j + 1, k] + u[i + 1, j + 1, k + 2]
                    after[i + 1, j + 1, k + 1] = total / np.float32(6)
        u, after = after, u
    return u


@jax.jit
def with_jax(u, steps):
    def relax(_, u):
        c = slice(1, -1)
        total = u[:-2, c, c] + u[2:, c, c] + u[c, :-2, c] + u[c, 2:, c] + u[c, c, :-2] + u[c, c, 2:]
        return u.at[c, c, c].set(total / 6)

    return jax.lax.fori_loop(0, steps, relax, u)


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
