"""The cross entropy of a causal transformer with two blocks of width 32, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

TOLERANCE = 1e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    batch, vocabulary, steps, d, depth = max(1, round(32 * scale)), 32, 32, 32, 2

    def weights(*shape):
        return rng.standard_normal(shape, np.float32) * shape[-2] ** -0.5

    def linear(inputs, outputs, *stack):
        return {
            "w": weights(*stack, inputs, outputs),
            "b": 0.1 * rng.standard_normal((*stack, outputs), np.float32),
        }

    blocks = {name: linear(d, d, depth) for name in "qkvo"}
    blocks |= {"up": linear(d, 4 * d, depth), "down": linear(4 * d, d, depth)}
    blocks |= {name: 1 + 0.1 * rng.standard_normal((depth, d), np.float32) for name in ("g1", "g2")}
    model = {
        "emb": weights(vocabulary, d),
        "pos": weights(steps, d),
        "blocks": blocks,
        "out": linear(d, vocabulary),
    }
    tokens = rng.integers(vocabulary, size=(batch, steps), dtype=np.int32)
    return model, tokens, np.roll(tokens, 1, 1)


def dense(layer, x):
    return x @ layer["w"] + layer["b"]


def block(x, b):
    normed = b["g1"] * jax.nn.standardize(x)
    q, k, v = (dense(b[name], normed).reshape(*x.shape[:2], 4, -1) for name in "qkv")
    x += dense(b["o"], jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape))
    hidden = jax.nn.gelu(dense(b["up"], b["g2"] * jax.nn.standardize(x)), approximate=False)
    return x + dense(b["down"], hidden), None


def loss(model, xs, ys):
    top, _ = lax.scan(block, model["emb"][xs] + model["pos"], model["blocks"])
    return -jnp.take_along_axis(
        jax.nn.log_softmax(dense(model["out"], top)), ys[..., None], -1
    ).mean()


def gradient(model, xs, ys):
    g = jax.grad(loss)(model, xs, ys)
    g["blocks"]["k"]["b"] += g["blocks"]["q"][
        "b"
    ]  # alone it is only rounding error; see transformer.wyn
    return g


RIVALS = {"objective": {"jax": jax.jit(loss)}, "gradient": {"jax": jax.jit(gradient)}}
