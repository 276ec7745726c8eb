"""Log-sum-exp of a long vector, written from a maximum and a sum, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np

# The largest element's derivative has 1 less a sum that is nearly 1, and so that sum's rounding.
TOLERANCE = 1e-4


def arguments(scale):
    return (
        4 * np.random.default_rng(0).standard_normal(max(1, round(5_000_000 * scale)), np.float32),
    )


def log_sum_exp(xs):
    top = xs.max()
    return top + jnp.log(jnp.exp(xs - top).sum())


RIVALS = {
    "objective": {"jax": jax.jit(log_sum_exp)},
    "gradient": {"jax": jax.jit(jax.grad(log_sum_exp))},
}
