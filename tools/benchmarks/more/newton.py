"""Five steps of Newton's method for a logistic regression with 32 features."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 5e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    n, d = max(1, round(20_000 * scale)), 32
    xs = rng.standard_normal((n, d), np.float32)
    return xs, (xs @ rng.normal(0, 0.3, d) > rng.logistic(size=n)).astype(np.float32)


@jax.jit
def by_hand(xs, ys):
    def improve(_, w):
        p = jax.nn.sigmoid(xs @ w)
        curvature = xs.T @ (xs * (p * (1 - p))[:, None]) + jnp.eye(len(w))
        return w - jnp.linalg.solve(curvature, (p - ys) @ xs + w)

    return jax.lax.fori_loop(0, 5, improve, jnp.zeros(xs.shape[1]))


@jax.jit
def automatic(xs, ys):
    def loss(w):
        z = xs @ w
        return jnp.sum(jax.nn.softplus(z) - ys * z) + 0.5 * w @ w

    def improve(_, w):
        return w - jnp.linalg.solve(jax.hessian(loss)(w), jax.grad(loss)(w))

    return jax.lax.fori_loop(0, 5, improve, jnp.zeros(xs.shape[1]))


RIVALS = {"by_hand": {"jax": by_hand}, "automatic": {"jax": automatic}}
