"""Four steps of an all-pairs simulation of gravity, and the gradient by the first velocities."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 2e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    n = round(360 * scale**0.5)
    xs, vs = rng.standard_normal((2, n, 3), np.float32)
    return xs, vs, rng.random(n, np.float32) / n


def spread_out(xs, vs, masses):
    def advance(_, state):
        xs, vs = state
        d = xs - xs[:, None]
        weights = masses / ((d * d).sum(-1) + 0.01) ** 1.5
        vs = vs + 0.05 * (weights[..., None] * d).sum(1)
        return xs + 0.05 * vs, vs

    return jnp.mean(jax.lax.fori_loop(0, 4, advance, (xs, vs))[0] ** 2)


RIVALS = {
    "objective": {"jax": jax.jit(spread_out)},
    "gradient": {"jax": jax.jit(jax.grad(spread_out, 1))},
}
