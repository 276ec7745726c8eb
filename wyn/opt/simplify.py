"""Local rewrites that expose parallelism or remove copies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from math import inf
from typing import TypeAlias

from wyn.base.scalars import BOOL
from wyn.mir.analysis.bounds import Bounds
from wyn.mir.analysis.cost import is_view
from wyn.mir.builder import Builder
from wyn.mir.folding import prim_of
from wyn.mir.nodes import (
    Atoms,
    Block,
    Call,
    Function,
    If,
    Index,
    Literal,
    Loop,
    Op,
    Output,
    Par,
    Prim,
    Reduce,
    Statement,
)
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import ONE, TRUE, ZERO, Atom, Const, Var, const
from wyn.opt.interchange import single_terms
from wyn.opt.sharing import Patterns

_MOST_COMPARED = 16

Interchange: TypeAlias = Callable[[Builder, Par], list[Atom] | None]
"""Emits a better nest for a `Par` with one output, or gives None."""


def simplify(
    function: Function, interchange: Interchange | None, *, keeps_slopes: bool = False
) -> Function:
    """If it `keeps_slopes`, derivatives can still be taken, and are the same at every point."""
    return _Simplifier(function, interchange, keeps_slopes).function(function)


class _Simplifier(Rewriter):
    def __init__(
        self, function: Function, interchange: Interchange | None, keeps_slopes: bool
    ) -> None:
        super().__init__(Builder(function.site))
        self._bounds, self._interchange = Bounds(function), interchange
        self._patterns, self._keeps_slopes = Patterns(), keeps_slopes
        self._by_inputs: defaultdict[Hashable, list[Statement]] = defaultdict(list)

    def statement(self, statement: Statement) -> None:
        if statement not in self._bounds.proven:
            super().statement(statement)

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        """Work that has already been done is not done again."""
        op = statement.op
        if isinstance(op, Prim) and op.name == "pow" and not self._keeps_slopes:
            base, exponent = self.atoms(op.args)
            if isinstance(exponent, Const) and abs(exponent.value) in (0.5, 1.5, 2.5):
                return [_by_square_root(self.b, base, exponent.value)]
        known = self.b.recall(("holds", self.atom(op.condition))) if isinstance(op, If) else None
        if known and not any(result.shape for result in statement.results):
            return self.inline(op.blocks()[known[0] is not TRUE])
        if not (op.blocks() or isinstance(op, Call | Literal)) or _is_free(op):
            return super().rewrite(statement)
        # Patterns take time to make, so they are compared only where the inputs are the same.
        inputs = (type(op).__name__, self.atoms(statement.free))
        pattern = self._patterns.of
        for earlier in self._by_inputs[inputs][-_MOST_COMPARED:]:
            known = self.b.recall((earlier, inputs))
            if known is not None and pattern(earlier) == pattern(statement):
                return known
        results = tuple(super().rewrite(statement))
        self._by_inputs[inputs].append(statement)
        self.b.remember((statement, inputs), results)
        return results

    def branch(self, condition: Atom, block: Block, *, holds: bool) -> list[Atom]:
        """Notes what holds in a branch, so that it is not tested there again."""
        pending = [(condition, holds)]
        for atom, value in pending:
            if self.b.recall(("holds", atom)) is None:
                self.b.remember(("holds", atom), (const(BOOL, value),))
                prim = prim_of(atom)
                if prim is not None and prim.name in ("not", "and" if value else "or"):
                    pending += [(arg, value != (prim.name == "not")) for arg in prim.args]
        return self.inline(block)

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
        if par.size in (ZERO, ONE) and all(isinstance(output, Reduce) for output in par.outputs):
            return self._short_reduction(par)
        copied = _copied_arrays(par)
        if copied is not None:
            size = self.atom(par.size)
            return [self.b.reshape(a, (size, *a.shape[1:])) for a in self.atoms(copied)]
        results = super().par(par)
        made = results[0].definition if results and isinstance(results[0], Var) else None
        if not (made and isinstance(made.op, Par)):
            return results
        if picked := single_terms(self.b, made):
            return picked
        interchange = self._interchange if len(made.op.outputs) == 1 else None
        interchanged = interchange(self.b, made.op) if interchange else None
        return interchanged or self._patterns.distinct_results(made.op, made.results)

    def _short_reduction(self, par: Par) -> list[Atom]:
        if par.size is ONE:
            self.inline(par.body, [ZERO])
        results: list[Atom] = []
        for output in par.outputs:
            assert isinstance(output, Reduce)
            neutral, values = self.atoms(output.operator.neutral), self.atoms(output.values)
            is_empty = par.size is ZERO
            results += neutral if is_empty else self.inline(output.operator.body, neutral + values)
        return results


def _by_square_root(b: Builder, base: Atom, exponent: float) -> Atom:
    """A power whose exponent is half an odd number, with the signs and limits of `pow`."""
    zero, lowest, size = const(base.scalar, 0), const(base.scalar, -inf), b.prim("abs", base)
    has_no_root = b.prim("and", b.prim("lt", base, zero), b.prim("lt", lowest, base))
    power = b.prim("sqrt", b.select(has_no_root, base, size))
    for _ in range(int(abs(exponent))):
        power = b.mul(power, size)
    return power if exponent > 0 else b.div(const(base.scalar, 1), power)


def _is_free(op: Op) -> bool:
    """Whether each use had better have its own: a constant array may be overwritten."""
    return isinstance(op, Par) and not any(var.shape for var in op.body.free) and is_view(op)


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
