"""Unrolls the short loops over small arrays in which a size depends on the step.

Every size in them is then a constant, so that the arrays live in registers and need no launch.
"""

from __future__ import annotations

from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Function, Hints, Loop, Op, Par, Prim
from wyn.mir.queries import is_small, trips
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Const, i32

_MOST_STEPS = 8
_MOST_STATEMENTS = 1000


def unroll(function: Function) -> Function:
    if not any(_gains(statement.op) for statement in function.body.walk()):
        return function
    return remove_dead_code(_Unroller(Builder(function.site)).function(function))


def _gains(op: Op) -> bool:
    if not (isinstance(op, Loop) and isinstance(op.count, Const)) or op.hints != Hints():
        return False
    if not 0 < op.count.value <= _MOST_STEPS or not all(map(is_small, op.body.params)):
        return False
    statements = list(op.body.walk())
    known = {op.index}  # once the step is
    for statement in statements:
        if isinstance(statement.op, Prim) and known.issuperset(statement.free):
            known.update(statement.results)
    is_ragged = any(isinstance(s.op, Par | Loop) and trips(s.op) in known for s in statements)
    return is_ragged and op.count.value * len(statements) <= _MOST_STATEMENTS


class _Unroller(Rewriter):
    def loop(self, loop: Loop) -> list[Atom]:
        if not _gains(loop):
            return super().loop(loop)
        assert isinstance(loop.count, Const)
        steps, count = range(loop.count.value), len(loop.inits)
        carries, rows = list(self.atoms(loop.inits)), {}
        for step in reversed(steps) if loop.reverse else steps:
            values = self.inline(loop.body, [i32(step), *carries])
            carries, rows[step] = values[:count], values[count:]
        columns = zip(*(rows[step] for step in steps), strict=True)
        return [*carries, *map(self.b.literal, columns)]
