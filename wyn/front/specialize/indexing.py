"""Reads and updates: indices, slices, fields and swizzles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from wyn.base.scalars import I32
from wyn.front.specialize import sums
from wyn.front.specialize import values as v
from wyn.front.specialize.values import Group, Value
from wyn.front.types import model as t
from wyn.front.types.overloads import swizzle
from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import Scatter
from wyn.mir.values import ZERO, Atom, const, i32

LARGEST_SIZE = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Bounds:
    start: Atom | None
    stop: Atom | None


Subscript: TypeAlias = Atom | Bounds


def saturated(b: Builder, integer: Atom) -> Atom:
    """The nearest `i32` to an integer of any type."""
    scalar = integer.scalar
    if scalar.bits >= 32 and scalar is not I32:
        integer = b.prim("min", integer, const(scalar, LARGEST_SIZE))
        if scalar.is_signed:
            integer = b.prim("max", integer, const(scalar, -LARGEST_SIZE - 1))
    return b.convert(integer, I32)


def _checked_index(b: Builder, index: Atom, size: Atom) -> Atom:
    position = saturated(b, index)
    in_range = b.prim("in_range", position, size)
    b.check(in_range, "index {} is out of bounds for a size of {}", index, size)
    return position


def _checked_slice(b: Builder, bounds: Bounds, size: Atom) -> tuple[Atom, Atom]:
    """Its start and its length."""
    written = bounds.start or ZERO, bounds.stop or size
    start, stop = (saturated(b, each) for each in written)
    in_order = b.prim("and", b.prim("le", ZERO, start), b.prim("le", start, stop))
    in_range = b.prim("and", in_order, b.prim("le", stop, size))
    b.check(in_range, "the slice {}..{} is out of bounds for a size of {}", *written, size)
    return start, b.size(b.sub(stop, start))


@dataclass(frozen=True, slots=True)
class _Step:
    """A subscript that has been checked. A slice has a length."""

    start: Atom
    length: Atom | None = None


def _steps(b: Builder, value: Value, subscripts: Sequence[Subscript]) -> list[_Step]:
    sizes = list(v.shape_of(value))
    while isinstance(value, Group) and issubclass(value.kind, t.Linear):
        sizes.append(i32(len(value.items)))
        value = value.items[0]
    return [
        _Step(*_checked_slice(b, subscript, size))
        if isinstance(subscript, Bounds)
        else _Step(_checked_index(b, subscript, size))
        for subscript, size in zip(subscripts, sizes, strict=False)
    ]


def _leading(value: Value, steps: list[_Step]) -> list[Atom]:
    """The indices into the value's array axes that come before any slice."""
    indices = []
    for step in steps[: len(v.shape_of(value))]:
        if step.length is not None:
            break
        indices.append(step.start)
    return indices


def read(b: Builder, value: Value, subscripts: Sequence[Subscript]) -> Value:
    return _read(b, value, _steps(b, value, subscripts))


def _read(b: Builder, value: Value, steps: list[_Step]) -> Value:
    if not steps:
        return value
    if indices := _leading(value, steps):
        return _read(b, v.element(b, value, *indices), steps[len(indices) :])
    first, *rest = steps
    if first.length is None:
        return _read(b, _component(b, v.group(value), first.start), rest)
    if first.start is ZERO and first.length is v.shape_of(value)[0] and not rest:
        return value

    def row(offset: Atom) -> Value:
        return _read(b, value, [_Step(b.add(first.start, offset)), *rest])

    return v.stack(b, first.length, row, "slice")


def _select(b: Builder, condition: Atom, then: Value, otherwise: Value) -> Value:
    pairs = zip(v.leaves(then), v.leaves(otherwise), strict=True)
    return v.rebuilt(then, [b.select(condition, *each) for each in pairs])


def _component(b: Builder, vector: Group, index: Atom) -> Value:
    chosen = vector.items[0]
    for position, item in enumerate(vector.items[1:], 1):
        chosen = _select(b, b.prim("eq", index, i32(position)), item, chosen)
    return chosen


def write(b: Builder, value: Value, subscripts: Sequence[Subscript], new: Value) -> Value:
    steps = _steps(b, value, subscripts)
    value, new = sums.aligned(b, value, new) if _keeps_sums(value) else (value, new)
    return _write(b, value, steps, new)


def _keeps_sums(value: Value) -> bool:
    return isinstance(value, Group) and not issubclass(value.kind, t.Linear)


def _fitted(b: Builder, new: Atom, shape: tuple[Atom, ...]) -> Atom:
    return b.coerce(new, shape, "the update replaces {} elements with {}")


def _write(b: Builder, value: Value, steps: list[_Step], new: Value) -> Value:
    if not steps:
        return new
    if indices := _leading(value, steps):
        if rest := steps[len(indices) :]:
            new = _write(b, v.element(b, value, *indices), rest, new)
        pairs = zip(v.leaves(value), v.leaves(new), strict=True)
        updated = [b.update(a, indices, _fitted(b, x, a.shape[len(indices) :])) for a, x in pairs]
        return v.rebuilt(value, updated)
    first, *rest = steps
    if first.length is not None:
        return _write_slice(b, value, first.start, first.length, rest, new)
    vector = v.group(value)
    return vector.with_items(
        _select(b, b.prim("eq", first.start, i32(position)), _write(b, item, rest, new), item)
        for position, item in enumerate(vector.items)
    )


def _write_slice(
    b: Builder, value: Value, start: Atom, length: Atom, rest: list[_Step], new: Value
) -> Value:
    new = v.map_leaves(new, lambda leaf: _fitted(b, leaf, (length, *leaf.shape[1:])))
    destinations = tuple(map(as_array, v.leaves(value)))

    def place(offset: Atom) -> list[Scatter]:
        index, row = b.add(start, offset), v.element(b, new, offset)
        if rest:
            row = _write(b, v.element(b, value, index), rest, row)
        return [Scatter(tuple(v.leaves(row)), (index,), destinations, unique=True)]

    return v.rebuilt(value, b.par(length, place, "update"))


def _positions(whole: Group, name: str) -> list[int]:
    if whole.kind is t.Vector:
        return swizzle(name) or []
    return [whole.labels.index(name) if whole.labels else int(name)]


def field(value: Value, name: str) -> Value:
    whole = v.group(value)
    items = [whole.items[position] for position in _positions(whole, name)]
    return items[0] if len(items) == 1 else whole.with_items(items)


def with_field(value: Value, path: Sequence[str], change: Callable[[Value], Value]) -> Value:
    if not path:
        return change(value)
    whole = v.group(value)
    new = with_field(field(whole, path[0]), path[1:], change)
    positions = _positions(whole, path[0])
    parts = dict(zip(positions, v.group(new).items if len(positions) > 1 else [new], strict=True))
    return whole.with_items(parts.get(k, item) for k, item in enumerate(whole.items))
