"""Updates of a slice, launched over whole vectors of the destination.

A slice seldom starts on a vector's edge, so each of its elements would be loaded and stored alone.
Here its rows are widened to the edges, and the added points store what they found.
"""

from __future__ import annotations

from functools import reduce

from wyn.mir.analysis.affine import form_of
from wyn.mir.builder import like
from wyn.mir.nodes import Par, Scatter, Statement
from wyn.mir.queries import grid_of, has_loops
from wyn.mir.values import ONE, ZERO, Atom, i32
from wyn.schedule.launch import Account, Write
from wyn.schedule.nest import Nest, Point

QUAD = i32(4)
_DEPTH = 4


def corner_of(nest: Nest, par: Par, output: Scatter) -> list[Atom] | None:
    """Where the slice starts, if the scatter fills one of two or more axes with light scalars."""
    _, coordinates = grid_of(par)
    is_plain = not (has_loops(par.body) or any(value.shape for value in output.values))
    if not (is_plain and 1 < len(coordinates) == len(output.indices)):
        return None
    corner, b = list[Atom](), nest.b
    for index, coordinate in zip(output.indices, coordinates, strict=True):
        form = form_of(index, _DEPTH)
        terms = {var: factor for var, factor in form.items() if var and var is not coordinate}
        is_fixed = all(var.depth < par.index.depth and not nest.is_local(var) for var in terms)
        if not is_fixed or not any(var is coordinate and k == 1 for var, k in form.items() if var):
            return None
        parts = [b.mul(nest.copier.atom(var), i32(factor)) for var, factor in terms.items()]
        corner.append(reduce(b.add, [i32(form.get(None, 0)), *parts]))
    return corner


def in_quads(
    nest: Nest, statement: Statement, corner: list[Atom], starts: list[Atom]
) -> list[Atom]:
    """The destinations' rows must be a whole number of vectors long."""
    b, copier, par = nest.b, nest.copier, statement.op
    assert isinstance(par, Par) and isinstance(par.outputs[0], Scatter)
    output, (sizes, coordinates) = par.outputs[0], grid_of(par)
    grid, lows, lengths = copier.atoms(sizes), [], []
    for first, size, bound in zip(
        corner, grid, copier.atoms(output.destinations[0].shape), strict=True
    ):
        low, high = b.prim("max", first, ZERO), b.prim("min", b.add(first, size), bound)
        lows.append(b.prim("min", low, bound))
        lengths.append(b.size(b.sub(b.prim("max", high, ZERO), lows[-1])))
    quads = b.div(b.add(b.add(b.prim("mod", lows[-1], QUAD), lengths[-1]), i32(3)), QUAD)
    lows[-1] = b.mul(b.div(lows[-1], QUAD), QUAD)
    lengths[-1] = b.mul(b.mul(quads, b.prim("min", lengths[-1], ONE)), QUAD)
    arrays = list(map(like, starts))

    def body(point: Point) -> list[Write]:
        place = list(map(b.add, lows, point.after))
        *rows, column = map(b.sub, place, corner)
        at = [*rows, b.prim("min", b.prim("max", column, ZERO), b.sub(grid[-1], ONE))]
        given = {var: index for var, index in zip(coordinates, at, strict=True) if var}
        copier.env.update({par.index: b.flat_index(at, grid), **given})
        copier.statements([s for s in par.body.statements if given.keys().isdisjoint(s.results)])
        olds = [b.index(array, *point.nest, *place) for array in arrays]
        values = copier.atoms(output.values)
        news = copier.inline(output.operator.body, [*olds, *values]) if output.operator else values
        is_real = b.prim("eq", column, at[-1])
        return [
            Write(k, (*point.nest, *place), b.prim("select", is_real, new, old))
            for k, (new, old) in enumerate(zip(news, olds, strict=True))
        ]

    account = Account(par.label, "a thread for each element", (statement.site,))
    return nest.launch(
        account,
        statement.free,
        body,
        list(map(like, starts)),
        inits=starts,
        after=tuple(lengths),
        working=list(enumerate(arrays)),
    )
