"""Flattens deep nests of scalar branches for reverse mode.

The backward code of a branch runs it again, so code would grow with the square of the depth. Scalar
code is total, and the guard of a `select` keeps the derivative of a side that is not taken at zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from wyn.autodiff.slices import copy_block
from wyn.autodiff.views import is_scalar_code
from wyn.mir.builder import Builder
from wyn.mir.nodes import Block, Check, If, Statement
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import FALSE, Atom, const

_DEEPEST = 4


def with_shallow_branches(b: Builder, body: Block) -> Block:
    depths: dict[Statement, int] = {}
    for statement in reversed([s for s in body.walk() if isinstance(s.op, If)]):
        inner = (s for block in statement.op.blocks() for s in block.statements)
        depths[statement] = 1 + max((depths.get(s, 0) for s in inner), default=0)
    deep = {s for s, depth in depths.items() if depth > _DEEPEST and is_scalar_code(s)}
    return copy_block(_Flattener(b, deep), body) if deep else body


class _Flattener(Rewriter):
    def __init__(self, b: Builder, deep: set[Statement]) -> None:
        super().__init__(b)
        self._deep = deep
        self._is_skipped: Atom = FALSE  # whether the original would not have got here

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        b, op, is_skipped = self.b, statement.op, self._is_skipped
        if isinstance(op, Check):
            holds = b.prim("or", is_skipped, self.atom(op.condition))
            b.check(holds, op.message, *self.atoms(op.args))
            return []
        if not isinstance(op, If):
            return super().rewrite(statement)
        if statement not in self._deep:  # a guard does not reach into a branch
            zeros = [const(result.scalar, 0) for result in statement.results]
            return b.if_(is_skipped, lambda: zeros, partial(super().rewrite, statement))
        condition, sides = self.atom(op.condition), []
        for block, fails in ((op.then, b.prim("not", condition)), (op.otherwise, condition)):
            self._is_skipped = b.prim("or", is_skipped, fails)
            sides.append(self.inline(block))
        self._is_skipped = is_skipped
        return [b.select(condition, *pair) for pair in zip(*sides, strict=True)]
