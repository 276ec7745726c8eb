"""Takes several steps a trip in a loop whose arrays change places and are updated in place.

A kernel keeps each carry in storage of its own, so a swap would copy both arrays at every step.
After a whole round, each array is back where it began.
"""

from __future__ import annotations

from math import lcm

from wyn.mir.builder import Builder
from wyn.mir.nodes import Function, Loop, Op
from wyn.mir.queries import is_small, updated_from
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import ONE, ZERO, Atom, Var, i32

_LONGEST_ROUND = 4


def complete_swaps(function: Function) -> Function:
    if all(_round(statement.op) == 1 for statement in function.body.walk()):
        return function
    return _Rounder(Builder(function.site)).function(function)


def _round(op: Op) -> int:
    """The steps after which the carries that change places are all back, or 1."""
    if not isinstance(op, Loop) or op.count is None or op.rows or op.body.sizes:
        return 1

    def origin(array: Atom) -> Atom:
        sources = updated_from(array)
        return origin(sources[0]) if sources and array.depth >= op.index.depth else array

    pairs = zip(op.carries, op.next_carries, strict=True)
    taken: dict[Atom, Atom] = {
        carry: origin(after) for carry, after in pairs if not is_small(carry)
    }
    length = 1
    for start in taken:
        place = start
        for steps in range(1, len(taken) + 1):
            if (place := taken.get(place, ZERO)) is start:
                length = lcm(length, steps)
                break
    return length if length <= _LONGEST_ROUND else 1


class _Rounder(Rewriter):
    def loop(self, loop: Loop) -> list[Atom]:
        b, length = self.b, _round(loop)
        if length == 1:
            return super().loop(loop)
        assert loop.count is not None
        count = self.atom(loop.count)
        rounds = b.div(count, i32(length))

        def step(turn: Atom, carries: list[Atom]) -> list[Atom]:
            index = b.sub(b.sub(count, ONE), turn) if loop.reverse else turn
            return self.inline(loop.body, [b.size(index), *carries])

        def whole_round(number: Var, carries: list[Atom]) -> list[Atom]:
            for offset in range(length):
                carries = step(b.add(b.mul(number, i32(length)), i32(offset)), carries)
            return carries

        carries = b.loop(rounds, self.atoms(loop.inits), whole_round)
        done, left = b.mul(rounds, i32(length)), b.prim("mod", count, i32(length))
        return b.loop(left, carries, lambda turn, rest: step(b.add(done, turn), rest))
