"""Chooses the reductions inside operators whose results are kept for the backward sweep.

Otherwise each level of a nest would compute them once more. A reduction is much work for each
value, and the sweep stores a cotangent for each of those values anyway.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf

from wyn.autodiff.operators import active_components, is_sum
from wyn.mir.analysis.cost import static_work
from wyn.mir.nodes import Block, If, Index, Loop, Par, Prim, Reduce, Reshape, Stack, Statement
from wyn.mir.values import Atom, Const

SHORT = 8  # an iteration of at most this constant length counts as straight-line code
_LITTLE_WORK = 16  # iterations, which are done again as fast as their result is stored and read
_LINEAR = frozenset(("add", "sub", "neg", "convert"))


class Keeping:
    """Errs on the side of keeping: what the sweep does not read is dropped as dead code."""

    def __init__(self, body: Block, active: set[Atom], used: Sequence[Atom]) -> None:
        self._active = active
        self._read: set[Atom] = set()  # by the backward sweep
        self._computed: set[Atom] = set(used)  # by the forward pass, for the sweep or the caller
        self._kept: set[Statement] = set()
        self._visit(body)

    def in_operator(self, statement: Statement) -> set[Statement]:
        """What to keep of a `Par`. One that nothing needs is left for the sweep to run."""
        assert isinstance(statement.op, Par)
        body = statement.op.body
        if not self._kept or self._computed.isdisjoint(statement.results):
            return set()
        if any(isinstance(inner.op, Loop) for inner in body.walk()):
            return set()  # it must run again for its tapes
        return set(self._within(body, statement.op.index.depth, inf))

    def in_loop(self, loop: Loop, rank: int) -> Iterator[Statement]:
        """What to keep of each step: nothing with more than `rank` long axes."""
        return self._within(loop.body, loop.index.depth, rank)

    def _within(self, block: Block, depth: int, rank: float) -> Iterator[Statement]:
        for statement in block.statements:
            op = statement.op
            if statement in self._kept:
                yield statement
            if isinstance(op, If):
                # Few elements may take a branch, and all would be padded to its arrays.
                yield from (s for b in op.blocks() for s in b.statements if s in self._kept)
            elif isinstance(op, Par) and op.size.depth < depth:
                axes = 0 if isinstance(op.size, Const) and op.size.value <= SHORT else 1
                if axes <= rank and not any(isinstance(s.op, Loop) for s in op.body.walk()):
                    yield from self._within(op.body, depth, rank - axes)

    def _visit(self, block: Block) -> None:
        read = self._read
        for statement in reversed(block.statements):
            op, results = statement.op, statement.results
            is_read, is_active = not read.isdisjoint(results), not self._active.isdisjoint(results)
            if is_read and _is_long_reduction(statement):
                self._kept.add(statement)
                is_read = False
            if not self._computed.isdisjoint(results) or not read.isdisjoint(results):
                self._computed.update(statement.free, *(inner.results for inner in op.blocks()))
            if isinstance(op, Par | Loop | If):
                if is_read or (is_active and not self._only_passes_on(statement)):
                    read.update(op.operands(), *(inner.results for inner in op.blocks()))
                elif is_active:
                    read.add(op.operands()[0])
                for inner in op.blocks() if isinstance(op, If) else [op.body]:
                    self._visit(inner)
            elif is_read:
                read.update(statement.free)
            elif is_active:
                read.update(self._factors(statement))

    def _only_passes_on(self, statement: Statement) -> bool:
        """Whether its rule needs no value of its blocks' results."""
        op = statement.op
        if not isinstance(op, Par):
            return isinstance(op, If)
        return all(
            isinstance(output, Stack)
            or (
                isinstance(output, Reduce)
                and is_sum(output.operator, active_components(output.operator, own, self._active))
            )
            for output, own in op.grouped(statement.results)
        )

    def _factors(self, statement: Statement) -> Sequence[Atom]:
        """The forward values that the rule of an active statement reads."""
        match statement.op:
            case Prim(name) if name in _LINEAR:
                return ()
            case Prim("mul", (a, b)):
                return [x for x, other in ((a, b), (b, a)) if other in self._active]
            case Prim("div", (_, b)) if b not in self._active:
                return [b]
            case Index(_, indices):
                return indices
            case Reshape():
                return ()
        return statement.free


def _is_long_reduction(statement: Statement) -> bool:
    op = statement.op
    return (
        isinstance(op, Par)
        and all(isinstance(output, Reduce) for output in op.outputs)
        and not any(result.shape for result in statement.results)
        and static_work(statement) > _LITTLE_WORK
    )
