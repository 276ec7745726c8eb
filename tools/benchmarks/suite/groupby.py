"""The sum and the mean of a column, grouped by a key with 10,000 unevenly frequent values."""

from functools import partial

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 2e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    n, groups = round(16_000_000 * scale), 10_000
    return (
        np.int32(groups),
        (groups * rng.random(n) ** 1.5).astype(np.int32),
        rng.random(n, np.float32),
    )


@numba.njit(parallel=True)
def with_numba(groups, keys, values):
    parts = numba.get_num_threads()
    sums, counts = np.zeros((parts, groups), np.float32), np.zeros((parts, groups), np.int32)
    for part in numba.prange(parts):
        for i in range(len(keys) * part // parts, len(keys) * (part + 1) // parts):
            sums[part, keys[i]] += values[i]
            counts[part, keys[i]] += 1
    totals = sums.sum(0)
    return totals, totals / np.maximum(counts.sum(0), 1).astype(np.float32)


@partial(jax.jit, static_argnums=0)
def with_jax(groups, keys, values):
    sums = jax.ops.segment_sum(values, keys, groups)
    return sums, sums / jnp.maximum(jnp.bincount(keys, length=groups), 1)


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
