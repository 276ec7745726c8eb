"""Brings a reduction out of the operators around it, so that its own axis can be split.

Column sums are a map over columns of a reduction over rows, which needs the matrix whole. As one
reduction of whole rows they need only a chunk of rows at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from wyn.mir.nodes import Atoms, Output, Par, Reduce, Statement
from wyn.mir.sizes import needed_for
from wyn.mir.values import Atom, Var
from wyn.streaming.split.pieces import Cutter, Piece, cut
from wyn.streaming.split.windows import access_of

_Nest = list[tuple[Statement, Par]]
"""Operators, each in the body of the one before."""


def interchanged(statement: Statement, par: Par, whole: set[Var]) -> Piece | None:
    """`statement`, with the first reduction over rows of one of `whole` done beforehand."""
    nest = _find([(statement, par)], whole)
    if nest is None:
        return None
    return cut("interchanged", statement.site, statement.free, _Interchange(nest).emit)


def _find(nest: _Nest, whole: set[Var]) -> _Nest | None:
    outside = nest[0][0].free

    def is_fixed(sizes: Sequence[Atom]) -> bool:
        return all(size in outside for size in sizes if isinstance(size, Var))

    for statement in nest[-1][1].body.statements:
        par = statement.op
        if not isinstance(par, Par) or not is_fixed([par.size]):
            continue
        deeper = [*nest, (statement, par)]
        if (
            all(isinstance(output, Reduce) for output in par.outputs)
            and all(is_fixed(result.shape) for result in statement.results)
            and any(window.array in whole for window in access_of(statement, par).windows)
        ):
            return deeper
        if found := _find(deeper, whole):
            return found
    return None


class _Interchange:
    def __init__(self, nest: _Nest) -> None:
        self._statement = nest[0][0]
        self._outer = [par for _, par in nest[:-1]]
        self._reduction, self._par = nest[-1]

    def emit(self, cutter: Cutter) -> Sequence[Atom]:
        b = cutter.b
        b.site = self._reduction.site
        totals = [array for output in self._par.outputs for array in self._reduce(cutter, output)]
        indices = [par.index for par in self._outer]
        cutter.replaced[self._reduction] = lambda _: [
            b.index(array, *cutter.atoms(indices)) for array in totals
        ]
        b.site = self._statement.site
        return cutter.rewrite(self._statement)

    def _reduce(self, cutter: Cutter, output: Output) -> list[Atom]:
        assert isinstance(output, Reduce)
        b, par, old = cutter.b, self._par, output.operator

        def combine(left: list[Atom], right: list[Atom]) -> Sequence[Atom]:
            def elements(at: Atoms) -> list[Atom]:
                return cutter.inline(old.body, [b.index(a, *at) for a in (*left, *right)])

            return self._everywhere(cutter, old.body.free, elements)

        def row(index: Var) -> list[Output]:
            def elements(_: Atoms) -> Atoms:
                cutter.inline(par.body, [index])
                return cutter.atoms(output.values)

            return [Reduce(tuple(self._everywhere(cutter, par.body.free, elements)), operator)]

        neutral = self._everywhere(cutter, old.neutral, lambda _: cutter.atoms(old.neutral))
        operator = b.operator(neutral, combine, commutes=old.commutes)
        return b.par(cutter.atom(par.size), row, par.label)

    def _everywhere(
        self, cutter: Cutter, needs: Sequence[Atom], body: Callable[[Atoms], Sequence[Atom]]
    ) -> Sequence[Atom]:
        """Arrays of what `body` gives at each point of the outer operators, with `needs` bound."""
        wanted = list(needs)
        levels: list[list[Statement]] = []
        for par in reversed(self._outer):
            levels.insert(0, needed_for(par.body.statements, wanted))
            wanted += [var for statement in levels[0] for var in statement.free]

        def level(at: Atoms) -> Sequence[Atom]:
            if len(at) == len(levels):
                return body(at)
            par = self._outer[len(at)]

            def point(index: Var) -> Sequence[Atom]:
                cutter.bind([par.index], [index])
                cutter.statements(levels[len(at)])
                return level((*at, index))

            return cutter.b.map(cutter.atom(par.size), point, par.label)

        return level(())
