"""The least-squares misfit of a polynomial to the sign function, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 2e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    n = 2 * max(1, round(80_000 * scale))  # even, so that no sample falls on the jump
    return rng.uniform(-1, 1, 128).astype(np.float32), np.int32(n)


def misfit(coefficients, n):
    t = jnp.linspace(-1, 1, n)
    return 0.5 * jnp.sum((jnp.sign(t) - jnp.polyval(coefficients[::-1], t)) ** 2)


RIVALS = {
    "objective": {"jax": jax.jit(misfit, static_argnums=1)},
    "gradient": {"jax": jax.jit(jax.grad(misfit), static_argnums=1)},
}
