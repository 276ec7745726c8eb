"""Holds forward mode, reverse mode and finite differences against each other."""

import re

import numpy as np
from differentiable import PRELUDE

import wyn

ENTRIES = """
entry value(xs: []T) T = f(xs)
entry backward(xs: []T) []T = grad(f, xs)
entry forward(xs: []T, v: []T) T = jvp(f, xs, v)
entry forward_of_backward(xs: []T, v: []T) []T = jvp(grad(f, _), xs, v)
entry backward_of_backward(xs: []T, v: []T) []T = vjp(grad(f, _), xs, v)
entry backward_of_forward(xs: []T, v: []T) []T = grad(jvp(f, _, v), xs)
"""
STEP = 1e-6


def source_of(body, scalar, entries=ENTRIES):
    return re.sub(r"\bT\b", scalar, f"{PRELUDE}\ndef f<[n]>(xs: [n]T) T = {body}\n{entries}")


def build(body, scalar="f64", backend="interp", entries=ENTRIES):
    return wyn.compile(source_of(body, scalar, entries), backend=backend)


def point(seed=0):
    """An argument and a direction."""
    rng = np.random.default_rng(seed)
    return rng.uniform(0.5, 1.5, 12), rng.normal(size=12)


def close(actual, expected, tolerance):
    assert np.isfinite(expected).all()
    scale = max(1.0, np.abs(expected).max())
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def slope(function, xs, v):
    return (function(xs + STEP * v) - function(xs - STEP * v)) / (2 * STEP)


def check_first_order(program, xs, v):
    tangent = program.forward(xs, v)
    close(program.backward(xs) @ v, tangent, 1e-10)
    close(tangent, slope(program.value, xs, v), 1e-5)


def check_second_order(program, xs, v):
    curvature = program.backward_of_backward(xs, v)
    close(program.forward_of_backward(xs, v), curvature, 1e-9)
    close(program.backward_of_forward(xs, v), curvature, 1e-9)
    close(curvature, slope(program.backward, xs, v), 1e-5)
