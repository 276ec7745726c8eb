"""Ten rounds of PageRank on a random graph in which some pages are far more popular than others."""

from functools import partial

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 2e-5
f32 = np.float32


def arguments(scale):
    rng = np.random.default_rng(0)
    n = round(100_000 * scale)
    sources = np.sort(rng.integers(0, n, 8 * n, np.int32))
    return np.int32(n), sources, (n * rng.random(8 * n) ** 2).astype(np.int32)


@numba.njit(fastmath=True)
def with_numba(n, sources, targets):
    degrees, ranks = np.zeros(n, f32), np.full(n, 1 / n, f32)
    for source in sources:
        degrees[source] += 1
    for _ in range(10):
        shares, received = ranks / np.maximum(degrees, f32(1)), np.zeros(n, f32)
        for link in range(len(sources)):
            received[targets[link]] += shares[sources[link]]
        ranks = f32((0.15 + 0.85 * ranks[degrees == 0].sum()) / n) + f32(0.85) * received
    return ranks


@partial(jax.jit, static_argnums=0)
def with_jax(n, sources, targets):
    degrees = jnp.bincount(sources, length=n)

    def spread(_, ranks):
        received = jax.ops.segment_sum((ranks / jnp.maximum(degrees, 1))[sources], targets, n)
        return 0.15 / n + 0.85 * (received + jnp.where(degrees == 0, ranks, 0).sum() / n)

    return jax.lax.fori_loop(0, 10, spread, jnp.full(n, 1 / n, f32))


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
