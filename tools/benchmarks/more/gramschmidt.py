"""The QR decomposition of a tall matrix by the modified Gram-Schmidt process."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

TOLERANCE = 2e-5


def arguments(scale):
    m = round(256 * scale ** (1 / 3))
    return (np.random.default_rng(0).standard_normal((2 * m, m), np.float32),)


@numba.njit(fastmath=True)
def with_numba(a):
    n, m = a.shape
    q, r = a.copy(), np.zeros((m, m), np.float32)
    for k in range(m):
        r[k, k] = np.sqrt((q[:, k] ** 2).sum())
        q[:, k] /= r[k, k]
        along = r[k, k + 1 :]
        for i in range(n):
            unit, row = q[i, k], q[i, k + 1 :]
            for j in range(len(row)):
                along[j] += unit * row[j]
        for i in range(n):
            unit, row = q[i, k], q[i, k + 1 :]
            for j in range(len(row)):
                row[j] -= unit * along[j]
    return q, r


@jax.jit
def with_jax(a):
    columns = jnp.arange(a.shape[1])

    def orthogonalize(q, k):
        size = jnp.linalg.norm(q[:, k])
        unit = q[:, k] / size
        along = jnp.where(columns > k, unit @ q, 0)
        return (q - jnp.outer(unit, along)).at[:, k].set(unit), along.at[k].set(size)

    return jax.lax.scan(orthogonalize, a, columns)


RIVALS = {"main": {"numba": with_numba, "jax": with_jax}}
