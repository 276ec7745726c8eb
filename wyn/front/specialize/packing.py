"""Between a vector or matrix as a group of components, and as the last axes of one array."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.front.specialize import values as v
from wyn.front.specialize.values import Group, Value
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.values import Atom, i32

_LABEL = "layout"


def dimensions(value: Value) -> list[int]:
    """None for a scalar, one for a vector and two for a matrix."""
    return [len(value.items), *dimensions(value.items[0])] if isinstance(value, Group) else []


def is_packable(value: Value) -> bool:
    return not isinstance(value, Group) or issubclass(value.kind, t.Linear)


def packed(b: Builder, value: Value) -> Atom:
    if not isinstance(value, Group):
        return v.atom(value)
    if shape := v.shape_of(value):
        return b.map(shape[0], lambda i: [packed(b, v.element(b, value, i))], _LABEL)[0]
    return b.literal([packed(b, item) for item in value.items])


def unpacked(b: Builder, array: Atom, sizes: Sequence[int]) -> Value:
    """`sizes` are those of the array's last axes, which become components."""
    if not sizes:
        return array
    if len(array.shape) > len(sizes):
        return v.stack(b, array.shape[0], lambda i: unpacked(b, b.index(array, i), sizes), _LABEL)
    items = (unpacked(b, b.index(array, i32(k)), sizes[1:]) for k in range(sizes[0]))
    return Group(t.Matrix if len(sizes) == 2 else t.Vector, tuple(items))
