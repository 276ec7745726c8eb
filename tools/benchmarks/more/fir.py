"""The squared error of a filter of 63 taps, and its gradient by the taps and by the signal."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 5e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    n, k = max(1, round(300_000 * scale)), 63
    return tuple(rng.standard_normal(size, np.float32) for size in (k, n + k - 1, n))


def error(taps, signal, target):
    return jnp.mean((jnp.correlate(signal, taps) - target) ** 2)


def error_with_numpy(taps, signal, target):
    return np.mean((np.correlate(signal, taps) - target) ** 2)


def gradient_with_numpy(taps, signal, target):
    slopes = (np.correlate(signal, taps) - target) * (2 / len(target))
    return np.correlate(signal, slopes), np.convolve(slopes, taps)


RIVALS = {
    "objective": {"numpy": error_with_numpy, "jax": jax.jit(error)},
    "gradient": {"numpy": gradient_with_numpy, "jax": jax.jit(jax.grad(error, (0, 1)))},
}
