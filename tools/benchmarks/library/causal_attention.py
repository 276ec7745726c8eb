"""Causal attention with four heads, over 8 sequences of 256 elements with 128 features."""

from typing import Any

import jax
import numpy as np

TOLERANCE = 1e-4


def arguments(scale: float) -> tuple[Any, ...]:
    shape = (3, 8, max(2, round(256 * scale**0.5)), 128)
    return tuple(np.random.default_rng(0).standard_normal(shape, np.float32))


def loss(*inputs: Any) -> Any:
    q, k, v = (each.reshape(*each.shape[:2], 4, -1) for each in inputs)
    return (jax.nn.dot_product_attention(q, k, v, is_causal=True) ** 2).sum()


RIVALS = {
    "objective": {"jax": jax.jit(loss)},
    "gradient": {"jax": jax.jit(jax.grad(loss, (0, 1, 2)))},
}
