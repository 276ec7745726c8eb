"""Runs a loop or an operator forward, and keeps what its backward sweep may want.

A loop's tape has every step's incoming carries, and *logs* of values from inside the body. It is
generous, since dead code removal drops whatever the backward sweep turns out not to read.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from wyn.autodiff.arrays import fresh_index
from wyn.autodiff.in_place import versions
from wyn.autodiff.keeping import SHORT, Keeping
from wyn.autodiff.stacking import LoopHead, Stacked, merge_branches, stack_loop, stack_map
from wyn.base.array_names import TAPE_NAME
from wyn.mir.builder import Builder
from wyn.mir.nodes import Block, If, Index, Loop, Par, Prim, Reduce, Statement
from wyn.mir.queries import defining_op, trips
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import fresh_size
from wyn.mir.values import Atom, Const, Var


@dataclass(frozen=True, slots=True)
class Log:
    """Every value of one variable, by the indices of the iterations around it."""

    array: Atom
    path: tuple[Var, ...] = ()


@dataclass(frozen=True, slots=True)
class Tape:
    carries: Sequence[Atom]  # keys of `stacked`
    stacked: Stacked
    logs: dict[Var, Log]


class LogReader(Rewriter):
    """A rewriter that reads logged values instead of computing them."""

    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self.logs: dict[Var, Log] = {}

    @contextmanager
    def reading(self, logs: dict[Var, Log]) -> Iterator[None]:
        outer, self.logs = self.logs, self.logs | logs
        yield
        self.logs = outer

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if not statement.results or statement.results[0] not in self.logs:
            return super().rewrite(statement)
        logs = [self.logs[result] for result in statement.results]
        return [self.b.index(log.array, *self.atoms(log.path)) for log in logs]


def record(copier: LogReader, statement: Statement, loop: Loop, keeping: Keeping) -> Tape:
    """Emit a counted loop with its tape, and bind its results."""
    recorder = _Recorder(copier, {*_reads_in_place(loop), *_costly(loop, keeping)})
    return recorder.loop(statement, loop, keeps_carries=True)


def record_operator(copier: LogReader, statement: Statement, keeping: Keeping) -> dict[Var, Log]:
    """Emit a `Par` and the logs of its inner reductions, and bind its results."""
    return _Recorder(copier, keeping.in_operator(statement)).statement(statement)


def loose_carries(
    copier: Rewriter, loop: Loop, positions: Iterable[int]
) -> tuple[list[Var], list[Var]]:
    """Parameters like some of a loop's carries, and the implicit sizes that they bind."""
    olds = [loop.carries[k] for k in positions]
    varying = [size for old in olds for size in old.shape if size in loop.body.sizes]
    implicit: dict[Atom, Var] = {size: fresh_size() for size in varying}
    carries = [
        Var(old.scalar, tuple(implicit.get(s) or copier.atom(s) for s in old.shape), old.name)
        for old in olds
    ]
    return carries, list(implicit.values())


def _has_fixed_shape(statement: Statement, loop: Loop) -> bool:
    return all(size.depth < loop.index.depth for var in statement.results for size in var.shape)


def _costly(loop: Loop, keeping: Keeping) -> Iterator[Statement]:
    """The body's reductions, and its maps of them, if they are no larger than a carry."""
    if loop.hints.checkpoint is not None:
        return
    rank = max((len(carry.shape) for carry in loop.carries), default=0)
    yield from keeping.in_loop(loop, rank)
    logged: set[Atom] = set()
    for statement in loop.body.statements:
        par, results = statement.op, statement.results
        is_slim = all(len(result.shape) <= rank for result in results)
        if not (isinstance(par, Par) and is_slim and _has_fixed_shape(statement, loop)):
            continue
        ops = [par, *(inner.op for inner in par.body.walk())]
        if any(isinstance(out, Reduce) for op in ops if isinstance(op, Par) for out in op.outputs):
            logged.update(results)
            yield statement
        elif par.is_map:
            yield from _sums_of_logs(statement, logged, loop)


def _sums_of_logs(statement: Statement, logged: set[Atom], loop: Loop) -> Iterator[Statement]:
    """Where a map adds elements of two logs, a log of the sum can take the place of both."""
    par = statement.op
    assert isinstance(par, Par)
    for inner in par.body.statements:
        match inner.op:
            case Index(array, (index,)) if array in logged and index is par.index:
                logged.update(inner.results)
            case Prim("add" | "sub", args) if logged.issuperset(args):
                logged.update(inner.results)
                yield inner
            case Par(is_map=True) if _has_fixed_shape(inner, loop):
                yield from _sums_of_logs(inner, logged, loop)
    pairs = zip(statement.results, par.body.results, strict=True)
    logged.update([result for result, value in pairs if value in logged])


def _reads_in_place(loop: Loop) -> Iterator[Statement]:
    """The reads of each carry that is updated in place, if they are fewer than its elements."""
    for k, carry in enumerate(loop.carries):
        if arrays := versions(loop, k):
            reads = list(_reads(loop.body, arrays, 0))
            if all(rank < len(carry.shape) and _has_fixed_shape(s, loop) for s, rank in reads):
                yield from (statement for statement, _ in reads)


