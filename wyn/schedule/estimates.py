"""Host arithmetic on sizes, for choosing among schedules when the program runs."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.mir.analysis.cost import MUCH_WORK
from wyn.mir.builder import Builder
from wyn.mir.nodes import Loop, Par, Statement
from wyn.mir.values import ONE, Atom, i32

LOTS = 1 << 30


def at_least(b: Builder, a: Atom, threshold: int) -> Atom:
    return b.prim("le", i32(threshold), a)


def repays_dispatches(b: Builder, work: Atom, statements: Sequence[Statement], each: int) -> Atom:
    """Whether a step's `work` is enough to run the loops among `statements` on the host."""
    loops = [s.op for s in statements if isinstance(s.op, Loop)]
    launches = sum(
        sum(isinstance(s.op, Par) for s in loop.body.statements) + len(loop.rows) for loop in loops
    )
    return at_least(b, work, min(max(launches, 1) * each, MUCH_WORK))


def ceil_div(b: Builder, a: Atom, divisor: Atom) -> Atom:
    return b.add(b.div(b.sub(a, ONE), divisor), ONE)


def product(b: Builder, sizes: Sequence[Atom]) -> Atom:
    """The product of sizes, or about `LOTS` if it is more."""
    total: Atom = sizes[0] if sizes else ONE
    for size in sizes[1:]:
        most = b.div(i32(LOTS), b.prim("max", size, ONE))
        total = b.mul(b.prim("min", total, b.add(most, ONE)), size)
    return total
