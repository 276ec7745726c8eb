"""The negative log marginal likelihood of a Gaussian process, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 1e-5


def arguments(scale):
    xs = np.linspace(0, 10, max(2, round(200 * scale ** (1 / 3))), dtype=np.float32)
    return np.array([0, 0, -2], np.float32), xs, np.sin(xs)


def nll(h, xs, ys):
    K = jnp.exp(h[0] - ((xs[:, None] - xs) / jnp.exp(h[1])) ** 2) + jnp.exp(h[2]) * jnp.eye(len(xs))
    return 0.5 * ys @ jnp.linalg.solve(K, ys) + jnp.log(jnp.diag(jnp.linalg.cholesky(K))).sum()


RIVALS = {"objective": {"jax": jax.jit(nll)}, "gradient": {"jax": jax.jit(jax.grad(nll))}}
