"""Gets values out of the body of a map, a loop or a branch.

Which values must get out is known only once the body is built. So the body is first built as a
loose block, and these functions then emit the statement from a copy of it. Rows whose size varies
are padded to the largest, which an extra pass finds.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wyn.autodiff.arrays import (
    LABEL,
    addition,
    divide_up,
    masked,
    plus,
    resized,
    scalar_operator,
    sum_over,
    tabulate,
    zeros_like,
)
from wyn.autodiff.slices import replay
from wyn.mir.builder import Builder
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Atoms, Block, Hints, Output, Reduce, Stack
from wyn.mir.sizes import dependents, needed_for
from wyn.mir.values import ONE, ZERO, Atom, Var, i32

_FEWEST_CHUNKS = 2048  # to be shared out
_LONGEST_CHUNK = 128


@dataclass(frozen=True, slots=True)
class Stacked:
    """`arrays` has a row for each iteration's value. `bounds` has the largest of each size."""

    results: list[Atom]
    arrays: dict[Atom, Atom]
    bounds: dict[Atom, Atom]

    def row(self, b: Builder, value: Atom, index: Atom) -> Atom:
        """One iteration's value, without padding. Its varying sizes must have been stacked too."""
        array = self.arrays[value]
        shape = tuple(
            b.size(b.index(self.arrays[size], index)) if size in self.bounds else padded
            for size, padded in zip(value.shape, array.shape[1:], strict=True)
        )
        if shape == array.shape[1:]:
            return b.index(array, index)
        return tabulate(b, shape, lambda at: b.index(array, index, *at))


@dataclass(frozen=True, slots=True)
class LoopHead:
    count: Atom
    inits: Atoms
    reverse: bool
    hints: Hints


def stack_map(
    b: Builder,
    size: Atom,
    body: Block,
    rows: Iterable[Atom],
    sizes: Iterable[Atom] = (),
    label: str = LABEL,
) -> Stacked:
    """Emit a `Par` that sums the body's results and stacks `rows`. It bounds `sizes` too."""
    rows = list(dict.fromkeys(rows))
    bounds = _map_bounds(b, size, body, _varying_sizes(b, rows, sizes))
    operators = [addition(b, result.scalar) for result in body.results]

    def outputs(index: Var) -> list[Output]:
        values = replay(b, body, [index], [*body.results, *rows])
        sums = [Reduce((value,), op) for value, op in zip(values, operators, strict=False)]
        padded = _padded(b, rows, values[len(sums) :], bounds)
        return [*sums, Stack(tuple(padded))] if rows else [*sums]

    values = b.par(size, outputs, label) if rows or operators else []
    return _stacked(values, len(operators), rows, bounds)


def sum_in_chunks(b: Builder, size: Atom, body: Block, label: str) -> list[Atom]:
    """Emit the sums of a body's results. Of those that are rows, each chunk stores just one."""
    length = b.prim("min", b.size(divide_up(b, size, i32(_FEWEST_CHUNKS))), i32(_LONGEST_CHUNK))
    count = b.size(divide_up(b, size, b.prim("max", length, ONE)))

    def chunk(number: Var) -> list[Atom]:
        def step(turn: Var, totals: list[Atom]) -> list[Atom]:
            index = b.add(b.mul(turn, count), number)  # so that neighbours read neighbours
            exists = b.prim("in_range", index, size)
            values = replay(b, body, [b.size(b.select(exists, index, number))], body.results)
            return [plus(b, x, masked(b, exists, y)) for x, y in zip(totals, values, strict=True)]

        return b.loop(length, [zeros_like(b, result) for result in body.results], step)

    def total(partials: Atom) -> Atom:
        def column(at: Atoms) -> Atom:
            return sum_over(b, count, partials.scalar, lambda i: b.index(partials, i, *at))

        return tabulate(b, partials.shape[1:], column)

    return list(map(total, b.map(count, chunk, label)))


