"""Values held as leaves: one array for each scalar in the type."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wyn.base.scalars import BOOL, Scalar
from wyn.base.signature import (
    Array,
    Leaf,
    Matrix,
    Record,
    Signature,
    Size,
    Tuple,
    Type,
    Vector,
    leaves,
)
from wyn.runtime.values import bind, from_leaves

Leaves: TypeAlias = list[NDArray[Any]]


def to_argument(type_: Type, arrays: Leaves) -> Any:
    """The value as the Python API takes it."""
    parts = zip(leaves(type_), arrays, strict=True)
    # As a list, an empty array takes its inner sizes from the type and the other arguments.
    return from_leaves(type_, [a.tolist() if is_plainly_empty(leaf, a) else a for leaf, a in parts])


def from_result(type_: Type, value: Any) -> Leaves:
    signature = Signature((("result", type_),), type_)
    return [np.asarray(leaf) for leaf in bind(signature, [value], {}).leaves]


def with_counted_units(type_: Type, in_array: bool = False) -> Type:
    """The type with `bool`, which has the same leaf, for each `()` in an array.

    The Python API gives an array of tuples as a tuple of arrays, so `[]()` would lose its length.
    """
    match type_:
        case Tuple(()) | Record(()) if in_array:
            return BOOL
        case Array(size, element):
            return Array(size, with_counted_units(element, True))
        case Tuple(items):
            return Tuple(tuple(with_counted_units(item, in_array) for item in items))
        case Record(fields):
            return Record(tuple((name, with_counted_units(t, in_array)) for name, t in fields))
    return type_


def is_plainly_empty(leaf: Leaf, array: NDArray[Any]) -> bool:
    """Whether the array is empty, and `[]` would lose no size that the type leaves open."""
    if array.size or array.ndim != len(leaf.shape):
        return False
    inner = list(zip(leaf.shape, array.shape, strict=True))[array.shape.index(0) :]
    return all(length in (0, size) for size, length in inner)


def split(types: Iterable[Type], arrays: Sequence[NDArray[Any]]) -> list[Leaves]:
    """Deals consecutive leaves out to the types that own them."""
    remaining = iter(arrays)
    return [list(islice(remaining, len(leaves(type_)))) for type_ in types]


def outer_axis(type_: Array | Vector | Matrix) -> tuple[Size, Type]:
    """The size and the element type. A matrix is a sequence of columns."""
    match type_:
        case Array(size, element):
            return size, element
        case Vector(size, scalar):
            return size, scalar
        case Matrix(columns, rows, scalar):
            return columns, Vector(rows, scalar)


def outer_rank(type_: Type) -> int:
    return 1 + outer_rank(type_.element) if isinstance(type_, Array) else 0


def members(type_: Tuple | Record) -> Sequence[tuple[str, Type]]:
    """Fields by name. A tuple's are `0`, `1` and so on."""
    if isinstance(type_, Record):
        return type_.fields
    return [(str(position), item) for position, item in enumerate(type_.items)]


def leaf_names(type_: Type, path: str = "") -> list[str] | None:
    """A dotted path for each leaf; None if a sum or an empty tuple leaves one without a name."""
    match type_:
        case Scalar() | Vector() | Matrix():
            return [path]
        case Array(_, element):
            return leaf_names(element, path)
        case Tuple() | Record():
            names: list[str] = []
            for name, member in members(type_):
                if (inner := leaf_names(member, dotted(path, name))) is None:
                    return None
                names += inner
            return names or None
    return None


def dotted(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
