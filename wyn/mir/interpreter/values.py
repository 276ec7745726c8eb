"""How one variable's values are held for a batch of lanes.

A batch has an axis for each enclosing `Par`. A variable of rank `r` holds one of these:

- *uniform*: a NumPy scalar or array with `r` axes, the same in every lane;
- *dense*: an array with the batch's axes first, of length 1 where nothing varies, and then `r`;
- `Rows`: in each lane, a sub-array of some larger array, not yet copied out;
- `Ragged`: in each lane, an array with a shape of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Dims: TypeAlias = tuple[int, ...]
Value: TypeAlias = Any
Lanes: TypeAlias = tuple[Any, ...]
"""Some lanes of a batch: their coordinates along each axis, or plain integers for a single lane."""

MAX_ELEMENTS = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Rows:
    """`source[picks]`, where each pick is a uniform or dense index."""

    source: Array
    picks: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Ragged:
    """`arrays` has the batch's axes, and holds each lane's array as an object."""

    arrays: Array

    def sizes(self, axis: int) -> Array:
        found = (array.shape[axis] for array in self.arrays.flat)
        return np.fromiter(found, np.int32, self.arrays.size).reshape(self.arrays.shape)


def allocate(dims: Dims, dtype: Any) -> Array:
    if prod(filter(None, dims)) > MAX_ELEMENTS and (all(dims) or _is_unaddressable(dims)):
        raise MemoryError
    return np.empty(dims, dtype)


def _is_unaddressable(dims: Dims) -> bool:
    return prod(filter(None, dims)) > MAX_ELEMENTS**2 // 8


def copied(array: Array) -> Array:
    copy = allocate(array.shape, array.dtype)
    copy[...] = array
    return copy


def broadcast(value: Value, dims: Dims) -> Value:
    if value.shape == dims:
        return value
    if _is_unaddressable(dims):
        raise MemoryError
    return np.broadcast_to(value, dims)


def join_batches(first: Dims, second: Dims) -> Dims:
    return tuple(map(max, first, second)) if first and second else first or second


def batch_of(value: Value, rank: int) -> Dims:
    """The batch axes that the value has: none if it is uniform."""
    batch: Dims = ()
    if type(value) is Rows:
        for pick in value.picks:
            batch = join_batches(batch, np.shape(pick))
    elif type(value) is Ragged:
        batch = value.arrays.shape
    else:
        batch = value.shape[: value.ndim - rank]
    return batch


def dims_of(value: Value, rank: int) -> Dims:
    """The shape in each lane, of a value that is not ragged."""
    dims: Dims = value.source.shape if type(value) is Rows else value.shape
    return dims[len(dims) - rank :]


def size_of(value: Value, rank: int, axis: int) -> Value:
    return value.sizes(axis) if type(value) is Ragged else np.int32(dims_of(value, rank)[axis])


def dense(value: Value) -> Value:
    """The value as a uniform or dense one. Its shape must be the same in every lane."""
    if type(value) is Rows:
        return value.source[value.picks]
    if type(value) is Ragged:
        stacked = np.stack(list(value.arrays.flat))
        return stacked.reshape(value.arrays.shape + stacked.shape[1:])
    return value


def spread(value: Value, rank: int, batch: Dims) -> Value:
    """The value with every batch axis at its full length."""
    value = dense(value)
    return broadcast(value, batch + dims_of(value, rank))


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The subscript that applies `index` to one axis."""
    return (slice(None),) * axis + (index,)


def grid(batch: Dims) -> tuple[Array, ...]:
    """For each axis, every lane's coordinate as a dense index."""
    return tuple(np.indices(batch, sparse=True))


def widen(value: Value, rank: int) -> Value:
    """A value that is not ragged, seen from a batch with one more axis."""
    if type(value) is Rows:
        return Rows(value.source, tuple(p[..., None] if np.ndim(p) else p for p in value.picks))
    depth = value.ndim - rank
    return value[along(depth, None)] if depth else value


def lanes_where(mask: Array, batch: Dims) -> Lanes:
    return simplest(np.nonzero(broadcast(mask, batch)))


def simplest(lanes: Lanes) -> Lanes:
    """A single lane needs no batch, and runs much faster without one."""
    return tuple(int(axis[0]) for axis in lanes) if len(lanes[0]) == 1 else lanes


def restrict(value: Value, rank: int, lanes: Lanes) -> Value:
    """The value in some lanes only, which make up a new batch with one axis."""
    if type(value) is Rows:
        picks = tuple(restrict(pick, 0, lanes) if np.ndim(pick) else pick for pick in value.picks)
        return rows(value.source, picks)
    batch = batch_of(value, rank)
    if not batch:
        return value
    picks = tuple(axis if length > 1 else 0 for axis, length in zip(lanes, batch, strict=True))
    if type(value) is Ragged:
        chosen = value.arrays[picks]
        return Ragged(chosen) if chosen.dtype == object else chosen
    return rows(value, picks)


def rows(source: Array, picks: tuple[Any, ...]) -> Value:
    """`source[picks]`, put off if it would copy arrays."""
    if len(picks) < source.ndim and any(type(pick) is np.ndarray for pick in picks):
        return Rows(source, picks)
    return source[picks]


def merge(parts: Sequence[tuple[Lanes, Value]], rank: int, batch: Dims) -> Value:
    """The inverse of `restrict`, given parts that cover the batch."""
    first = parts[0][1]
    if all(value is first for _, value in parts) and not batch_of(first, rank):
        return first
    shapes = {None if type(value) is Ragged else dims_of(value, rank) for _, value in parts}
    if len(shapes) > 1 or None in shapes:
        arrays = np.empty(batch, object)
        for lanes, value in parts:
            arrays[lanes] = _as_objects(value, rank, lanes)
        return Ragged(arrays)
    dtype = first.source.dtype if type(first) is Rows else first.dtype
    merged = allocate(batch + dims_of(first, rank), dtype)
    for lanes, value in parts:
        merged[lanes] = dense(value)
    return merged


def _as_objects(value: Value, rank: int, lanes: Lanes) -> Value:
    if type(value) is Ragged:
        return value.arrays
    batch = np.shape(lanes[0])
    return np.fromiter(spread(value, rank, batch), object, *batch) if batch else value
