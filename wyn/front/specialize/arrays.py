"""The intrinsics that make and rearrange arrays."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.front.specialize import elementwise, linear, sums
from wyn.front.specialize import values as v
from wyn.front.specialize.bindings import or_empty
from wyn.front.specialize.frames import Intrinsics, Use
from wyn.front.specialize.values import Value
from wyn.mir.builder import Builder
from wyn.mir.sizes import UNEQUAL_ROWS
from wyn.mir.values import ZERO, Atom, Const, unwritten


def literal(b: Builder, items: Sequence[Value]) -> Value:
    """An array of one or more items."""
    columns = zip(*map(v.leaves, sums.aligned(b, *items)), strict=True)
    return v.rebuilt(items[0], map(b.literal, columns))


def _generate(use: Use, count: Atom, row: Value) -> Value:
    return sums.generate(use.b, use.b.size(count), lambda index: use.call(row, index), use.label)


def _unwritten(use: Use, count: Atom, like: Value) -> Value:
    b = use.b
    return v.map_leaves(
        like, lambda leaf: b.full((b.size(count), *leaf.shape[1:]), unwritten(leaf.scalar))
    )


def _flatten(use: Use, array: Value) -> Value:
    b = use.b
    length = b.size_product(*v.shape_of(array)[:2])
    return v.map_leaves(array, lambda leaf: b.reshape(leaf, (length, *leaf.shape[2:])))


def _unflatten(use: Use, rows: Atom, columns: Atom, array: Value) -> Value:
    b, length = use.b, v.shape_of(array)[0]
    message = "cannot unflatten to {} rows of {}: the array has {} elements"
    b.check(b.prim("le", ZERO, b.prim("min", rows, columns)), message, rows, columns, length)
    shape = b.size(rows), b.size(columns)
    b.check(b.prim("eq", b.size_product(*shape), length), message, rows, columns, length)
    return v.map_leaves(array, lambda leaf: b.reshape(leaf, (*shape, *leaf.shape[1:])))


def _move_axis(use: Use, axis: Const, array: Value) -> Value:
    return _moved(use, axis.value, array)


def _moved(use: Use, axis: int, array: Value) -> Value:
    b, shape = use.b, v.shape_of(array)
    sizes = (shape[axis], *shape[:axis])

    def value_at(moved: Atom, *others: Atom) -> Value:
        return v.element(b, array, *others, moved)

    return elementwise.tabulate(b, sizes, value_at, use.label) if axis else array


def _transpose(use: Use, value: Value) -> Value:
    return _moved(use, 1, value) if v.shape_of(value) else linear.transposed(value)


def _concat(use: Use, first: Value, second: Value) -> Value:
    b = use.b
    if v.shape_of(first)[0] is ZERO:
        return second
    if v.shape_of(second)[0] is ZERO:
        return first
    first, second = sums.aligned(b, first, second)
    pairs = [_with_equal_rows(b, *p) for p in zip(v.leaves(first), v.leaves(second), strict=True)]
    return joined(b, [v.rebuilt(first, side) for side in zip(*pairs, strict=True)], use.label)


def _with_equal_rows(b: Builder, first: Atom, second: Atom) -> tuple[Atom, Atom]:
    lengths = first.shape[0], second.shape[0]
    row = []
    for left, right in zip(first.shape[1:], second.shape[1:], strict=True):
        if left is not right:
            b.check(or_empty(b, b.prim("eq", left, right), lengths), UNEQUAL_ROWS, left, right)
            left = b.select(b.prim("eq", lengths[0], ZERO), right, left)
        row.append(left)
    return b.reshape(first, (lengths[0], *row)), b.reshape(second, (lengths[1], *row))


def joined(b: Builder, arrays: Sequence[Value], label: str) -> Value:
    """One or more arrays of equal rows, end to end."""
    if len(arrays) == 1:
        return arrays[0]
    starts: list[Atom] = [ZERO]
    for array in arrays:
        length = v.shape_of(array)[0]
        total = b.add(starts[-1], length)
        message = "an array of {} plus {} elements is too long"
        b.check(b.prim("le", ZERO, total), message, starts[-1], length)
        starts.append(b.size(total))

    def find(index: Atom, low: int, high: int) -> Value:
        if high - low == 1:
            return v.element(b, arrays[low], b.sub(index, starts[low]))
        middle = (low + high) // 2
        is_before = b.prim("lt", index, starts[middle])
        return v.choose(
            b, is_before, lambda: find(index, low, middle), lambda: find(index, middle, high)
        )

    return v.stack(b, starts[-1], lambda index: find(index, 0, len(arrays)), label)


INTRINSICS: Intrinsics = {
    "length": lambda _, array: v.shape_of(array)[0],
    "at": lambda use, array, index: v.element(use.b, array, index),
    "generate": _generate,
    "unwritten": _unwritten,
    "first_part": lambda use, count, array: use.machine.first_part(array, count),
    **dict.fromkeys(("zip", "zip3", "zip4", "zip5"), lambda _, *arrays: v.pair(*arrays)),
    **dict.fromkeys(("unzip", "unzip3", "unzip4", "unzip5"), lambda _, array: array),
    "flatten": _flatten,
    "unflatten": _unflatten,
    "move_axis": _move_axis,
    "transpose": _transpose,
    "concat": _concat,
}
