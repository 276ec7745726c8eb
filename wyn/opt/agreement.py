"""Gives one name to an entry's sizes that the program compares, and that are equal in a call.

Code written with `[]` for its sizes then compiles as if it had named them: the comparisons go,
operators over those sizes merge, and adjoints need no test of range.
"""

from __future__ import annotations

from collections.abc import Sequence

from wyn.mir.builder import Builder
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Check, Function
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var


def equate_sizes(entry: Function, sizes: Sequence[int | None]) -> tuple[Function, dict[int, int]]:
    """`sizes` has the values of the first parameters, and the result is right only for some.

    Those are the ones where each position in the dictionary has the value of its partner.
    """
    positions = {param: k for k, param in enumerate(entry.body.params[: len(sizes)])}
    partners: dict[int, int] = {}

    def first(position: int) -> int:
        return first(partners[position]) if position in partners else position

    def matched(a: Atom, b: Atom, depth: int = 4) -> list[tuple[int, int]] | None:
        """The pairs of equal sizes in which two expressions differ, if that is all."""
        if a is b:
            return []
        if isinstance(a, Var) and isinstance(b, Var) and a in positions and b in positions:
            is_equal = sizes[positions[a]] == sizes[positions[b]] is not None
            return [(positions[a], positions[b])] if is_equal else None
        left, right = prim_of(a), prim_of(b)
        if not (depth and left and right and left.name == right.name):
            return None
        parts = [matched(x, y, depth - 1) for x, y in zip(left.args, right.args, strict=True)]
        return None if None in parts else [pair for part in parts for pair in part or ()]

    for statement in entry.body.walk():
        test = prim_of(statement.op.condition) if isinstance(statement.op, Check) else None
        if test is not None and test.name == "eq":
            for pair in matched(test.args[0], test.args[1]) or ():
                earlier, later = sorted(map(first, pair))
                if earlier != later:
                    partners[later] = earlier
    partners = {position: first(position) for position in partners}
    return (_Equator(entry, partners).function(entry) if partners else entry), partners


class _Equator(Rewriter):
    def __init__(self, entry: Function, partners: dict[int, int]) -> None:
        super().__init__(Builder(entry.site))
        self._partners = partners

    def parameters(self, function: Function) -> list[Var]:
        params, olds = super().parameters(function), function.body.params
        self.env.update((olds[k], params[partner]) for k, partner in self._partners.items())
        for old, param in zip(olds, params, strict=True):
            param.shape = self.atoms(old.shape)
        return params

    def function(self, function: Function) -> Function:
        params = self.parameters(function)
        self.statements(function.body.statements)
        return self.b.finish(function.name, params, self.atoms(function.body.results))
