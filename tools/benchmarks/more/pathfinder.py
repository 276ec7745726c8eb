"""The cheapest paths down a wide grid of costs, a row at a time."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 0


def arguments(scale):
    return (np.random.default_rng(0).integers(0, 10, (200, round(50_000 * scale)), np.int32),)


@numba.njit
def with_numba(wall):
    above, below = wall[0].copy(), np.empty_like(wall[0])
    for row in wall[1:]:
        below[0] = row[0] + min(above[0], above[1])
        for j in range(len(row) - 2):
            below[j + 1] = row[j + 1] + min(above[j], above[j + 1], above[j + 2])
        below[-1] = row[-1] + min(above[-2], above[-1])
        above, below = below, above
    return above


@jax.jit
def with_jax(wall):
    def descend(above, row):
        padded = jnp.pad(above, 1, mode="edge")
        return row + jnp.minimum(above, jnp.minimum(padded[:-2], padded[2:])), None

    return jax.lax.scan(descend, wall[0], wall[1:])[0]


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
