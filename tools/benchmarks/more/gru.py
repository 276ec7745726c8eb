"""The squared error of a gated recurrent unit on a batch of sequences, and its gradient."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 2e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    batch, steps, inputs, units = 32, max(1, round(100 * scale)), 24, 64

    def normal(*shape):
        return rng.standard_normal(shape, np.float32) / shape[-1] ** 0.5

    model = {
        gate: {"w": normal(units, inputs), "u": normal(units, units), "b": normal(units)}
        for gate in ("update", "reset", "candidate")
    }
    return model | {"readout": normal(units)}, normal(batch, steps, inputs), normal(batch, steps)


def loss(model, sequences, targets):
    def advance(h, x):
        def mixed(gate, h):
            return model[gate]["w"] @ x + model[gate]["u"] @ h + model[gate]["b"]

        z, r = jax.nn.sigmoid(mixed("update", h)), jax.nn.sigmoid(mixed("reset", h))
        h = (1 - z) * h + z * jnp.tanh(mixed("candidate", r * h))
        return h, model["readout"] @ h

    def predict(xs):
        return jax.lax.scan(advance, jnp.zeros_like(model["readout"]), xs)[1]

    return jnp.mean((jax.vmap(predict)(sequences) - targets) ** 2)


RIVALS = {"objective": {"jax": jax.jit(loss)}, "gradient": {"jax": jax.jit(jax.grad(loss))}}
