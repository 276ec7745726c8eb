"""Keeps one arm of each branch that the sizes of a class decide.

A nest is then scheduled for the code that it will run, and the other arm costs no kernels.
"""

from __future__ import annotations

from collections.abc import Sequence

from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Function, If, Statement
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Const
from wyn.schedule.distribution import has_operators
from wyn.schedule.forecast import Forecast


def decide_size_branches(function: Function, forecast: Forecast) -> Function:
    if not forecast.expected.is_certain:
        return function
    verdicts = {
        statement: verdict
        for statement in function.body.walk()
        if isinstance(op := statement.op, If)
        and _compares_sizes(op.condition)
        and all(map(has_operators, op.blocks()))
        and (verdict := forecast.predict(op.condition)) is not None
    }
    if not verdicts:
        return function
    return remove_dead_code(_Decider(function, verdicts).function(function))


def _compares_sizes(atom: Atom, depth: int = 6) -> bool:
    """A branch on any other argument would make a class of each way that it can go."""
    if isinstance(atom, Const) or atom.is_natural:
        return True
    prim = prim_of(atom)
    return bool(depth and prim and all(_compares_sizes(arg, depth - 1) for arg in prim.args))


class _Decider(Rewriter):
    def __init__(self, function: Function, verdicts: dict[Statement, bool]) -> None:
        super().__init__(Builder(function.site))
        self._verdicts = verdicts

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if statement not in self._verdicts:
            return super().rewrite(statement)
        then, otherwise = statement.op.blocks()
        return self.inline(then if self._verdicts[statement] else otherwise)
