"""The workloads: their inputs, their answers by NumPy, and the hand-written shaders of ten."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from . import baselines, gradients
from .baselines.harness import Array, Inputs, Variant

PROGRAMS = Path(__file__).with_name("programs")
FLAT = ("saxpy", "blackscholes", "dot", "prefix", "compact", "histogram")


def relative_error(actual: Any, expected: Any) -> float:
    """The largest difference, relative to the largest expected magnitude."""
    if isinstance(expected, tuple):
        return float(np.max(list(map(relative_error, actual, expected))))
    if np.shape(actual) != np.shape(expected):
        return np.inf
    exact = np.asarray(expected, np.float64)
    return float(np.max(np.abs(actual - exact)) / np.max(np.abs(exact)))


@dataclass(frozen=True, slots=True)
class Workload:
    name: str
    make_inputs: Callable[[np.random.Generator], Inputs]
    reference: Callable[..., Any]
    tolerance: float
    error: Callable[[Any, Any], float] = relative_error
    by_hand: Mapping[str, Variant] = field(default_factory=dict)

    @property
    def source(self) -> str:
        return (PROGRAMS / f"{self.name}.wyn").read_text(encoding="utf-8")

    def inputs(self) -> Inputs:
        return self.make_inputs(np.random.default_rng(0))


def _baseline(name: str) -> Workload:
    module = import_module(f"{baselines.__name__}.{name}")
    error = getattr(module, "error", relative_error)
    return Workload(
        name, module.make_inputs, module.reference, module.TOLERANCE, error, module.VARIANTS
    )


def _normal(*shapes: tuple[int, ...]) -> Callable[[np.random.Generator], Inputs]:
    return lambda rng: tuple(rng.standard_normal(shape, np.float32) for shape in shapes)


def _with_weights(
    data: list[tuple[int, ...]], weights: list[tuple[int, int]]
) -> Callable[[np.random.Generator], Inputs]:
    return lambda rng: (
        *_normal(*data)(rng),
        *(matrix / len(matrix) ** 0.5 for matrix in _normal(*weights)(rng)),
    )


def _stencil(grid: Array, steps: int) -> Array:
    for _ in range(steps):
        ring = np.pad(grid, 1, mode="wrap")
        grid = 0.2 * (grid + ring[:-2, 1:-1] + ring[2:, 1:-1] + ring[1:-1, :-2] + ring[1:-1, 2:])
    return grid


def _softmax(rows: Array) -> Array:
    weights = np.exp(rows.astype(np.float64))
    return weights / weights.sum(axis=1, keepdims=True)


WORKLOADS = {
    workload.name: workload
    for workload in [
        *map(_baseline, baselines.WORKLOADS),
        Workload("sort", _normal((1 << 22,)), np.sort, 0.0),
        Workload("stencil", lambda rng: (*_normal((1024, 1024))(rng), 20), _stencil, 1e-5),
        Workload("softmax", _normal((4096, 1024)), _softmax, 1e-5),
        Workload(
            "mlp",
            _with_weights([(512, 784), (512, 10)], [(784, 256), (256, 10)]),
            gradients.mlp,
            1e-4,
        ),
        Workload(
            "lstm", _with_weights([(64, 100, 16)], [(32, 128), (16, 128)]), gradients.lstm, 1e-4
        ),
    ]
}
