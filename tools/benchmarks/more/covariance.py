"""The covariance and the correlation matrices of a tall table."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 2e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    n, m = max(4, round(4000 * scale)), 200
    return (rng.standard_normal((n, m), np.float32) + rng.random((n, 1), np.float32),)


def covariance(table):
    return np.cov(table, rowvar=False, dtype=np.float32)


def correlation(table):
    return np.corrcoef(table, rowvar=False, dtype=np.float32)


RIVALS = {
    "covariance": {"numpy": covariance, "jax": jax.jit(lambda table: jnp.cov(table.T))},
    "correlation": {"numpy": correlation, "jax": jax.jit(lambda table: jnp.corrcoef(table.T))},
}
