"""The cross entropy of a perceptron with layers of 784, 256, 128 and 10 units, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 2e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    batch = max(1, round(512 * scale))

    def layer(inputs, outputs):
        w = rng.standard_normal((inputs, outputs), np.float32) / inputs**0.5
        return {"w": w, "b": 0.1 * rng.standard_normal(outputs, np.float32)}

    model = {"first": layer(784, 256), "second": layer(256, 128), "out": layer(128, 10)}
    return model, rng.random((batch, 784), np.float32), rng.integers(0, 10, batch, np.int32)


def affine(layer, xs):
    return xs @ layer["w"] + layer["b"]


def loss(model, xs, labels):
    hidden = jnp.tanh(affine(model["second"], jnp.tanh(affine(model["first"], xs))))
    return -jax.nn.log_softmax(affine(model["out"], hidden))[jnp.arange(len(xs)), labels].mean()


RIVALS = {"objective": {"jax": jax.jit(loss)}, "gradient": {"jax": jax.jit(jax.grad(loss))}}
