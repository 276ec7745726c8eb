"""The log likelihood of a hidden Markov model with 32 states, and its gradient."""

import jax
import numpy as np
from jax.nn import log_softmax, logsumexp

TOLERANCE = 5e-5


def arguments(scale):
    rng = np.random.default_rng(0)
    states, letters = 32, 50
    model = {
        "moves": rng.standard_normal((states, states), np.float32),
        "emits": rng.standard_normal((states, letters), np.float32),
    }
    return model, rng.integers(0, letters, max(1, round(2000 * scale)), np.int32)


def likelihood(model, symbols):
    moves, emits = log_softmax(model["moves"]), log_softmax(model["emits"])

    def forward(belief, symbol):
        joint = logsumexp(belief[:, None] + moves, axis=0) + emits[:, symbol]
        evidence = logsumexp(joint)
        return joint - evidence, evidence

    return jax.lax.scan(forward, moves[0], symbols)[1].sum()


RIVALS = {
    "objective": {"jax": jax.jit(likelihood)},
    "gradient": {"jax": jax.jit(jax.grad(likelihood))},
}
