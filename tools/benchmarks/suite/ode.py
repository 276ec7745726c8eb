"""A chain of linear ODEs solved by Runge-Kutta steps, and the gradient of the final sum."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

TOLERANCE = 5e-6


def arguments(scale):
    rng = np.random.default_rng(0)
    n = max(1, round(40_000 * scale))
    # From a start of zeros, all but the first few dozen components would underflow in f32.
    return rng.random(n, np.float32), rng.random(n, np.float32), np.int32(100)


def solve(x, start, steps):
    h = 2 / int(steps)

    def slope(y):
        return x * jnp.concatenate([jnp.ones(1), y[:-1]])

    def runge_kutta(y, _):
        k1 = slope(y)
        k2 = slope(y + h / 2 * k1)
        k3 = slope(y + h / 2 * k2)
        k4 = slope(y + h * k3)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4), None

    return lax.scan(runge_kutta, start, length=steps)[0]


RIVALS = {
    "objective": {"jax": jax.jit(solve, static_argnums=2)},
    "gradient": {
        "jax": jax.jit(
            jax.grad(lambda x, start, steps: solve(x, start, steps).sum()), static_argnums=2
        )
    },
}
