"""Finds where a kernel may overwrite an array in place.

Each array is traced to the allocations that may back it. An update takes its array over if the
code at hand owns all of those, and nothing that they back is needed afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence

from wyn.mir.nodes import Block, If, Index, Literal, Loop, Par, Reshape, Statement
from wyn.mir.queries import is_table, overwritten
from wyn.mir.values import Atom, Var

_Roots = frozenset[Atom]


class Ownership:
    def __init__(self, body: Block, owned: Sequence[Var]) -> None:
        self._takeable: set[tuple[Statement, Atom]] = set()
        self._roots: dict[Atom, _Roots] = {}
        if any(map(overwritten, body.walk())):
            self._visit(body, set(owned), set())

    def can_take(self, statement: Statement, array: Atom) -> bool:
        return (statement, array) in self._takeable

    def _of(self, atom: Atom) -> _Roots:
        return self._roots.get(atom) or frozenset([atom])

    def _visit(self, block: Block, owned: set[Atom], needed_after: set[Atom]) -> None:
        """`needed_after` holds the arrays that the blocks around this one use later."""
        last_use: dict[Atom, int] = {}
        for position, statement in enumerate(block.statements):
            last_use.update((var, position) for var in statement.free if var.shape)
        last_use.update((atom, len(block.statements)) for atom in block.results if atom.shape)
        bound: set[Atom] = {*block.free, *block.params}
        for position, statement in enumerate(block.statements):
            op = statement.op
            if overwritten(statement) or isinstance(op, If):
                later = {a for a, last in last_use.items() if last > position and a in bound}
                self._statement(statement, owned, needed_after | later)
            if isinstance(op, Loop):
                self._visit(op.body, set(op.carries), set())
            elif isinstance(op, Par):
                for inner in op.blocks():
                    self._visit(inner, set(), set())
            elif isinstance(op, Index | Reshape):
                self._roots[statement.results[0]] = self._of(op.array)
            if not isinstance(op, Literal) or not is_table(op):
                owned.update(statement.results)
            bound.update(statement.results)

    def _statement(self, statement: Statement, owned: set[Atom], later: set[Atom]) -> None:
        op = statement.op
        if isinstance(op, If):
            for branch in op.blocks():
                self._visit(branch, owned, later)
            pairs = zip(statement.results, op.then.results, op.otherwise.results, strict=True)
            self._roots.update((r, self._of(a) | self._of(b)) for r, a, b in pairs if r.shape)
            return
        used = [*op.operands(), *(var for block in op.blocks() for var in block.free)]
        for array in overwritten(statement):
            roots = self._of(array)
            others = [*used, *later]
            others.remove(array)
            if roots <= owned and all(roots.isdisjoint(self._of(a)) for a in others if a.shape):
                self._takeable.add((statement, array))
