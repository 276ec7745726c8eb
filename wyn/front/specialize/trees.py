"""The intrinsics on trees, whose structure is all known at compile time."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from wyn.front.specialize import arrays, packing, sums
from wyn.front.specialize import values as v
from wyn.front.specialize.frames import Intrinsics, Use
from wyn.front.specialize.values import Value
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.values import ONE, ZERO, Atom, Shape, i32


def _map_floats(tree: Value, change: Callable[[Value], Value]) -> Value:
    """Change each of a tree's leaves, of which a vector or matrix is one."""
    if packing.is_packable(tree):
        return change(tree) if v.leaves(tree)[0].scalar.is_float else tree
    whole = v.group(tree)
    if whole.kind is t.Sum:
        return tree
    return whole.with_items([_map_floats(item, change) for item in whole.items])


def _floats(tree: Value) -> list[Value]:
    found: list[Value] = []

    def note(leaf: Value) -> Value:
        found.append(leaf)
        return leaf

    _map_floats(tree, note)
    return found


def _full_shape(leaf: Value) -> Shape:
    return (*v.shape_of(leaf), *map(i32, packing.dimensions(leaf)))


def _count(b: Builder, leaf: Value) -> Atom:
    return reduce(b.size_product, _full_shape(leaf) or [ONE])


def _flat(b: Builder, leaf: Value) -> Atom:
    array = packing.packed(b, leaf)
    return b.reshape(array, (_count(b, leaf),)) if array.shape else b.literal([array])


def _each_float(use: Use, function: Value, *operands: Atom) -> Atom:
    b, shape = use.b, operands[0].shape
    if not shape:
        return v.atom(use.call(function, *operands))

    def row(index: Atom) -> list[Atom]:
        return [_each_float(use, function, *(b.index(each, index) for each in operands))]

    return b.map(shape[0], row, use.label)[0]


def _tree_map(use: Use, function: Value, tree: Value) -> Value:
    return _map_floats(tree, lambda x: v.map_leaves(x, lambda a: _each_float(use, function, a)))


def _tree_zip_with(use: Use, function: Value, first: Value, second: Value) -> Value:
    others = iter([atom for leaf in _floats(second) for atom in v.leaves(leaf)])
    message = "the trees' leaves differ in size: {} and {}"

    def combined(left: Atom) -> Atom:
        return _each_float(use, function, left, use.b.coerce(next(others), left.shape, message))

    return _map_floats(first, lambda leaf: v.map_leaves(leaf, combined))


def _tree_fold(use: Use, function: Value, total: Value, tree: Value) -> Value:
    for leaf in _floats(tree):
        total = use.call(function, total, _flat(use.b, leaf))
    return total


def _tree_size(use: Use, tree: Value) -> Atom:
    zero: Atom = ZERO
    return reduce(use.b.add, [_count(use.b, leaf) for leaf in _floats(tree)], zero)


def _tree_flatten(use: Use, tree: Value) -> Value:
    flats = [_flat(use.b, leaf) for leaf in _floats(tree)]
    return arrays.joined(use.b, flats or [sums.blank(use.b, t.array(use.types[1]))], use.label)


def _tree_unflatten(use: Use, like: Value, flat: Atom) -> Value:
    b, sizes = use.b, (_tree_size(use, like), flat.shape[0])
    b.check(b.prim("eq", *sizes), "the tree has {} floats, but the array has {}", *sizes)
    offset: Atom = ZERO

    def taken(leaf: Value) -> Value:
        nonlocal offset
        start, count, shape = offset, _count(b, leaf), _full_shape(leaf)
        offset = b.add(start, count)
        if not shape:
            return b.index(flat, start)
        (part,) = b.map(count, lambda i: [b.index(flat, b.add(start, i))], use.label)
        return packing.unpacked(b, b.reshape(part, shape), packing.dimensions(leaf))

    return _map_floats(like, taken)


INTRINSICS: Intrinsics = {
    "tree_map": _tree_map,
    "tree_zip_with": _tree_zip_with,
    "tree_fold": _tree_fold,
    "tree_size": _tree_size,
    "tree_flatten": _tree_flatten,
    "tree_unflatten": _tree_unflatten,
}