_UNLOGGABLE = 1 << 16


def _reads(block: Block, arrays: set[Atom], rank: int) -> Iterator[tuple[Statement, int]]:
    """Each read, with the number of long axes that its log has for one step."""
    for statement in block.statements:
        op = statement.op
        if isinstance(op, Index) and op.array in arrays:
            yield statement, rank + len(statement.results[0].shape)
        for inner in op.blocks():
            if isinstance(op, If):
                added = 0
            elif isinstance(op, Par | Loop) and inner is op.body and (n := trips(op)) is not None:
                added = 0 if isinstance(n, Const) and n.value <= SHORT else 1
            else:
                added = _UNLOGGABLE
            yield from _reads(inner, arrays, rank + added)


class _Recorder:
    """Copies code, and passes the results of the `wanted` statements out through every level."""

    def __init__(self, copier: LogReader, wanted: set[Statement]) -> None:
        self._copier, self._wanted = copier, {s for s in wanted if s.results[0] not in copier.logs}

    def _holds_wanted(self, statement: Statement) -> bool:
        if not self._wanted or not self._copier.logs.keys().isdisjoint(statement.results):
            return False
        return any(not self._wanted.isdisjoint(block.walk()) for block in statement.op.blocks())

    def _block(
        self, old: Block, params: Sequence[Var], sizes: Sequence[Var] = ()
    ) -> tuple[Block, dict[Var, Log]]:
        """A loose copy of a block, and its logs."""
        copier, b, logs = self._copier, self._copier.b, dict[Var, Log]()

        def build() -> Sequence[Atom]:
            copier.bind(old.params, params, old.sizes)
            for statement in old.statements:
                logs.update(self.statement(statement))
                if statement in self._wanted:
                    logs.update((var, Log(copier.atom(var))) for var in statement.results)
            return copier.atoms(old.results)

        return b.block(params, build, sizes), logs

    def statement(self, statement: Statement) -> dict[Var, Log]:
        """Copy a statement, and return the logs from inside it."""
        copier, op = self._copier, statement.op
        if not self._holds_wanted(statement):
            copier.statement(statement)
            return {}
        copier.b.site = statement.site
        if isinstance(op, Loop):
            return self.loop(statement, op, keeps_carries=False).logs
        if isinstance(op, If):
            return self._if(statement, op)
        assert isinstance(op, Par)
        logs = self._par(op)
        costly = {var: log for var, log in logs.items() if isinstance(defining_op(var), Par)}
        with copier.reading(costly):
            copier.statement(statement)
        return logs

    def _par(self, par: Par) -> dict[Var, Log]:
        size = self._copier.atom(par.size)
        block, logs = self._block(par.body, [fresh_index(size)])
        body = Block(block.params, block.statements, ())
        stacked = stack_map(self._copier.b, size, body, [log.array for log in logs.values()])
        return _stacked_logs(logs, par.index, stacked)

    def _if(self, statement: Statement, branch: If) -> dict[Var, Log]:
        copier = self._copier
        (first, ours), (second, theirs) = (self._block(block, []) for block in branch.blocks())
        pairs: list[tuple[Atom | None, Atom | None]] = [
            *zip(first.results, second.results, strict=True),
            *((log.array, None) for log in ours.values()),
            *((None, log.array) for log in theirs.values()),
        ]
        values = merge_branches(copier.b, copier.atom(branch.condition), [first, second], pairs)
        n = len(statement.results)
        copier.bind(statement.results, values[:n], statement.sizes)
        logs = zip((ours | theirs).items(), values[n:], strict=True)
        return {var: Log(array, log.path) for (var, log), array in logs}

    def loop(self, statement: Statement, loop: Loop, *, keeps_carries: bool) -> Tape:
        assert loop.count is not None
        copier, b, n = self._copier, self._copier.b, len(loop.inits)
        head = LoopHead(copier.atom(loop.count), copier.atoms(loop.inits), loop.reverse, loop.hints)
        carries, sizes = loose_carries(copier, loop, range(n))
        block, logs = self._block(loop.body, [fresh_index(head.count), *carries], sizes)
        outputs = block.results[n:]
        kept = [*carries, *block.sizes] if keeps_carries else []
        body = Block(block.params, block.statements, block.results[:n], block.sizes)
        stacked = stack_loop(b, head, body, [*outputs, *kept, *(x.array for x in logs.values())])
        for value, array in stacked.arrays.items():
            if isinstance(array, Var) and value not in outputs:
                array.name = TAPE_NAME
        results = [*stacked.results, *(stacked.arrays[row] for row in outputs)]
        copier.bind(statement.results, results, statement.sizes)
        return Tape(carries, stacked, _stacked_logs(logs, loop.index, stacked))


def _stacked_logs(logs: dict[Var, Log], index: Var, stacked: Stacked) -> dict[Var, Log]:
    return {var: Log(stacked.arrays[log.array], (index, *log.path)) for var, log in logs.items()}
