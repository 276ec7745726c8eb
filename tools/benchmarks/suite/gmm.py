"""The log posterior of a Gaussian mixture with full covariances, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logsumexp, multigammaln

TOLERANCE = 5e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    n, k, d = max(1, round(10_000 * scale)), 25, 32
    mixture = {
        "logit": rng.standard_normal(k, np.float32),
        "centre": 0.3 * rng.standard_normal((k, d), np.float32),
        "log_diagonal": 0.1 * rng.standard_normal((k, d), np.float32),
        "lower": 0.05 * rng.standard_normal((k, d * (d - 1) // 2), np.float32),
    }
    return mixture, rng.standard_normal((n, d), np.float32), np.float32(1.2), np.int32(2)


def factor(log_diagonal, lower):
    columns, rows = np.triu_indices(len(log_diagonal), 1)
    return jnp.diag(jnp.exp(log_diagonal)).at[rows, columns].set(lower)


def log_posterior(mixture, points, gamma, m):
    n, d = points.shape
    factors = jax.vmap(factor)(mixture["log_diagonal"], mixture["lower"])
    log_determinants = mixture["log_diagonal"].sum(1)
    whitened = (points - mixture["centre"][:, None]) @ factors.mT
    offsets = jax.nn.log_softmax(mixture["logit"]) + log_determinants
    scores = offsets[:, None] - 0.5 * (whitened**2).sum(2)
    likelihood = logsumexp(scores, 0).sum() - 0.5 * n * d * jnp.log(2 * jnp.pi)
    freedom = d + m + 1
    constant = freedom * d * jnp.log(gamma / jnp.sqrt(2)) - multigammaln(freedom / 2, d)
    priors = constant - 0.5 * gamma**2 * (factors**2).sum((1, 2)) + m * log_determinants
    return likelihood + priors.sum()


RIVALS = {
    "objective": {"jax": jax.jit(log_posterior)},
    "gradient": {"jax": jax.jit(jax.grad(log_posterior))},
}
