"""Reads, updates, reshapes and literals."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from wyn.mir.interpreter import values
from wyn.mir.interpreter.environment import Compute, Environment
from wyn.mir.interpreter.values import Dims, Rows, Value
from wyn.mir.nodes import Index, Literal, Reshape, Update
from wyn.mir.values import Var


def _clamp(index: Value, size: int) -> Any:
    if type(index) is np.ndarray:
        return np.minimum(np.maximum(index, 0), size - 1)
    return min(max(int(index), 0), size - 1)


def read(op: Index, env: Environment) -> Value:
    """The array must not be ragged."""
    array, rank = env[op.array], len(op.array.shape)
    if rank == 1 and type(array) is np.ndarray and array.ndim == 1 and len(array):
        at = env[op.indices[0]]
        if type(at) is np.ndarray and array.flags.c_contiguous:
            return array.take(at, mode="clip")
        return array[_clamp(at, len(array))]
    dims, count = values.dims_of(array, rank), len(op.indices)
    if 0 in dims[:count]:
        return values.broadcast(op.array.scalar.dtype.type(0), dims[count:])
    picks = tuple([_clamp(env[index], size) for index, size in zip(op.indices, dims, strict=False)])
    if type(array) is Rows:
        return values.rows(array.source, array.picks + picks)
    batch = values.batch_of(array, rank)
    if batch and all(type(pick) is int for pick in picks):
        return array[(slice(None),) * len(batch) + picks]
    return values.rows(array, values.grid(batch) + picks if batch else picks)


def update(op: Update, dying: Collection[Var]) -> Compute:
    is_last_use = op.array in dying

    def compute(env: Environment, batch: Dims) -> list[Value]:
        value = values.dense(env[op.value])
        array = env.claim(op.array, batch, is_last_use)
        dims = array.shape[len(batch) :]
        if 0 not in dims:
            at = [_clamp(env[index], size) for index, size in zip(op.indices, dims, strict=False)]
            array[(*values.grid(batch), *at) if batch else tuple(at)] = value
        return [array]

    return compute


def reshape(op: Reshape) -> Compute:
    rank = len(op.array.shape)

    def compute(env: Environment, _: Dims) -> list[Value]:
        array, dims = env[op.array], env.dims(op.shape)
        if values.dims_of(array, rank) == dims:
            return [array]
        array = values.dense(array)
        dims = values.batch_of(array, rank) + dims
        return [array.reshape(dims) if array.size else values.allocate(dims, array.dtype)]

    return compute


def literal(op: Literal) -> Compute:
    first = op.elements[0]

    def compute(env: Environment, batch: Dims) -> list[Value]:
        if not (batch or first.shape):
            return [np.array([env[element] for element in op.elements], first.scalar.dtype)]
        dims = (*batch, len(op.elements), *env.dims(first.shape))
        array = values.allocate(dims, first.scalar.dtype)
        for position, element in enumerate(op.elements):
            array[values.along(len(batch), position)] = values.dense(env[element])
        return [array]

    return compute
