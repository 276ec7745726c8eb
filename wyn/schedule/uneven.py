"""Shares out the long rows of a map whose elements reduce as many values as the data says.

A row is *long* if it has more than a set part of all the data, so there are few. Those are cut into
pieces, and one map reduces every piece. The original map then combines a long row's pieces, and
reduces any other row itself. The host never learns how many pieces there are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wyn.mir.analysis import cost
from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Check, Function, Index, Output, Par, Prim, Reduce, Scan, Statement
from wyn.mir.queries import has_loops
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import ONE, ZERO, Atom, Var, i32
from wyn.schedule.estimates import ceil_div
from wyn.schedule.forecast import Forecast

_LEAST_DATA = 1 << 17
_MOST_LONG_ROWS, _SHORTEST_LONG_ROW = 4096, 256
_WHOLE_PIECES, _SHORTEST_PIECE = 1024, 2048


@dataclass(frozen=True, slots=True)
class _Rows:
    """A map, where its body has the reduction, and the length of the data that this reads."""

    outer: Par
    position: int
    data: Atom


def share_long_rows(function: Function, forecast: Forecast) -> Function:
    found = {
        statement: rows
        for statement in _on_host(function.body.statements)
        if (rows := _uneven_rows(statement)) is not None
        and forecast.predict(forecast.prim("le", i32(_LEAST_DATA), rows.data))
    }
    if not found:
        return function
    return remove_dead_code(_Sharer(function, found).function(function))


def _on_host(statements: Sequence[Statement]) -> list[Statement]:
    blocks = (block for s in statements if not isinstance(s.op, Par) for block in s.op.blocks())
    return [*statements, *(inner for block in blocks for inner in _on_host(block.statements))]


def _uneven_rows(statement: Statement) -> _Rows | None:
    outer = statement.op
    if not isinstance(outer, Par):
        return None
    shared = set(outer.body.free)
    for position, own in enumerate(outer.body.statements):
        inner = own.op
        if isinstance(inner, Prim | Index | Check):
            continue
        if not isinstance(inner, Par) or has_loops(inner.body) or any(r.shape for r in own.results):
            return None
        if cost.roughly(inner.size, lambda size: size in shared or not isinstance(size, Var)):
            return None
        loads = (s.op for s in inner.body.walk() if isinstance(s.op, Index))
        data = next((load.array.shape[0] for load in loads if load.array in shared), None)
        return None if data is None else _Rows(outer, position, data)
    return None


class _Sharer(Rewriter):
    def __init__(self, function: Function, found: dict[Statement, _Rows]) -> None:
        super().__init__(Builder(function.site))
        self._found = found

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if statement not in self._found:
            return super().rewrite(statement)
        b, rows = self.b, self._found[statement]
        outer, data, count = rows.outer, self.atom(rows.data), self.atom(rows.outer.size)
        before, (reduction, *after) = (
            outer.body.statements[: rows.position],
            outer.body.statements[rows.position :],
        )
        inner = reduction.op
        assert isinstance(inner, Par)
        limit = b.prim("max", b.div(data, i32(_MOST_LONG_ROWS)), i32(_SHORTEST_LONG_ROW))
        length = b.prim("max", b.div(data, i32(_WHOLE_PIECES)), i32(_SHORTEST_PIECE))
        # Rows that overlap may need more pieces than this. The last ones are then not shared out.
        room = b.add(b.div(data, length), b.prim("min", count, b.div(data, limit)))
        room = b.select(b.prim("eq", count, ZERO), ZERO, room)
        full = b.add(room, ONE)

        def enter(row: Atom) -> Atom:
            """Emit a row's first statements, and give its number of pieces."""
            self.bind([outer.index], [row])
            self.statements(before)
            size = self.atom(inner.size)
            wanted = b.prim("min", ceil_div(b, size, length), full)
            return b.select(b.prim("lt", limit, size), wanted, ZERO)

        def reduced(first: Atom, number: Atom) -> list[Atom]:
            operators = self.operators(inner)

            def outputs(offset: Var) -> list[Output]:
                self.inline(inner.body, [b.add(first, offset)])
                return list(map(self.output, inner.outputs, operators))

            return b.par(b.size(number), outputs, inner.label)

        capped = b.operator(
            [ZERO], lambda x, y: [b.prim("min", b.add(*x, *y), full)], commutes=True
        )
        (ends,) = b.par(count, lambda row: [Scan((enter(row),), capped)], outer.label)

        def piece(number: Var) -> list[Atom]:
            row = b.prim("min", _first_above(b, ends, number), b.sub(count, ONE))
            pieces, end = enter(row), b.index(ends, row)
            first = b.mul(b.sub(number, b.sub(end, pieces)), length)
            size = b.prim("min", b.sub(self.atom(inner.size), first), length)
            is_real = b.prim("and", b.prim("lt", number, end), b.prim("lt", end, full))
            return reduced(first, b.select(is_real, size, ZERO))

        partials = b.map(b.size(room), piece, inner.label)
        operators = self.operators(outer)

        def element(row: Var) -> list[Output]:
            pieces, end = enter(row), b.index(ends, row)

            def combined() -> list[Atom]:
                own = [operator for operator in self.operators(inner) if operator]

                def outputs(offset: Var) -> list[Output]:
                    values = (
                        b.index(array, b.add(b.sub(end, pieces), offset)) for array in partials
                    )
                    return [Reduce(tuple(next(values) for _ in op.neutral), op) for op in own]

                return b.par(b.size(pieces), outputs, inner.label)

            is_shared = b.prim("and", b.prim("lt", ZERO, pieces), b.prim("lt", end, full))
            totals = b.if_(is_shared, combined, lambda: reduced(ZERO, self.atom(inner.size)))
            self.bind(reduction.results, totals)
            self.statements(after)
            return list(map(self.output, outer.outputs, operators))

        return b.par(count, element, outer.label)


def _first_above(b: Builder, rising: Atom, value: Atom) -> Atom:
    """The first index whose element is above `value`, or the length. It is found bit by bit."""
    (count,) = rising.shape

    def step(bit: Var, found: list[Atom]) -> list[Atom]:
        further = b.add(found[0], b.prim("shl", ONE, bit))
        last = b.index(rising, b.sub(b.prim("min", further, count), ONE))
        goes_on = b.prim("and", b.prim("le", further, count), b.prim("le", last, value))
        return [b.select(goes_on, further, found[0])]

    return b.loop(b.size(b.sub(i32(32), b.prim("clz", count))), [ZERO], step, reverse=True)[0]
