"""The array expressions that derivative code is made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from wyn.base.scalars import I32, Scalar
from wyn.mir.builder import Builder
from wyn.mir.nodes import Atoms, Operator, Reduce
from wyn.mir.values import ONE, TRUE, Atom, Shape, Var, const

LABEL = "derivative"


def fresh_index(count: Atom) -> Var:
    return Var(I32, name="i", is_natural=True, below=count)


def tabulate(
    b: Builder, shape: Shape, element: Callable[[Atoms], Atom], label: str = LABEL
) -> Atom:
    def nest(position: Atoms) -> Atom:
        if len(position) == len(shape):
            return element(position)
        return b.map(shape[len(position)], lambda i: [nest((*position, i))], label)[0]

    return nest(())


def zeros_like(b: Builder, atom: Atom) -> Atom:
    return b.zeros(atom.scalar, atom.shape)


def plus(b: Builder, x: Atom, y: Atom) -> Atom:
    """The sum of two scalars, or of two arrays of one shape."""
    return tabulate(b, x.shape, lambda at: b.add(b.index(x, *at), b.index(y, *at)))


def masked(b: Builder, condition: Atom, value: Atom) -> Atom:
    """`value` if `condition` holds, and otherwise zero, even where `value` is NaN."""
    zero = const(value.scalar, 0)
    return tabulate(b, value.shape, lambda at: b.select(condition, b.index(value, *at), zero))


def when(b: Builder, condition: Atom, scalar: Scalar, value: Callable[[], Atom]) -> Atom:
    """A scalar that is computed only if `condition` holds, and is otherwise zero."""
    return b.if_(condition, lambda: [value()], lambda: [const(scalar, 0)])[0]


def all_of(b: Builder, conditions: Sequence[Atom]) -> Atom:
    return reduce(lambda x, y: b.prim("and", x, y), conditions) if conditions else TRUE


def within(b: Builder, indices: Sequence[Atom], shape: Shape) -> Atom:
    """Whether the indices are in range for the leading axes of `shape`."""
    return all_of(b, [b.prim("in_range", i, n) for i, n in zip(indices, shape, strict=False)])


def resized(b: Builder, array: Atom, shape: Shape) -> Atom:
    """`array`, cut or padded with zeros to `shape`."""
    if array.shape == shape:
        return array

    def element(at: Atoms) -> Atom:
        return when(b, within(b, at, array.shape), array.scalar, lambda: b.index(array, *at))

    return tabulate(b, shape, element)


def scalar_operator(b: Builder, name: str, neutral: Atom) -> Operator:
    return b.operator([neutral], lambda x, y: [b.prim(name, x[0], y[0])], commutes=True)


def addition(b: Builder, scalar: Scalar, shape: Shape = ()) -> Operator:
    return b.operator([b.zeros(scalar, shape)], lambda x, y: [plus(b, x[0], y[0])], commutes=True)


def fold(b: Builder, operator: Operator, count: Atom, term: Callable[[Var], Atom]) -> Atom:
    return b.par(count, lambda i: [Reduce((term(i),), operator)], LABEL)[0]


def sum_over(b: Builder, count: Atom, scalar: Scalar, term: Callable[[Var], Atom]) -> Atom:
    return fold(b, addition(b, scalar), count, term)


def mirrored(b: Builder, index: Atom, count: Atom) -> Atom:
    """The index as far from the end as `index` is from the start."""
    return b.sub(b.sub(count, ONE), index)


def divide_up(b: Builder, count: Atom, divisor: Atom) -> Atom:
    """The quotient, rounded up. The divisor must be positive."""
    if count is divisor or divisor is ONE:
        return count if divisor is ONE else ONE
    return b.add(b.div(b.sub(count, ONE), divisor), ONE)
