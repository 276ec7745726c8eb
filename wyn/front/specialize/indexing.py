"""Reads and updates: indices, slices, fields and swizzles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeAlias

from wyn.base.scalars import I32
from wyn.front.specialize import elementwise, sums
from wyn.front.specialize import values as v
from wyn.front.specialize.values import Group, Value
from wyn.front.types import model as t
from wyn.front.types.overloads import swizzle
from wyn.mir.analysis.affine import Form, combined, form_of
from wyn.mir.builder import Builder, as_array
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Prim, Scatter
from wyn.mir.values import FALSE, ONE, ZERO, Atom, Const, const, i32

LARGEST_SIZE = 2**31 - 1
_WIDEST_RIM = 4  # elements of an axis, at its two ends together
_MISFIT = "the update replaces {} elements with {}"


@dataclass(frozen=True, slots=True)
class Bounds:
    start: Atom | None
    stop: Atom | None
    step: Atom | None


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
    message = "index {} is out of bounds for a size of {}"
    if isinstance(index, Const) and index.value < 0:
        message += "; no index counts from the end, but `last(xs)` is the last element"
    b.check(in_range, message, index, size)
    return position


def _checked_slice(b: Builder, bounds: Bounds, size: Atom) -> _Step:
    written = bounds.start or ZERO, bounds.stop or size
    start, stop = (saturated(b, each) for each in written)
    in_order = b.prim("and", b.prim("le", ZERO, start), b.prim("le", start, stop))
    in_range = b.prim("and", in_order, b.prim("le", stop, size))
    b.check(in_range, "the slice {}..{} is out of bounds for a size of {}", *written, size)
    length = b.size(b.sub(stop, start))
    if bounds.step is None:
        return _Step(start, length)
    stride = b.prim("max", saturated(b, bounds.step), i32(-LARGEST_SIZE))
    b.check(b.prim("ne", stride, ZERO), "the slice's step is zero")
    count = b.add(b.div(b.sub(length, ONE), b.prim("max", b.prim("abs", stride), ONE)), ONE)
    first = b.select(b.prim("lt", stride, ZERO), b.sub(stop, ONE), start)
    return _Step(first, b.size(count), stride)


@dataclass(frozen=True, slots=True)
class _Step:
    """A subscript. A slice has a length. All are checked but for an array of indices."""

    start: Atom
    length: Atom | None = None
    stride: Atom = ONE

    def at(self, b: Builder, offset: Atom) -> Atom:
        return b.add(self.start, b.mul(offset, self.stride))


def _axis_sizes(value: Value) -> list[Atom]:
    sizes = list(v.shape_of(value))
    while isinstance(value, Group) and issubclass(value.kind, t.Linear):
        sizes.append(i32(len(value.items)))
        value = value.items[0]
    return sizes


def _steps(b: Builder, value: Value, subscripts: Sequence[Subscript]) -> list[_Step]:
    return [
        _checked_slice(b, subscript, size)
        if isinstance(subscript, Bounds)
        else _Step(subscript if subscript.shape else _checked_index(b, subscript, size))
        for subscript, size in zip(subscripts, _axis_sizes(value), strict=False)
    ]


def _leading(value: Value, steps: list[_Step]) -> list[Atom]:
    """The indices into the value's array axes that come before any slice or array."""
    indices = []
    for step in steps[: len(v.shape_of(value))]:
        if step.length is not None or step.start.shape:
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
    if first.start.shape:
        return _gather(b, value, steps)
    if first.length is None:
        return _read(b, _component(b, v.group(value), first.start), rest)
    if first == _Step(ZERO, v.shape_of(value)[0]) and not rest:
        return value

    def row(offset: Atom) -> Value:
        return _read(b, value, [_Step(first.at(b, offset)), *rest])

    return v.stack(b, first.length, row, "slice")


def _gather(b: Builder, value: Value, steps: list[_Step]) -> Value:
    """Read at each position of the arrays of indices, of which the first step is one."""
    axes = [axis for axis, step in enumerate(steps) if step.start.shape]
    message = "the arrays of indices differ in size: {} and {}"
    written, sizes = [steps[axis].start for axis in axes], _axis_sizes(value)
    shape, arrays = elementwise.of_one_shape(b, written, len(written[0].shape), message)

    def value_at(*position: Atom) -> Value:
        picked = list(steps)
        for axis, array in zip(axes, arrays, strict=True):
            picked[axis] = _Step(_checked_index(b, b.index(v.atom(array), *position), sizes[axis]))
        return _read(b, value, picked)

    return elementwise.tabulate(b, shape, value_at, "gather")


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


