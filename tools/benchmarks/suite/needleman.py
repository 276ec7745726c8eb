"""The Needleman-Wunsch score of two related proteins, with a table of substitution scores."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 0


def arguments(scale):
    rng = np.random.default_rng(0)
    n = round(4096 * scale**0.5)
    ancestor = rng.integers(0, 20, n, np.int32)
    mutant = np.where(rng.random(n) < 0.3, rng.integers(0, 20, n, np.int32), ancestor)
    scores = rng.integers(-4, 2, (20, 20), np.int32)
    np.fill_diagonal(scores, rng.integers(4, 10, 20))
    return ancestor[rng.random(n) < 0.95], mutant[rng.random(n) < 0.95], scores, np.int32(5)


@numba.njit
def with_numba(a, b, scores, gap):
    row = (-gap * np.arange(len(b) + 1)).astype(np.int32)
    for i in range(len(a)):
        corner, left = row[0], -gap * (i + 1)
        row[0] = left
        for j in range(len(b)):
            up = row[j + 1]
            left = max(corner + scores[a[i], b[j]], up - gap, left - gap)
            row[j + 1], corner = left, up
    return row[-1]


@jax.jit
def with_jax(a, b, scores, gap):
    i, m = jnp.arange(len(a) + 1), len(b)

    def advance(d, diagonals):
        older, old = diagonals
        matched = jnp.roll(older, 1) + scores[a[i - 1], b[jnp.clip(d - i - 1, 0, m - 1)]]
        best = jnp.maximum(matched, jnp.maximum(jnp.roll(old, 1), old) - gap)
        return old, jnp.where((i == 0) | (i >= d), -gap * d, best)

    return jax.lax.fori_loop(1, len(a) + m + 1, advance, (0 * i, 0 * i))[1][-1]


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
