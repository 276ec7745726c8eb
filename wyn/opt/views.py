"""Restates a slice, a row, a column, a reversal or a range as an offset and strides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from wyn.base.scalars import I32
from wyn.mir.analysis.affine import slopes_of
from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import Atoms, Index, Par, Prim, Reshape
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import dependents
from wyn.mir.values import ONE, ZERO, Atom, Shape, Var


@dataclass(frozen=True, slots=True)
class Strided:
    """The element at some indices is at `offset` plus each index times its stride.

    That is a position in `flat`, an array of one axis. For a range, which has none, it is the
    element itself.
    """

    flat: Atom | None
    offset: Atom
    strides: Atoms

    def array(self, b: Builder, shape: Shape) -> Atom:
        """Emit the maps that make the array. Fusion removes them."""

        def part(axis: int, position: Atom) -> Atom:
            if axis == len(shape):
                return position if self.flat is None else b.index(self.flat, position)
            stride = self.strides[axis]
            return b.map(
                shape[axis], lambda i: [part(axis + 1, b.add(position, b.mul(i, stride)))], "view"
            )[0]

        return part(0, self.offset)


def backing(b: Builder, array: Var) -> Var | None:
    """The stored array that `array` is a view of, which may be itself; None for a range."""
    indices = tuple(Var(I32, depth=b.depth + 1) for _ in array.shape)
    found: list[Var | None] = []

    def position() -> list[Atom]:
        base, place = _locate(b, array, indices)
        found.append(base)
        return [place]

    probe = b.block(indices, position)
    varying = dependents(probe.statements, set(indices))
    is_affine = slopes_of(probe.results[0], indices, lambda atom: atom not in varying) is not None
    return found[0] if is_affine else array


def strided(b: Builder, array: Var, base: Var | None) -> Strided:
    """`array` as a view of `base`, which is its `backing` or itself."""

    def position(axis: int | None) -> Atom:
        indices = tuple(ONE if k == axis else ZERO for k in range(len(array.shape)))
        return _flat(b, indices, array.shape) if base is array else _locate(b, array, indices)[1]

    offset = position(None)
    strides = tuple(b.sub(position(axis), offset) for axis in range(len(array.shape)))
    flat = base and b.reshape(base, (b.size(reduce(b.mul, base.shape)),))
    return Strided(flat, offset, strides)


def _flat(b: Builder, indices: Sequence[Atom], shape: Shape) -> Atom:
    total: Atom = ZERO
    for index, size in zip(indices, shape, strict=True):
        total = b.add(b.mul(total, size), index)
    return total


def _locate(
    b: Builder, array: Var, indices: Atoms, copier: Rewriter | None = None
) -> tuple[Var | None, Atom]:
    """The stored array that holds an element, and its position there; or None and its value.

    `copier` has the values of the variables of any maps that `array` is inside.
    """
    copier = copier or Rewriter(b)
    statement = array.definition
    match statement and statement.op:
        case Index(whole, leading):
            return _locate(b, whole, (*copier.atoms(leading), *indices), copier)
        case Reshape(source) if len(source.shape) == len(indices):
            return _locate(b, source, indices, copier)
        case Par() as par if statement is not None and _only_addresses(par):
            value = par.body.results[statement.results.index(array)]
            read = value.definition.op if isinstance(value, Var) and value.definition else None
            inner = Rewriter(b)
            inner.env = copier.env | {par.index: indices[0]}
            inner.statements([s for s in par.body.statements if isinstance(s.op, Prim)])
            if value.shape:
                return _locate(b, as_array(value), indices[1:], inner)
            if isinstance(read, Index):
                return _locate(b, read.array, inner.atoms(read.indices), inner)
            return None, inner.atom(value)
    return array, _flat(b, indices, array.shape)


def _only_addresses(par: Par) -> bool:
    """Whether a map gives just integers that it computes, or elements that it reads at those."""
    body = par.body
    if not par.is_map or body.can_fail:
        return False
    loaded = {result for s in body.statements if not isinstance(s.op, Prim) for result in s.results}
    for statement in body.statements:
        op = statement.op
        if any(var in loaded and not var.shape for var in statement.free):
            return False
        if not (isinstance(op, Prim | Index) or (isinstance(op, Par) and _only_addresses(op))):
            return False
    return all(_is_place(value) for value in body.results)


def _is_place(value: Atom) -> bool:
    op = value.definition.op if isinstance(value, Var) and value.definition else None
    return bool(value.shape) or isinstance(op, Index) or value.scalar is I32
