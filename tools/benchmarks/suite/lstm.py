"""The cross entropy of LSTM layers with diagonal weights on one sequence, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.nn import log_softmax, sigmoid

TOLERANCE = 5e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    steps, layers, d = max(2, round(4096 * scale)), 4, 14

    def record(fields, *shape):
        return {field: rng.random(shape, np.float32) for field in fields}

    model = {
        "embed": rng.random(d, np.float32),
        "layers": {
            gate: record(("w", "b"), layers, d) for gate in ("forget", "input", "output", "change")
        },
        "readout": record(("w", "b"), d),
    }
    return (
        model,
        record(("hidden", "cell"), layers, d),
        rng.integers(2, size=(steps, d)).astype(np.float32),
    )


def apply(affine, x):
    return affine["w"] * x + affine["b"]


def layer(x, units_and_memories):
    u, m = units_and_memories
    kept = sigmoid(apply(u["forget"], x)) * m["cell"]
    cell = kept + sigmoid(apply(u["input"], m["hidden"])) * jnp.tanh(
        apply(u["change"], m["hidden"])
    )
    hidden = sigmoid(apply(u["output"], x)) * jnp.tanh(cell)
    return hidden, {"hidden": hidden, "cell": cell}


def loss(model, state, sequence):
    def predict(state, x):
        top, state = lax.scan(layer, model["embed"] * x, (model["layers"], state))
        return state, apply(model["readout"], top)

    _, logits = lax.scan(predict, state, sequence[:-1])
    return -jnp.mean(log_softmax(logits) * sequence[1:])


RIVALS = {"objective": {"jax": jax.jit(loss)}, "gradient": {"jax": jax.jit(jax.grad(loss))}}
