"""The logarithms of the determinants of a batch of 12 by 12 matrices, and their gradient."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 2e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((max(1, round(2000 * scale)), 12, 12), np.float32)
    return (rng.permutation(np.eye(12, dtype=np.float32)) + noise / 10,)


def log_dets(matrices):
    return jnp.linalg.slogdet(matrices)[1]


RIVALS = {
    "objective": {"numpy": lambda ms: np.linalg.slogdet(ms)[1], "jax": jax.jit(log_dets)},
    "gradient": {"jax": jax.jit(jax.grad(lambda ms: log_dets(ms).sum()))},
}
