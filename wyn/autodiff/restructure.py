"""Restates the active constructs that have no rule of their own in terms of those that do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from wyn.autodiff import histograms, winners
from wyn.autodiff.arrays import LABEL, divide_up, resized
from wyn.autodiff.operators import active_components, is_extremum, is_sum
from wyn.autodiff.slices import copy_block
from wyn.mir.builder import Builder
from wyn.mir.nodes import (
    Block,
    Hints,
    Loop,
    Output,
    Par,
    Reduce,
    Scatter,
    Statement,
    element_atoms,
)
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import ONE, ZERO, Atom, Var, i32

Restatement = Callable[[Rewriter, Par], list[Atom]]


def restructured(b: Builder, body: Block, active: set[Atom], *, is_reverse: bool) -> Block | None:
    """The simpler body, or None if `body` will do as it is."""
    copier = _Restructurer(b, active, is_reverse)
    return copy_block(copier, body) if any(map(copier.changes, body.walk())) else None


class _Restructurer(Rewriter):
    def __init__(self, b: Builder, active: set[Atom], is_reverse: bool) -> None:
        super().__init__(b)
        self._active, self._is_reverse = active, is_reverse

    def changes(self, statement: Statement) -> bool:
        if self._active.isdisjoint(statement.results):
            return False
        match statement.op:
            case Loop(count, hints=hints):
                return self._is_reverse and (count is None or (hints.checkpoint or 1) > 1)
            case Par() as par:
                return any(self._restatement(*group) for group in par.grouped(statement.results))
        return False

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        op = statement.op
        if not self.changes(statement):
            return super().rewrite(statement)
        if isinstance(op, Loop):
            return self._loop(op)
        assert isinstance(op, Par)
        values: list[Atom] = []
        for output, results in op.grouped(statement.results):
            body = Block(op.body.params, op.body.statements, element_atoms(output))
            restate = self._restatement(output, results) or Rewriter.par
            values += restate(self, replace(op, body=body, outputs=(output,)))
        return values

    def _restatement(self, output: Output, results: tuple[Var, ...]) -> Restatement | None:
        if self._active.isdisjoint(results) or not isinstance(output, Reduce | Scatter):
            return None
        operator = output.operator
        if operator is None:
            is_contested = isinstance(output, Scatter) and not output.unique
            return winners.uncontested_scatter if self._is_reverse and is_contested else None
        moving = active_components(operator, results, self._active)
        if is_sum(operator, moving):
            return None
        if is_extremum(operator, moving):
            if isinstance(output, Scatter):
                return partial(winners.extreme_bins, components=moving)
            return partial(winners.extremum, components=moving) if self._is_reverse else None
        return histograms.by_sorting if isinstance(output, Scatter) else None

    def _loop(self, loop: Loop) -> list[Atom]:
        count = self._trips(loop) if loop.count is None else self.atom(loop.count)
        if (loop.hints.checkpoint or 1) > 1:
            return self._in_chunks(loop, count)

        def step(index: Var, carries: list[Atom]) -> list[Atom]:
            return self.inline(loop.body, [index, *carries])

        return self.b.loop(count, self.atoms(loop.inits), step, hints=loop.hints)

    def _trips(self, loop: Loop) -> Atom:
        """Run a `while` loop just to count its iterations."""
        b, copier = self.b, Rewriter(self.b)
        copier.env = self.env

        def step(index: Var, carries: list[Atom]) -> list[Atom]:
            return [*copier.inline(loop.body, [index, *carries[:-1]]), b.add(carries[-1], ONE)]

        return b.size(b.loop(None, [*self.atoms(loop.inits), ZERO], step)[-1])

    def _in_chunks(self, loop: Loop, count: Atom) -> list[Atom]:
        """A loop over chunks, whose carries are the checkpoints, around a loop over steps."""
        b, n = self.b, len(loop.inits)
        span = b.prim("min", i32(min(loop.hints.checkpoint or 1, 2**31 - 1)), count)
        chunks = b.size(divide_up(b, count, b.prim("max", span, ONE)) if span is not count else ONE)

        def chunk(number: Var, carries: list[Atom]) -> list[Atom]:
            start = b.mul(number, span)
            values = b.loop(
                b.prim("min", span, b.size(b.sub(count, start))),
                carries,
                lambda index, inner: self.inline(loop.body, [b.add(start, index), *inner]),
                reverse=loop.reverse,
                hints=Hints(unroll=loop.hints.unroll),
            )
            return [*values[:n], *(resized(b, r, (span, *r.shape[1:])) for r in values[n:])]

        def joined(rows: Atom) -> Atom:
            flat = b.reshape(rows, (b.size(b.mul(chunks, span)), *rows.shape[2:]))
            return b.map(count, lambda index: [b.index(flat, index)], LABEL)[0]

        inits = self.atoms(loop.inits)
        values = b.loop(chunks, inits, chunk, reverse=loop.reverse, hints=Hints(checkpoint=1))
        return [*values[:n], *map(joined, values[n:])]
