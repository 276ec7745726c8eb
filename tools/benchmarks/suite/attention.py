"""Scaled dot-product softmax attention, with eight heads of 64 features."""

import jax
import numpy as np

TOLERANCE = 5e-6


def arguments(scale):
    rng = np.random.default_rng(0)
    return tuple(
        rng.standard_normal((8, round(1024 * scale**0.5), 64), np.float32) for _ in range(3)
    )


@jax.jit
def with_jax(queries, keys, values):
    return jax.nn.softmax(queries @ keys.mT / queries.shape[-1] ** 0.5) @ values


def with_numpy(queries, keys, values):
    scores = queries @ keys.mT / queries.shape[-1] ** 0.5
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights @ values / weights.sum(-1, keepdims=True)


RIVALS = {"main": {"jax": with_jax, "numpy": with_numpy}}