def stack_loop(
    b: Builder, head: LoopHead, body: Block, rows: Iterable[Atom], sizes: Iterable[Atom] = ()
) -> Stacked:
    """Emit a `Loop` whose body gives the next carries, and that stacks `rows`."""
    rows, n = list(dict.fromkeys(rows)), len(head.inits)
    bounds = _loop_bounds(b, head, body, _varying_sizes(b, rows, sizes))

    def step(index: Var, carries: list[Atom]) -> list[Atom]:
        values = replay(b, body, [index, *carries], [*body.results, *rows])
        return [*values[:n], *_padded(b, rows, values[n:], bounds)]

    values = b.loop(head.count, head.inits, step, reverse=head.reverse, hints=head.hints)
    return _stacked(values, n, rows, bounds)


def merge_branches(
    b: Builder,
    condition: Atom,
    blocks: Sequence[Block],
    pairs: Sequence[Sequence[Atom | None]],
) -> list[Atom]:
    """Emit an `If` with a result for each pair of the branches' values. None stands for zeros."""

    def filler(other: Atom | None) -> Atom:
        assert other is not None
        return b.zeros(other.scalar, tuple(s if s.depth <= depth else ZERO for s in other.shape))

    def branch(side: int) -> list[Atom]:
        own = [value for pair in pairs if (value := pair[side]) is not None]
        copies = iter(replay(b, blocks[side], [], own))
        return [filler(pair[1 - side]) if pair[side] is None else next(copies) for pair in pairs]

    depth = b.depth
    return b.if_(condition, lambda: branch(0), lambda: branch(1))


def _stacked(values: list[Atom], n: int, rows: list[Atom], bounds: dict[Atom, Atom]) -> Stacked:
    return Stacked(values[:n], dict(zip(rows, values[n:], strict=True)), bounds)


def _varying_sizes(b: Builder, rows: list[Atom], sizes: Iterable[Atom]) -> list[Atom]:
    wanted = dict.fromkeys([*sizes, *(size for row in rows for size in row.shape)])
    return [size for size in wanted if size.depth > b.depth]


def _padded(b: Builder, rows: list[Atom], copies: Atoms, bounds: dict[Atom, Atom]) -> list[Atom]:
    return [
        resized(b, copy, tuple(bounds.get(size, size) for size in row.shape))
        for row, copy in zip(rows, copies, strict=True)
    ]


def _evident_bound(b: Builder, size: Atom) -> Atom | None:
    """The `n` of `min(n, ...)`, if it is a run-time size: a constant may be far too generous."""
    prim = prim_of(size)
    args = prim.args if prim is not None and prim.name == "min" else ()
    return next(
        (a for a in args if isinstance(a, Var) and a.depth <= b.depth and a.is_natural), None
    )


def _map_bounds(b: Builder, count: Atom, body: Block, sizes: list[Atom]) -> dict[Atom, Atom]:
    """The largest value of each size, which may depend on the index but on no carry."""
    bounds = {size: bound for size in sizes if (bound := _evident_bound(b, size)) is not None}
    if unknown := [size for size in sizes if size not in bounds]:
        operators = [scalar_operator(b, "max", ZERO) for _ in unknown]
        statements = needed_for(body.statements, unknown)
        counting = Block(body.params[:1], statements, ())

        def outputs(index: Var) -> list[Output]:
            values = replay(b, counting, [index], unknown)
            return [Reduce((value,), op) for value, op in zip(values, operators, strict=True)]

        bounds.update(zip(unknown, map(b.size, b.par(count, outputs, LABEL)), strict=True))
    return bounds


def _loop_bounds(b: Builder, head: LoopHead, body: Block, sizes: list[Atom]) -> dict[Atom, Atom]:
    if not sizes or dependents(body.statements, {*body.params[1:], *body.sizes}).isdisjoint(sizes):
        return _map_bounds(b, head.count, body, sizes)
    n = len(head.inits)

    def step(index: Var, carries: list[Atom]) -> list[Atom]:
        values = replay(b, body, [index, *carries[:n]], [*body.results, *sizes])
        pairs = zip(carries[n:], values[n:], strict=True)
        return [*values[:n], *(b.prim("max", most, size) for most, size in pairs)]

    finals = b.loop(head.count, [*head.inits, *[ZERO] * len(sizes)], step, reverse=head.reverse)
    return dict(zip(sizes, map(b.size, finals[n:]), strict=True))
