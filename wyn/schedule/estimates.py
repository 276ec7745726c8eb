"""Host arithmetic on sizes, for choosing among schedules when the program runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from wyn.mir.builder import Builder
from wyn.mir.nodes import Loop, Par, Statement
from wyn.mir.values import ONE, ZERO, Atom, i32

LOTS = 1 << 30
_MUCH_WORK = 1 << 15  # the square of which still fits


def at_least(b: Builder, a: Atom, threshold: int) -> Atom:
    return b.prim("le", i32(threshold), a)


def repays_dispatches(b: Builder, work: Atom, statements: Sequence[Statement], each: int) -> Atom:
    """Whether a step's `work` is enough to run the loops among `statements` on the host."""
    loops = [s.op for s in statements if isinstance(s.op, Loop)]
    launches = sum(
        sum(isinstance(s.op, Par) for s in loop.body.statements) + len(loop.rows) for loop in loops
    )
    return at_least(b, work, min(max(launches, 1) * each, _MUCH_WORK))


def ceil_div(b: Builder, a: Atom, divisor: Atom) -> Atom:
    return b.add(b.div(b.sub(a, ONE), divisor), ONE)


def product(b: Builder, sizes: Sequence[Atom]) -> Atom:
    """The product of sizes, or about `LOTS` if it is more."""
    total: Atom = sizes[0] if sizes else ONE
    for size in sizes[1:]:
        most = b.div(i32(LOTS), b.prim("max", size, ONE))
        total = b.mul(b.prim("min", total, b.add(most, ONE)), size)
    return total


def work(
    b: Builder,
    statements: Sequence[Statement],
    known: Callable[[Atom], Atom | None],
    *,
    counts_loops: bool = False,
) -> Atom:
    """Roughly the iterations of the operators among `statements`; one step's, for a loop.

    `known` gives a size's value on the host. One that has none is taken to be large.
    """
    much = i32(_MUCH_WORK)
    total: Atom = ZERO
    for statement in statements:
        op = statement.op
        if not op.blocks():
            continue
        is_par = isinstance(op, Par)
        inner = [s for block in op.blocks() for s in block.statements]
        own = work(b, inner, known, counts_loops=counts_loops or is_par)
        if isinstance(op, Par) or (isinstance(op, Loop) and counts_loops):
            size = op.size if isinstance(op, Par) else op.count
            count = i32(64) if size is None else known(size) or much
            each = b.prim("min", b.add(own, i32(1 + len(inner) // 16)), much)
            own = b.mul(b.prim("min", count, much), each)
        total = b.prim("min", b.add(total, own), much)
    return total
