"""Steps of a two-dimensional lattice Boltzmann fluid with nine directions and periodic edges."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 1e-5
f32 = np.float32
DX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1], np.int32)
DY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1], np.int32)
WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1], f32) / 36


def arguments(scale):
    n = round(200 * scale**0.5)
    return WEIGHTS * (1 + np.random.default_rng(0).random((n, n, 9), f32) / 10), np.int32(20)


@numba.njit(parallel=True, fastmath=True)
def with_numba(cells, steps):
    n, m, _ = cells.shape
    cells, after = cells.copy(), np.empty_like(cells)
    for _ in range(steps):
        for i in numba.prange(n):
            for j in range(m):
                density = ux = uy = f32(0)
                for k in range(9):
                    y, x = i - DY[k], j - DX[k]  # an index of -1 wraps by itself
                    f = after[i, j, k] = cells[0 if y == n else y, 0 if x == m else x, k]
                    density, ux, uy = density + f, ux + f * f32(DX[k]), uy + f * f32(DY[k])
                ux, uy = ux / density, uy / density
                rest = f32(1) - f32(1.5) * (ux * ux + uy * uy)
                for k in range(9):
                    along = ux * f32(DX[k]) + uy * f32(DY[k])
                    settled = density * WEIGHTS[k] * (rest + along * (f32(3) + f32(4.5) * along))
                    after[i, j, k] += f32(1.2) * (settled - after[i, j, k])
        cells, after = after, cells
    return cells


@jax.jit
def with_jax(cells, steps):
    def advance(_, cells):
        f = jnp.stack([jnp.roll(cells[..., k], (DY[k], DX[k]), (0, 1)) for k in range(9)], -1)
        density = f.sum(-1, keepdims=True)
        ux, uy = (f @ DX)[..., None] / density, (f @ DY)[..., None] / density
        along = ux * DX + uy * DY
        settled = density * WEIGHTS * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux * ux + uy * uy))
        return f + 1.2 * (settled - f)

    return jax.lax.fori_loop(0, steps, advance, cells)


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
