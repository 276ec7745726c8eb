"""Numbers the points of several axes, so that one flat `Par` can visit them all."""

from __future__ import annotations

from collections.abc import Callable, Set

from wyn.autodiff.arrays import LABEL, addition, when
from wyn.autodiff.contributions import Axis, Bindings, Contribution
from wyn.base.scalars import I32
from wyn.mir.builder import Builder
from wyn.mir.nodes import Scan
from wyn.mir.values import ONE, ZERO, Atom, Var, i32

Points = tuple[Atom, Callable[[Atom], Bindings]]
"""How many points there are, and a function that emits the coordinates of one of them."""


def points_of(b: Builder, contribution: Contribution, used: Set[Atom]) -> Points:
    """The points of the `used` axes. A ragged axis is not padded if its extent is known."""
    dependence = contribution.dependence()
    first, *rest = (axis for axis in contribution.axes if axis.index in used)
    points: Points = first.size, lambda number: {first.index: number}
    for axis in rest:
        if axis.extent is not None and dependence.of([axis.extent]) <= used:
            points = _ragged(b, contribution, points, axis)
        else:
            points = _regular(b, points, axis)
    return points


def _regular(b: Builder, outer: Points, axis: Axis) -> Points:
    count, point = outer

    def coordinates(number: Atom) -> Bindings:
        return {**point(b.div(number, axis.size)), axis.index: b.prim("mod", number, axis.size)}

    return b.size_product(count, axis.size), coordinates


def _ragged(b: Builder, contribution: Contribution, outer: Points, axis: Axis) -> Points:
    count, point = outer

    def extent(number: Atom) -> Atom:
        assert axis.extent is not None
        (found,) = contribution.evaluate(b, point(number), [axis.extent])
        return b.prim("min", b.size(found), axis.size)

    operator = addition(b, I32)
    (ends,) = b.par(count, lambda number: [Scan((extent(number),), operator)], LABEL)

    def start(segment: Atom) -> Atom:
        return when(b, b.prim("lt", ZERO, segment), I32, lambda: b.index(ends, b.sub(segment, ONE)))

    def coordinates(number: Atom) -> Bindings:
        def halve(bit: Var, carries: list[Atom]) -> list[Atom]:
            further = b.prim("or", carries[0], b.prim("shl", ONE, bit))
            is_before = b.prim("le", b.index(ends, b.sub(further, ONE)), number)
            fits = b.prim("and", b.prim("lt", further, count), is_before)
            return [b.select(fits, further, carries[0])]

        bits = b.size(b.sub(i32(32), b.prim("clz", count)))
        (segment,) = b.loop(bits, [ZERO], halve, reverse=True)
        return {**point(segment), axis.index: b.sub(number, start(segment))}

    return b.size(start(count)), coordinates
