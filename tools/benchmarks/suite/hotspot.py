"""Many steps of a five-point heat stencil on a chip with insulated edges."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 5e-6
f32 = np.float32


def arguments(scale):
    rng = np.random.default_rng(0)
    n = round(1024 * scale**0.5)
    return 60 + 40 * rng.random((n, n), f32), rng.random((n, n), f32), np.int32(100)


def heated(t, power, up, down, left, right):
    return (
        t
        + power
        + f32(0.12) * (up + down - t - t)
        + f32(0.1) * (left + right - t - t)
        + f32(0.01) * (f32(80) - t)
    )


cell = numba.njit(heated)


@numba.njit(parallel=True)
def with_numba(temp, power, steps):
    n, m = temp.shape
    now, after = temp.copy(), np.empty_like(temp)
    for _ in range(steps):
        for i in numba.prange(n):
            up, row, down = now[max(i - 1, 0)], now[i], now[min(i + 1, n - 1)]
            after[i, 0] = cell(row[0], power[i, 0], up[0], down[0], row[0], row[1])
            for j in range(1, m - 1):
                after[i, j] = cell(row[j], power[i, j], up[j], down[j], row[j - 1], row[j + 1])
            after[i, -1] = cell(row[-1], power[i, -1], up[-1], down[-1], row[-2], row[-1])
        now, after = after, now
    return now


@jax.jit
def with_jax(temp, power, steps):
    def advance(_, t):
        p = jnp.pad(t, 1, mode="edge")
        return heated(t, power, p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:])

    return jax.lax.fori_loop(0, steps, advance, temp)


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
