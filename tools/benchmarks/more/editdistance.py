"""The edit distance between two long strings, and from one short word to each of many."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 0


def arguments(scale):
    rng = np.random.default_rng(0)
    n = round(2500 * scale**0.5)
    words = rng.integers(0, 4, (max(1, round(10_000 * scale)), 24), np.int32)
    return rng.integers(0, 4, n, np.int32), rng.integers(0, 4, n + 7, np.int32), words


@numba.njit
def edits(a, b):
    row = np.arange(len(b) + 1).astype(np.int32)
    for i in range(len(a)):
        corner, left = row[0], i + 1
        row[0] = left
        for j in range(len(b)):
            up = row[j + 1]
            left = min(min(corner + (a[i] != b[j]), up + 1), left + 1)
            row[j + 1], corner = left, up
    return row[-1]


@numba.njit(parallel=True)
def many_with_numba(a, b, words):
    found = np.empty(len(words), np.int32)
    for i in numba.prange(len(words)):
        found[i] = edits(words[0], words[i])
    return found


def edits_with_jax(a, b):
    columns = jnp.arange(len(b) + 1)

    def advance(above, letter):
        best = jnp.append(above[0] + 1, jnp.minimum(above[:-1] + (b != letter), above[1:] + 1))
        return jax.lax.cummin(best - columns) + columns, None

    return jax.lax.scan(advance, columns, a)[0][-1]


@jax.jit
def many_with_jax(a, b, words):
    return jax.vmap(edits_with_jax, (None, 0))(words[0], words)


RIVALS = {
    "long": {
        "numba": lambda a, b, _: edits(a, b),
        "jax": jax.jit(lambda a, b, _: edits_with_jax(a, b)),
    },
    "many": {"numba": many_with_numba, "jax": many_with_jax},
}
