"""32 images of 32 by 32 pixels, convolved 3 by 3 from 16 channels to 32, and then pooled."""

from typing import Any

import jax
import numpy as np
from jax import lax

TOLERANCE = 1e-4


def arguments(scale: float) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    shapes = (3, 3, 16, 32), (32,), (max(1, round(32 * scale)), 32, 32, 16)
    # Sums of such numbers are exact, so every contender pools the same pixels.
    w, b, images = (rng.integers(-64, 65, shape).astype(np.float32) / 64 for shape in shapes)
    return {"w": w, "b": b}, images


def loss(p: Any, images: Any) -> Any:
    layout, window = ("NHWC", "HWIO", "NHWC"), (1, 2, 2, 1)
    sums = lax.conv_general_dilated(images, p["w"], (1, 1), "SAME", dimension_numbers=layout)
    pooled = lax.reduce_window(sums + p["b"], -np.inf, lax.max, window, window, "VALID")
    return (pooled**2).sum() / len(images)


RIVALS = {"objective": {"jax": jax.jit(loss)}, "gradient": {"jax": jax.jit(jax.grad(loss, (0, 1)))}}
