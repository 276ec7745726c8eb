"""Keeps reductions and scans of rows running along the outer axis while an entry is fused.

Fusion would turn each into one for every column, and a column crosses every chunk. It cannot see
into a call, so the operator becomes one. Each chunk is still turned, when its piece is fused.
"""

from __future__ import annotations

from wyn.mir.builder import Builder
from wyn.mir.nodes import Function, Operator
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom
from wyn.streaming.split.pieces import cut


def seal_row_operators(function: Function) -> Function:
    """Inlining undoes it."""
    return _Sealer(Builder(function.site)).function(function)


class _Sealer(Rewriter):
    def operator(self, operator: Operator) -> Operator:
        if not any(atom.shape for atom in operator.neutral):
            return super().operator(operator)
        body = operator.body
        needed = [*body.params, *body.free]
        piece = cut("operator", self.b.site, needed, lambda c: c.inline(body, c.atoms(body.params)))

        def combine(left: list[Atom], right: list[Atom]) -> list[Atom]:
            self.bind(body.params, [*left, *right])
            return self.b.call(piece.function, self.atoms((*piece.sizes, *piece.inputs)))

        return self.b.operator(self.atoms(operator.neutral), combine, commutes=operator.commutes)
