"""A saddle point from many starts, by one gradient descent differentiated inside another."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

TOLERANCE = 5e-5  # rounding may end a descent one step sooner or later


def arguments(scale):
    return (
        np.random.default_rng(0)
        .uniform(-5, 5, (max(1, round(4000 * scale)), 2))
        .astype(np.float32),
    )


def payoff(x, y):
    return jnp.sum((x - 1) ** 2 - (y + 2) ** 2 + x * y)


def descend(slope_at, start):
    def step(state):
        x = state[0] - 0.2 * state[1]
        return x, slope_at(x)

    return lax.while_loop(
        lambda state: jnp.linalg.norm(state[1]) > 1e-4, step, (start, slope_at(start))
    )[0]


def solve(start):
    def best_reply(x):
        return descend(jax.grad(lambda y: -payoff(x, y)), start)

    x = descend(
        jax.jacfwd(lambda x: payoff(x, best_reply(x))), start
    )  # JAX has no reverse mode for a `while` loop
    return x, best_reply(x)


RIVALS = {"saddle": {"jax": jax.jit(jax.vmap(solve))}}
