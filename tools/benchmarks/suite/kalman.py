"""The negative log likelihood of a Kalman filter with four states, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

TOLERANCE = 1e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    motion = np.array([[1, 0, 0.1, 0], [0, 1, 0, 0.1], [0, 0, 0.9, 0], [0, 0, 0, 0.9]])
    state, track = np.zeros(4), []
    for _ in range(max(2, round(300 * scale))):
        state = motion @ state + rng.normal(size=4) * [0.05, 0.05, 0.3, 0.3]
        track.append(state[:2] + 0.2 * rng.normal(size=2))
    params = {
        "logq": np.full(4, -3, np.float32),
        "logr": np.full(2, -2, np.float32),
        "damp": np.float32(0.8),
    }
    return params, np.array(track, np.float32)


def nll(p, ys):
    A = jnp.array([[1, 0, 0.1, 0], [0, 1, 0, 0.1], [0, 0, p["damp"], 0], [0, 0, 0, p["damp"]]])
    H, Q, R = jnp.eye(2, 4), jnp.diag(jnp.exp(p["logq"])), jnp.diag(jnp.exp(p["logr"]))

    def step(belief, y):
        m, P = belief
        m, P = A @ m, A @ P @ A.T + Q
        v, S = y - H @ m, H @ P @ H.T + R
        K = jnp.linalg.solve(S, H @ P).T
        return (m + K @ v, P - K @ H @ P), 0.5 * (
            jnp.linalg.slogdet(S)[1] + v @ jnp.linalg.solve(S, v)
        )

    return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), ys)[1].sum()


RIVALS = {"objective": {"jax": jax.jit(nll)}, "gradient": {"jax": jax.jit(jax.grad(nll))}}
