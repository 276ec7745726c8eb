"""Makes a table of the costly work in an inner operator that follows only that operator's index.

In all-pairs code, each element's norm or mean is otherwise computed again for every pair. The table
is the same in each iteration of the outer operator or loop, and so hoisting takes it out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Atoms, Block, Function, If, Loop, Par, Statement
from wyn.mir.queries import has_loops, needed_with_checks
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import dependents
from wyn.mir.values import Atom, Var
from wyn.opt.invariants import is_costly, is_tiny


@dataclass(frozen=True, slots=True)
class _Table:
    costly: list[Statement]
    statements: list[Statement]  # all that do not depend on the outer iteration


def with_tables(function: Function) -> Function:
    outers = (s.op for s in function.body.walk() if isinstance(s.op, Par | Loop))
    tables = dict(
        found
        for outer in outers
        for found in _tables(outer.body, {*outer.body.params, *outer.body.sizes})
    )
    return remove_dead_code(_Tabulator(function, tables).function(function)) if tables else function


def _tables(block: Block, varying: set[Var]) -> Iterator[tuple[Par, _Table]]:
    for statement in block.statements:
        if varying.isdisjoint(statement.free):
            continue
        op = statement.op
        if isinstance(op, If):
            for branch in op.blocks():
                yield from _tables(branch, varying)
        elif isinstance(op, Par) and op.size not in varying and has_loops(op.body):
            changing = dependents(op.body.statements, varying)
            steady = [s for s in op.body.statements if changing.isdisjoint(s.free)]
            own = dependents(steady, {op.index})
            costly = [s for s in steady if not own.isdisjoint(s.free) and _repays(s, op, varying)]
            if costly:
                yield op, _Table(costly, steady)
        varying.update(statement.results, statement.sizes)


def _repays(statement: Statement, par: Par, varying: set[Var]) -> bool:
    """Whether it is much work for each value that it gives, and those are few."""
    if not is_costly(statement) or is_tiny(statement):
        return False
    shapes = [result.shape for result in statement.results if result.shape]
    is_regular = all(
        len(s) == 1 and s[0].depth < par.index.depth and s[0] not in varying for s in shapes
    )
    return not shapes or (is_regular and any(map(has_loops, statement.op.blocks())))


class _Tabulator(Rewriter):
    def __init__(self, function: Function, tables: dict[Par, _Table]) -> None:
        super().__init__(Builder(function.site))
        self._tables = tables
        self._entries: dict[Atom, tuple[Atom, Var]] = {}  # a table, and the index into it

    def par(self, par: Par) -> list[Atom]:
        if (table := self._tables.get(par)) is None:
            return super().par(par)
        results = [result for statement in table.costly for result in statement.results]

        def entry(index: Var) -> Atoms:
            self.bind([par.index], [index])
            self.statements(needed_with_checks(Block((), table.statements, ()), results))
            return self.atoms(results)

        outer = self._entries
        arrays = self.b.map(self.atom(par.size), entry, par.label)
        self._entries = outer | {r: (a, par.index) for r, a in zip(results, arrays, strict=True)}
        values = super().par(par)
        self._entries = outer
        return values

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if not statement.results or statement.results[0] not in self._entries:
            return super().rewrite(statement)
        entries = map(self._entries.__getitem__, statement.results)
        return [self.b.index(array, self.atom(index)) for array, index in entries]
