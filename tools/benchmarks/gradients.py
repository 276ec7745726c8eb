"""Gradients derived by hand. They are the answers, and what NumPy and CuPy run."""

import numpy as np

from .baselines.harness import Array


def mlp(xs: Array, ys: Array, w1: Array, w2: Array) -> tuple[Array, Array]:
    hidden = np.tanh(xs @ w1)
    d_out = 2 * (hidden @ w2 - ys) / len(xs)
    return xs.T @ (d_out @ w2.T * (1 - hidden * hidden)), hidden.T @ d_out


def lstm(xs: Array, wh: Array, wx: Array) -> tuple[Array, Array]:
    hidden = cell = np.zeros_like(xs, shape=(len(xs), len(wh)))
    tape = []
    for x in xs.swapaxes(0, 1):
        i, f, g, o = np.split(hidden @ wh + x @ wx, 4, axis=1)
        i, f, g, o = _sigmoid(i), _sigmoid(f), np.tanh(g), _sigmoid(o)
        new_cell = f * cell + i * g
        squashed = np.tanh(new_cell)
        tape.append((x, hidden, cell, squashed, i, f, g, o))
        hidden, cell = o * squashed, new_cell

    d_wh, d_wx = np.zeros_like(wh), np.zeros_like(wx)
    d_hidden, d_cell = np.ones_like(hidden), np.zeros_like(cell)
    for x, hidden, cell, squashed, i, f, g, o in reversed(tape):
        d_cell = d_cell + d_hidden * o * (1 - squashed * squashed)
        d_gates = [
            d_cell * g * i * (1 - i),
            d_cell * cell * f * (1 - f),
            d_cell * i * (1 - g * g),
            d_hidden * squashed * o * (1 - o),
        ]
        d_z = np.concatenate(d_gates, axis=1)
        d_wh += hidden.T @ d_z
        d_wx += x.T @ d_z
        d_hidden, d_cell = d_z @ wh.T, d_cell * f
    return d_wh, d_wx


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))
