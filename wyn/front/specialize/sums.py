"""Sums, and the sizes of the payloads that they do not hold.

A sum has room for every constructor's payload. In one that is not in use, arrays are empty. Rows of
one array must agree in shape, so there such payloads are padded to the sizes of those in use.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from wyn.base.scalars import I32, Scalar
from wyn.front.specialize import values as v
from wyn.front.specialize.values import Group, Value
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.nodes import Reduce
from wyn.mir.sizes import UNEQUAL_ROWS
from wyn.mir.values import ZERO, Atom, Shape, i32


def blank(b: Builder, type_: t.Type, shape: Shape = ()) -> Value:
    """Zeros of a concrete type, with every array in it empty."""
    type_ = t.exposed(type_)
    match type_:
        case Scalar():
            return b.zeros(type_, shape)
        case t.Array():
            return blank(b, type_.element, (*shape, ZERO))
        case t.Linear((int(size), *inner)):
            item = t.Vector(tuple(inner)) if isinstance(type_, t.Matrix) else type_.element
            return Group(type(type_), (blank(b, item, shape),) * size)
        case t.Sum():
            payloads = [_blank_payload(b, part, shape) for part in type_.parts]
            return Group(t.Sum, (b.zeros(I32, shape), *payloads), type_.labels)
        case t.Compound(parts, labels) if parts:
            return Group(type(type_), tuple(blank(b, part, shape) for part in parts), labels)
    return v.map_leaves(v.UNIT, lambda leaf: b.full(shape, leaf))


def _blank_payload(b: Builder, payload: t.Type, shape: Shape) -> Value:
    assert isinstance(payload, t.Tuple)
    return v.pair(*(blank(b, part, shape) for part in payload.parts))


def construct(b: Builder, type_: t.Type, name: str, payload: Sequence[Value]) -> Value:
    assert isinstance(type_, t.Sum)
    payloads = [
        v.pair(*payload) if label == name else _blank_payload(b, part, ())
        for label, part in zip(type_.labels, type_.parts, strict=True)
    ]
    return Group(t.Sum, (i32(type_.labels.index(name)), *payloads), type_.labels)


def holds(b: Builder, value: Group, position: int) -> Atom:
    """Whether a sum has the constructor at `position`."""
    return b.prim("eq", v.atom(value.items[0]), i32(position))


def _payload_shapes(value: Value) -> list[Shape]:
    """For each leaf, the axes that it has inside a payload."""
    if not isinstance(value, Group):
        return [()]
    if value.kind is t.Sum:
        rank = len(v.shape_of(value))
        return [leaf.shape[rank:] for leaf in v.leaves(value)]
    return [shape for item in value.items for shape in _payload_shapes(item)]


def aligned(b: Builder, *values: Value) -> Sequence[Value]:
    """Values or arrays of one element type, with their unused payloads padded to agree."""
    shapes = [_payload_shapes(value) for value in values]
    if all(each == shapes[0] for each in shapes):
        return values
    largest = partial(reduce, partial(b.prim, "max"))
    widest = [tuple(map(largest, zip(*leaf, strict=True))) for leaf in zip(*shapes, strict=True)]
    return [_padded(b, value, widest) for value in values]


def padded_like(b: Builder, value: Value, like: Value) -> Value:
    shapes = _payload_shapes(like)
    return _padded(b, value, shapes) if any(shapes) else value


def generate(b: Builder, size: Atom, row: Callable[[Atom], Value], label: str) -> Value:
    """An array of rows. If their payloads vary in size, a first pass finds the largest."""
    found: list[Shape] = []

    def probed(index: Atom) -> Value:
        value = row(index)
        shapes = _payload_shapes(value)
        if all(size.depth < b.depth for shape in shapes for size in shape):
            return value
        found.extend(shapes)
        return v.UNIT

    array = v.stack(b, size, probed, label)
    if not found:
        return array
    zeros = [ZERO for shape in found for _ in shape]
    largest = b.operator(zeros, lambda x, y: [*map(partial(b.prim, "max"), x, y)], commutes=True)

    def sizes_of(index: Atom) -> list[Reduce]:
        return [Reduce(tuple(s for shape in _payload_shapes(row(index)) for s in shape), largest)]

    sizes = iter([b.size(each) for each in b.par(size, sizes_of, label)])
    widest = [tuple(next(sizes) for _ in shape) for shape in found]
    return v.stack(b, size, lambda index: _padded(b, row(index), widest), label)


def _padded(b: Builder, value: Value, shapes: list[Shape]) -> Value:
    """`shapes` has the last axes of each leaf."""
    wanted = [
        (*leaf.shape[: len(leaf.shape) - len(shape)], *shape)
        for leaf, shape in zip(v.leaves(value), shapes, strict=True)
    ]
    return _fitted(b, value, wanted)


def _fitted(b: Builder, value: Value, shapes: list[Shape]) -> Value:
    if [leaf.shape for leaf in v.leaves(value)] == shapes:
        return value
    if not isinstance(value, Group):
        return b.coerce(v.atom(value), shapes[0], UNEQUAL_ROWS)
    if value.kind is t.Sum and (axes := v.shape_of(value)):
        inner = [shape[1:] for shape in shapes]
        rows = v.stack(b, axes[0], lambda i: _fitted(b, v.element(b, value, i), inner), "padding")
        return v.rebuilt(value, map(b.coerce, v.leaves(rows), shapes))
    items, remaining = [], iter(shapes)
    for position, item in enumerate(value.items):
        own = [next(remaining) for _ in v.leaves(item)]
        if value.kind is t.Sum and any(own):
            items.append(_fitted_payload(b, holds(b, value, position - 1), item, own))
        else:
            items.append(_fitted(b, item, own))
    return value.with_items(items)


def _fitted_payload(b: Builder, is_used: Atom, payload: Value, shapes: list[Shape]) -> Value:
    scalars = [leaf.scalar for leaf in v.leaves(payload)]
    return v.choose(
        b,
        is_used,
        lambda: _fitted(b, payload, shapes),
        lambda: v.rebuilt(payload, map(b.zeros, scalars, shapes)),
    )