def _write(b: Builder, value: Value, steps: list[_Step], new: Value) -> Value:
    if not steps:
        return new
    if any(step.length is not None for step in steps):
        return _write_slices(b, value, steps, new)
    if indices := _leading(value, steps):
        if rest := steps[len(indices) :]:
            new = _write(b, v.element(b, value, *indices), rest, new)
        updated = [
            b.update(array, indices, b.coerce(part, array.shape[len(indices) :], _MISFIT))
            for array, part in zip(v.leaves(value), v.leaves(new), strict=True)
        ]
        return v.rebuilt(value, updated)
    first, *rest = steps
    vector = v.group(value)
    return vector.with_items(
        _select(b, b.prim("eq", first.start, i32(position)), _write(b, item, rest, new), item)
        for position, item in enumerate(vector.items)
    )


def _write_slices(b: Builder, value: Value, steps: list[_Step], new: Value) -> Value:
    """One scatter of scalars over the points of the slices, so that no row is copied."""
    rank = len(v.shape_of(value))
    steps, components = steps[:rank], steps[rank:]
    lengths = tuple(step.length for step in steps if step.length is not None)

    def place(offsets: Sequence[Atom]) -> tuple[Atom, ...]:
        rest = iter(offsets)
        at = [s.start if s.length is None else s.at(b, next(rest)) for s in steps]
        return (*at, *rest)

    if components:
        for leaf in v.leaves(new):
            _check_fit(b, leaf, lengths)

        def changed(offsets: tuple[Atom, ...]) -> Value:
            if len(offsets) < len(lengths):
                return v.stack(b, lengths[len(offsets)], lambda i: changed((*offsets, i)), "update")
            old = v.element(b, value, *place(offsets))
            return _write(b, old, components, v.element(b, new, *offsets))

        return _write_slices(b, value, steps, changed(()))

    def scattered(array: Atom, part: Atom) -> Atom:
        shape = (*lengths, *array.shape[len(steps) :])
        _check_fit(b, part, shape)
        if all(map(_leaves_only_a_rim, steps, array.shape)):
            return _with_interior(b, array, [step.start for step in steps], b.reshape(part, shape))

        def point(number: Atom) -> list[Scatter]:
            offsets = b.coordinates(number, shape)
            element = b.index(part, *offsets)
            return [Scatter((element,), place(offsets), (as_array(array),), unique=True)]

        return b.par(reduce(lambda x, y: b.size(b.mul(x, y)), shape), point, "update")[0]

    return v.rebuilt(value, list(map(scattered, v.leaves(value), v.leaves(new))))


def _leaves_only_a_rim(step: _Step, size: Atom) -> bool:
    """Whether a slice evidently takes nearly all of an axis, as a stencil's does."""
    if step.length is None or step.stride is not ONE:
        return False
    if isinstance(step.length, Const) and isinstance(size, Const):
        return bool(4 * step.length.value >= 3 * size.value)
    rest = combined(_unclamped(size), _unclamped(step.length), -1)
    return rest.keys() <= {None} and rest.get(None, 0) <= _WIDEST_RIM


def _unclamped(size: Atom) -> Form:
    match prim_of(size):
        case Prim("max", (inner, Const(value=0))):
            size = inner
    return form_of(size, depth=4)


def _with_interior(b: Builder, array: Atom, starts: Sequence[Atom], part: Atom) -> Atom:
    """A map over the whole array. Unlike a scatter, it fuses with what reads `array` for `part`."""

    def element(*at: Atom) -> Atom:
        offsets = [*map(b.sub, at, starts), *at[len(starts) :]]
        tests = [b.prim("in_range", *pair) for pair in zip(offsets, part.shape, strict=True)]
        is_inside = reduce(partial(b.prim, "and"), tests)
        return b.if_(is_inside, lambda: [b.index(part, *offsets)], lambda: [b.index(array, *at)])[0]

    return v.atom(elementwise.tabulate(b, array.shape, element, "update"))


def _check_fit(b: Builder, part: Atom, shape: tuple[Atom, ...]) -> None:
    """Where there are no rows, their size does not matter."""
    is_empty: Atom = FALSE
    for wanted, actual in zip(shape, part.shape, strict=True):
        b.check(b.prim("or", is_empty, b.prim("eq", wanted, actual)), _MISFIT, wanted, actual)
        is_empty = b.prim("or", is_empty, b.prim("eq", wanted, ZERO))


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
