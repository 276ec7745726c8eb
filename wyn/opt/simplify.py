"""Local rewrites that expose parallelism or remove copies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from wyn.mir.analysis.bounds import Bounds
from wyn.mir.builder import Builder
from wyn.mir.nodes import (
    Atoms,
    Function,
    Index,
    Loop,
    Output,
    Par,
    Reduce,
    Statement,
)
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var

Interchange: TypeAlias = Callable[[Builder, Par], list[Atom] | None]
"""Emits a better nest for a `Par` with one output, or gives None."""


def simplify(function: Function, interchange: Interchange | None) -> Function:
    return _Simplifier(function, interchange).function(function)


class _Simplifier(Rewriter):
    def __init__(self, function: Function, interchange: Interchange | None) -> None:
        super().__init__(Builder(function.site))
        self._bounds, self._interchange = Bounds(function), interchange

    def statement(self, statement: Statement) -> None:
        if statement not in self._bounds.proven:
            super().statement(statement)

    def loop(self, loop: Loop) -> list[Atom]:
        """Drops carries that never change, unless the loop's checks would go with them."""
        pairs = zip(loop.carries, loop.next_carries, strict=True)
        fixed = {k for k, (carry, after) in enumerate(pairs) if carry is after}
        if loop.count is None or not fixed or loop.body.can_fail:
            return super().loop(loop)
        inits = self.atoms(loop.inits)

        def with_fixed(changing: Sequence[Atom]) -> list[Atom]:
            rest = iter(changing)
            return [*(init if k in fixed else next(rest) for k, init in enumerate(inits)), *rest]

        def without_fixed(atoms: Sequence[Atom]) -> list[Atom]:
            return [atom for k, atom in enumerate(atoms) if k not in fixed]

        def body(index: Var, carries: list[Atom]) -> list[Atom]:
            return without_fixed(self.inline(loop.body, [index, *with_fixed(carries)]))

        count, changing = self.atom(loop.count), without_fixed(inits)
        return with_fixed(
            self.b.loop(count, changing, body, reverse=loop.reverse, hints=loop.hints)
        )

    def par(self, par: Par) -> list[Atom]:
        if not par.body.can_fail and all(map(_reduces_neutrals, par.outputs)):
            return list(self.atoms(par.body.results))
        copied = _copied_arrays(par)
        if copied is not None:
            size = self.atom(par.size)
            return [self.b.reshape(a, (size, *a.shape[1:])) for a in self.atoms(copied)]
        results = super().par(par)
        made = results[0].definition if results and isinstance(results[0], Var) else None
        if self._interchange and made and isinstance(made.op, Par) and len(made.op.outputs) == 1:
            return self._interchange(self.b, made.op) or results
        return results


def _reduces_neutrals(output: Output) -> bool:
    return isinstance(output, Reduce) and output.values == output.operator.neutral


def _copied_arrays(par: Par) -> Atoms | None:
    """The arrays that `par` copies, if that is all it does."""
    if not par.is_map or par.body.can_fail:
        return None
    arrays = []
    for value in par.body.results:
        read = value.definition.op if isinstance(value, Var) and value.definition else None
        if not (isinstance(read, Index) and read.indices == (par.index,)):
            return None
        if read.array.shape[0] is not par.size or read.array not in par.body.free:
            return None
        arrays.append(read.array)
    return tuple(arrays)
