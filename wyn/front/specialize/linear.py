"""Linear algebra on small vectors and matrices, written out on their components."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial, reduce

from wyn.front.specialize import values as v
from wyn.front.specialize.frames import Intrinsics, Use
from wyn.front.specialize.values import Group, Value
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.values import Atom, const


def _columns(matrix: Value) -> list[list[Atom]]:
    return [v.leaves(column) for column in v.group(matrix).items]


def _matrix(columns: Iterable[Iterable[Atom]]) -> Group:
    return Group(t.Matrix, tuple(Group(t.Vector, tuple(column)) for column in columns))


def _dot(b: Builder, left: Sequence[Atom], right: Sequence[Atom]) -> Atom:
    return reduce(b.add, map(b.mul, left, right))


def is_product(operands: Sequence[Value]) -> bool:
    """Whether `*` on them is the product of linear algebra."""
    kinds = [operand.kind for operand in operands if isinstance(operand, Group)]
    return len(kinds) == 2 and t.Matrix in kinds


def product(b: Builder, left: Value, right: Value) -> Value:
    whole = v.group(right)
    if whole.kind is t.Matrix:
        return Group(v.group(left).kind, tuple(product(b, left, column) for column in whole.items))
    if v.group(left).kind is t.Vector:
        return _dot(b, v.leaves(left), v.leaves(right))
    rows = zip(*_columns(left), strict=True)
    return Group(t.Vector, tuple(_dot(b, row, v.leaves(right)) for row in rows))


def transposed(matrix: Value) -> Value:
    return _matrix(zip(*_columns(matrix), strict=True))


def _cofactor(b: Builder, columns: list[list[Atom]], column: int, row: int) -> Atom:
    minor = [each[:row] + each[row + 1 :] for k, each in enumerate(columns) if k != column]
    value = _determinant(b, minor)
    return b.prim("neg", value) if (column + row) % 2 else value


def _determinant(b: Builder, columns: list[list[Atom]]) -> Atom:
    if len(columns) == 1:
        return columns[0][0]
    return _dot(b, columns[0], [_cofactor(b, columns, 0, row) for row in range(len(columns))])


def _inverse(use: Use, matrix: Value) -> Value:
    b, columns = use.b, _columns(matrix)
    determinant, axis = _determinant(b, columns), range(len(columns))
    scale = b.div(const(determinant.scalar, 1), determinant)
    return _matrix([b.mul(_cofactor(b, columns, r, c), scale) for r in axis] for c in axis)


def _largest_magnitude(use: Use, matrix: Value) -> Value:
    b = use.b
    sizes = [b.prim("abs", b.prim("stop_gradient", x)) for x in v.leaves(matrix)]
    return reduce(partial(b.prim, "max"), sizes)


def _outer(use: Use, left: Value, right: Value) -> Value:
    return _matrix([use.b.mul(x, y) for x in v.leaves(left)] for y in v.leaves(right))


INTRINSICS: Intrinsics = {
    "component_sum": lambda use, vector: reduce(use.b.add, v.leaves(vector)),
    "largest_magnitude": _largest_magnitude,
    "determinant": lambda use, matrix: _determinant(use.b, _columns(matrix)),
    "inverse_by_cofactors": _inverse,
    "outer": _outer,
}
