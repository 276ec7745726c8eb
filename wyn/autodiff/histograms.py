"""A histogram with any operator, as a stable sort by bin and a segmented scan."""

from __future__ import annotations

from wyn.autodiff.arrays import LABEL, addition, mirrored, within
from wyn.autodiff.slices import copy_slice
from wyn.base.scalars import I32
from wyn.mir.builder import Builder, as_array
from wyn.mir.nodes import Atoms, Operator, Output, Par, Scan, Scatter
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import FALSE, ONE, ZERO, Atom, Var, i32


def by_sorting(copier: Rewriter, par: Par) -> list[Atom]:
    """Emit the equivalent of a `Par` whose one output is a histogram."""
    b, (output,) = copier.b, par.outputs
    assert isinstance(output, Scatter) and output.operator is not None
    operator, size = output.operator, copier.atom(par.size)
    destinations = tuple(map(as_array, copier.atoms(output.destinations)))
    places = destinations[0].shape[: len(output.indices)]
    bins = _flat(b, places, (places[0], *[ZERO] * (len(places) - 1)))

    def indices_at(index: Atom) -> Atoms:
        return copy_slice(copier, par.body, [index], output.indices)

    def key(index: Var) -> list[Atom]:
        at = indices_at(index)
        return [b.select(within(b, at, places), _flat(b, places, at), bins), index]

    keys, order = _sorted(b, b.map(size, key, par.label), bins)

    def differs(rank: Atom, step: int) -> Atom:
        other = b.add(rank, i32(step))
        is_edge = b.prim("not", b.prim("in_range", other, size))
        return b.prim("or", is_edge, b.prim("ne", b.index(keys, rank), b.index(keys, other)))

    def element(rank: Var) -> list[Atom]:
        """Each bin's first element takes in what the bin held. Skipped ones are neutral."""
        neutral, starts = copier.atoms(operator.neutral), differs(rank, -1)

        def counted() -> list[Atom]:
            copier.inline(par.body, [b.index(order, rank)])
            values = copier.atoms(output.values)
            at = copier.atoms(output.indices)
            return b.if_(
                starts,
                lambda: copier.inline(
                    operator.body, [*(b.index(array, *at) for array in destinations), *values]
                ),
                lambda: values,
            )

        return [starts, *b.if_(b.prim("lt", b.index(keys, rank), bins), counted, lambda: neutral)]

    segmented = _segmented(copier, operator)
    _, *totals = b.par(size, lambda rank: [Scan(tuple(element(rank)), segmented)], par.label)

    def write(rank: Var) -> list[Output]:
        first, *rest = indices_at(b.index(order, rank))
        at = (b.select(differs(rank, 1), first, i32(-1)), *rest)
        return [Scatter(tuple(b.index(t, rank) for t in totals), at, destinations, unique=True)]

    return b.par(size, write, par.label)


def _flat(b: Builder, shape: Atoms, indices: Atoms) -> Atom:
    flat = indices[0]
    for index, size in zip(indices[1:], shape[1:], strict=True):
        flat = b.add(b.mul(flat, size), index)
    return flat


def _segmented(copier: Rewriter, operator: Operator) -> Operator:
    """`operator` on values that each follow a flag, which starts a segment."""
    b = copier.b

    def combine(left: list[Atom], right: list[Atom]) -> list[Atom]:
        values = b.if_(
            right[0], lambda: right[1:], lambda: copier.inline(operator.body, left[1:] + right[1:])
        )
        return [b.prim("or", left[0], right[0]), *values]

    return b.operator([FALSE, *copier.atoms(operator.neutral)], combine)


def _sorted(b: Builder, columns: list[Atom], largest: Atom) -> list[Atom]:
    """The columns, in the order of the first, whose values lie from 0 to `largest`."""
    (size,) = columns[0].shape

    def split(bit: Var, current: list[Atom]) -> list[Atom]:
        def digit(index: Atom) -> Atom:
            return b.prim("and", b.prim("shr", b.index(current[0], index), bit), ONE)

        count = addition(b, I32)
        (ones,) = b.par(size, lambda index: [Scan((digit(index),), count)], LABEL)
        blanks = tuple(as_array(b.zeros(I32, (size,))) for _ in current)

        def move(index: Var) -> list[Output]:
            so_far = b.index(ones, index)
            later = b.sub(b.index(ones, b.sub(size, ONE)), so_far)
            is_one = b.prim("eq", digit(index), ONE)
            place = b.select(is_one, mirrored(b, later, size), b.sub(index, so_far))
            values = tuple(b.index(column, index) for column in current)
            return [Scatter(values, (place,), blanks, unique=True)]

        return b.par(size, move, LABEL)

    return b.loop(b.size(b.sub(i32(32), b.prim("clz", largest))), columns, split)
