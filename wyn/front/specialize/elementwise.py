"""Arithmetic on whole arrays: a function on each element, and the product `@`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from wyn.front.specialize import linear
from wyn.front.specialize import values as v
from wyn.front.specialize.bindings import or_empty, with_size
from wyn.front.specialize.frames import Intrinsics, Use
from wyn.front.specialize.values import Value
from wyn.mir.builder import Builder
from wyn.mir.nodes import Reduce
from wyn.mir.values import Atom, Const, Shape


def of_one_shape(
    b: Builder, arrays: Sequence[Value], rank: int, message: str
) -> tuple[Shape, list[Value]]:
    """The first `rank` sizes of some arrays, checked to be equal, and the arrays under them."""
    shape: Shape = ()
    for axis in range(rank):
        first, *others = sizes = [v.shape_of(each)[axis] for each in arrays]
        for other in others:
            b.check(or_empty(b, b.prim("eq", first, other), shape), message, first, other)
        # A literal size lets later passes keep the array in registers.
        shape += (next((size for size in sizes if isinstance(size, Const)), first),)
        arrays = [with_size(b, each, axis, shape[axis]) for each in arrays]
    return shape, list(arrays)


def tabulate(b: Builder, shape: Shape, value_at: Callable[..., Value], label: str) -> Value:
    """The array of `value_at(*indices)`."""

    def nest(*indices: Atom) -> Value:
        if len(indices) == len(shape):
            return value_at(*indices)
        return v.stack(b, shape[len(indices)], lambda index: nest(*indices, index), label)

    return nest()


def on_each(
    b: Builder,
    function: Callable[[list[Value]], Value],
    operands: Sequence[Value],
    rank: int,
    name: str,
) -> Value:
    """`function` of the elements at each index. Operands of fewer axes are passed whole."""
    most = max(len(v.shape_of(each)) for each in operands)
    places = [k for k, each in enumerate(operands) if len(v.shape_of(each)) == most]
    # With a type parameter that is an array, the shorter operands are arrays too.
    fewer = [len(v.shape_of(each)) for k, each in enumerate(operands) if k not in places]
    depth = min(rank, most - max(fewer, default=0))
    message = f"`{name}` needs equal sizes, but got {{}} and {{}}"
    shape, arrays = of_one_shape(b, [operands[k] for k in places], depth, message)

    def value_at(*indices: Atom) -> Value:
        elements = {k: v.element(b, x, *indices) for k, x in zip(places, arrays, strict=True)}
        inner = [elements.get(k, each) for k, each in enumerate(operands)]
        return function(inner) if depth == rank else on_each(b, function, inner, rank - depth, name)

    return tabulate(b, shape, value_at, name)


def _contract(
    use: Use, add: Value, multiply: Value, zero: Value, left: Value, right: Value
) -> Value:
    b, outer, inner = use.b, v.shape_of(left), v.shape_of(right)
    if not outer:
        return linear.product(b, left, right)
    batch_rank = max(len(inner) - 2, 0)
    message = "`@` needs stacks of equal size, but got {} and {}"
    batch, (left, right) = of_one_shape(b, [left, right], batch_rank, message)
    rows, length, other = (*batch, *outer[batch_rank:-1]), outer[-1], inner[batch_rank]
    message = "`@` needs equal inner sizes, but got {} and {}"
    agrees = b.prim("eq", length, other)
    if isinstance(length, Const):
        b.check(agrees, message, length, other)
        right = with_size(b, right, batch_rank, length)
    else:  # It is the left that may have no rows, and so may take any size for them.
        b.check(or_empty(b, agrees, rows), message, length, other)
        left, length = with_size(b, left, len(rows), other), other

    def combine(first: list[Atom], second: list[Atom]) -> list[Atom]:
        return v.leaves(use.call(add, v.rebuilt(zero, first), v.rebuilt(zero, second)))

    def value_at(*indices: Atom) -> Value:
        row, column = indices[: len(rows)], indices[len(rows) :]
        operator = b.operator(v.leaves(zero), combine, commutes=True)

        def term(k: Atom) -> list[Reduce]:
            factors = (
                v.element(b, left, *row, k),
                v.element(b, right, *row[:batch_rank], k, *column),
            )
            return [Reduce(tuple(v.leaves(use.call(multiply, *factors))), operator)]

        return v.rebuilt(zero, b.par(length, term, use.label))

    return tabulate(b, (*rows, *inner[batch_rank + 1 :]), value_at, use.label)


INTRINSICS: Intrinsics = {"contract": _contract}
