"""Steering charges: gradient descent through a `while` loop whose force is itself a gradient."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

TOLERANCE = 1e-4


def arguments(scale):
    return (
        np.random.default_rng(0).uniform(0, 0.35, max(1, round(1000 * scale))).astype(np.float32),
    )


def potential(x, w):
    return 1 / jnp.linalg.norm(x - jnp.array([10, 10 - w])) + 1 / jnp.linalg.norm(
        x - jnp.array([10.0, 0.0])
    )


def miss(w, dt=0.1):
    def above(state):
        x, v = state
        return (x + dt * v)[1] > 0

    def euler(state):
        x, v = state
        return x + dt * v, v - dt * jax.grad(potential)(x, w)

    x, v = lax.while_loop(above, euler, (jnp.array([0.0, 8.0]), jnp.array([0.75, 0.0])))
    return (x[0] - v[0] * x[1] / v[1]) ** 2


slope = jax.jacfwd(miss)  # JAX has no reverse mode for a `while` loop


def descend(w):
    return lax.fori_loop(0, 8, lambda _, w: w - 0.002 * slope(w), w)


RIVALS = {
    "objective": {"jax": jax.jit(jax.vmap(miss))},
    "gradient": {"jax": jax.jit(jax.vmap(slope))},
    "descent": {"jax": jax.jit(jax.vmap(descend))},
}
