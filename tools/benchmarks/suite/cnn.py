"""The cross entropy of two convolutions with pooling on 28 by 28 images, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

TOLERANCE = 1e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    batch = max(1, round(32 * scale))

    def layer(shape, outputs):
        return {
            "w": 0.1 * rng.standard_normal(shape, np.float32),
            "b": 0.1 * rng.standard_normal(outputs, np.float32),
        }

    model = {
        "c1": layer((16, 3, 3, 1), 16),
        "c2": layer((32, 3, 3, 16), 32),
        "out": layer((800, 10), 10),
    }
    return (
        model,
        rng.standard_normal((batch, 28, 28, 1), np.float32),
        rng.integers(10, size=batch, dtype=np.int32),
    )


def conv_and_pool(layer, x):
    x = lax.conv_general_dilated(
        x, layer["w"], (1, 1), "VALID", dimension_numbers=("NHWC", "OHWI", "NHWC")
    )
    return lax.reduce_window(
        jax.nn.relu(x + layer["b"]), -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID"
    )


def loss(model, xs, ys):
    features = conv_and_pool(model["c2"], conv_and_pool(model["c1"], xs)).reshape(len(xs), -1)
    logits = features @ model["out"]["w"] + model["out"]["b"]
    return -jax.nn.log_softmax(logits)[jnp.arange(len(ys)), ys].mean()


RIVALS = {"objective": {"jax": jax.jit(loss)}, "gradient": {"jax": jax.jit(jax.grad(loss))}}
