"""MIR values as tensors.

The body of an operator is printed once, for all of its indices. Each enclosing operator is a
*level*, and a value has a leading axis for each level whose index it depends on.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from wyn.base.scalars import I32, Scalar
from wyn.targets.stablehlo.code import Code, Dims, Tensor, integers


@dataclass(frozen=True, slots=True, order=True)
class Level:
    """An inner one has a higher number."""

    number: int
    size: int


Levels: TypeAlias = tuple[Level, ...]


@dataclass(frozen=True, slots=True)
class Linear:
    """An `i32` as a sum of multiples. It finds constant sizes, and the reads that are slices."""

    terms: dict[Level | Tensor, int] = field(default_factory=dict)
    offset: int = 0

    def plus(self, other: Linear, times: int = 1) -> Linear:
        terms = self.terms | {x: self.terms.get(x, 0) + times * k for x, k in other.terms.items()}
        return Linear({x: k for x, k in terms.items() if k}, self.offset + times * other.offset)


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    tensor: Tensor
    levels: Levels = ()  # in order
    known: Any = None  # a NumPy scalar, if it is a constant
    linear: Linear | None = None
    factors: tuple[Value, ...] = ()  # if it is a product

    @property
    def scalar(self) -> Scalar:
        return self.tensor.scalar

    @property
    def shape(self) -> Dims:
        return self.tensor.dims[len(self.levels) :]

    @property
    def form(self) -> Linear:
        return self.linear or Linear({self.tensor: 1})


def levels_of(values: Iterable[Value]) -> Levels:
    return tuple(sorted({level for value in values for level in value.levels}))


def sizes(levels: Iterable[Level]) -> Dims:
    return tuple(level.size for level in levels)


class Tensors:
    """Makes values, and moves their axes."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self._numbers = count()

    def level(self, size: int) -> Level:
        return Level(next(self._numbers), size)

    def constant(self, scalar: Scalar, number: Any) -> Value:
        known = scalar.dtype.type(number)
        linear = Linear({}, int(known)) if scalar is I32 else None
        return Value(self.code.constant(scalar, known), (), known, linear)

    def full(self, scalar: Scalar, shape: Dims, number: int = 0) -> Value:
        return Value(self.code.constant(scalar, number, shape))

    def table(self, scalar: Scalar, numbers: Sequence[Any], shape: Dims) -> Value:
        return Value(
            self.code.constant(scalar, np.array(numbers, scalar.dtype).reshape(shape), shape)
        )

    def index(self, level: Level) -> Value:
        tensor = self.code.one("iota", [], [level.size], I32, iota_dimension="0 : i64")
        return Value(tensor, (level,), linear=Linear({level: 1}))

    def spread(self, value: Value, levels: Levels, shape: Dims | None = None) -> Tensor:
        """Its tensor with an axis for each of `levels`. A scalar can be given a `shape` too."""
        dims = (*sizes(levels), *(value.shape if shape is None else shape))
        if dims == value.tensor.dims:
            return value.tensor
        axes = [*map(levels.index, value.levels), *range(len(dims) - len(value.shape), len(dims))]
        return self.code.one(
            "broadcast_in_dim", [value.tensor], dims, broadcast_dimensions=integers(axes)
        )

    def stacked(self, value: Value, level: Level) -> Value:
        """The array of its values at each index of the innermost level."""
        outer = tuple(each for each in value.levels if each != level)
        return Value(self.spread(value, (*outer, level)), outer)

    def reshaped(self, tensor: Tensor, dims: Iterable[int]) -> Tensor:
        dims = tuple(dims)
        return tensor if dims == tensor.dims else self.code.one("reshape", [tensor], dims)

    def with_shape(self, value: Value, shape: Dims) -> Value:
        return Value(self.reshaped(value.tensor, (*sizes(value.levels), *shape)), value.levels)

    def resized(self, array: Value, shape: Dims) -> Value:
        """Cut or padded along each axis."""
        if shape == array.shape:
            return array
        before, dims = array.tensor.dims, (*sizes(array.levels), *shape)
        none = integers([0] * len(dims))
        tensor = self.code.one(
            "pad",
            [array.tensor, self.code.constant(array.scalar, 0)],
            dims,
            edge_padding_low=none,
            edge_padding_high=integers(new - old for new, old in zip(dims, before, strict=True)),
            interior_padding=none,
        )
        return Value(tensor, array.levels)

    def labelled(self, tensor: Tensor, labels: Sequence[Level | None]) -> Value:
        """The value whose levels are the axes that `labels` names, wherever those are."""
        named = sorted((level, axis) for axis, level in enumerate(labels) if level is not None)
        axes = [axis for _, axis in named]
        axes += [axis for axis in range(len(tensor.dims)) if axis not in axes]
        if axes != sorted(axes):
            dims = [tensor.dims[axis] for axis in axes]
            tensor = self.code.one("transpose", [tensor], dims, permutation=integers(axes))
        return Value(tensor, tuple(level for level, _ in named))

    def sliced(self, tensor: Tensor, cuts: dict[int, range]) -> Tensor:
        """`cuts` has the indices to keep along some axes."""
        ranges = [cuts.get(axis, range(dim)) for axis, dim in enumerate(tensor.dims)]
        if (dims := tuple(map(len, ranges))) == tensor.dims:
            return tensor
        return self.code.one(
            "slice",
            [tensor],
            dims,
            start_indices=integers(each.start for each in ranges),
            limit_indices=integers(each[-1] + 1 if each else each.start for each in ranges),
            strides=integers(each.step for each in ranges),
        )

    def rows(self, array: Value, kept: range) -> Value:
        return Value(self.sliced(array.tensor, {len(array.levels): kept}), array.levels)

    def joined(self, arrays: Sequence[Value], axis: int = 0) -> Value:
        levels = levels_of(arrays)
        parts = [self.spread(array, levels) for array in arrays]
        if len(parts) == 1:
            return Value(parts[0], levels)
        axis, dims = axis + len(levels), list(parts[0].dims)
        dims[axis] = sum(part.dims[axis] for part in parts)
        return Value(self.code.one("concatenate", parts, dims, dimension=f"{axis} : i64"), levels)

    def listed(self, rows: Sequence[Value]) -> Value:
        return self.joined([self.with_shape(row, (1, *row.shape)) for row in rows])
