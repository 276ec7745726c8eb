"""Lets the loops that find the places of a permutation do its stores too.

In a counting sort, a loop for each block gives a row of places, which a scatter then follows.
Fused, no place is kept in memory, and the workers that run the loops can order their stores.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wyn.mir.builder import Builder
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Function, Hints, Index, Loop, Par, Scatter, Statement
from wyn.mir.queries import defining_op, is_unwritten
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Var
from wyn.schedule.forecast import Forecast


@dataclass(frozen=True, slots=True)
class _Permutation:
    """`blocks` is a map that ends in `loop`. Step by step, its rows are the places of `output`."""

    par: Par
    output: Scatter
    blocks: Par
    loop: Loop


def fuse_permutations(function: Function, _: Forecast) -> Function:
    found = {s: each for s in function.body.walk() if (each := _as_permutation(s))}
    if not found:
        return function
    return remove_dead_code(_Fuser(function, found).function(function))


def _as_permutation(statement: Statement) -> _Permutation | None:
    match statement.op:
        case Par(outputs=(Scatter(_, (place,), arrays, None, True) as output,)) as par:
            read = defining_op(place)
        case _:
            return None
    # As it leaves no element unwritten, every place is in range.
    is_whole = all(is_unwritten(array) and array.shape == (par.size,) for array in arrays)
    if not (is_whole and isinstance(read, Index)) or statement.can_fail:
        return None
    blocks = defining_op(read.array)
    if not (isinstance(blocks, Par) and blocks.is_map and blocks.body.statements):
        return None
    last = blocks.body.statements[-1]
    loop = last.op
    if not isinstance(loop, Loop) or loop.count is None or loop.reverse or last.sizes:
        return None
    parts = [(name, (par.index, loop.count)) for name in ("div", "mod")]
    found = [prim and (prim.name, prim.args) for prim in map(prim_of, read.indices)]
    is_row = len(loop.rows) == 1 and blocks.body.results == last.results[-1:]
    if not is_row or blocks.body.can_fail or found != parts:
        return None
    return _Permutation(par, output, blocks, loop)


class _Fuser(Rewriter):
    def __init__(self, function: Function, found: dict[Statement, _Permutation]) -> None:
        super().__init__(Builder(function.site))
        self._found = found

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        if (found := self._found.get(statement)) is None:
            return super().rewrite(statement)
        b, par, output, loop = self.b, found.par, found.output, found.loop
        hints, own = Hints(stores=len(output.values)), len(loop.inits)
        (read,) = (s for s in par.body.statements if s.results == output.indices)

        def block(number: Var, arrays: list[Atom]) -> list[Atom]:
            assert loop.count is not None
            self.env[found.blocks.index] = number
            self.statements(found.blocks.body.statements[:-1])
            length = self.atom(loop.count)
            first = b.mul(number, length)

            def step(index: Var, carries: list[Atom]) -> list[Atom]:
                *following, place = self.inline(loop.body, [index, *carries[:own]])
                self.bind([par.index, *read.results], [b.add(first, index), place])
                self.statements([s for s in par.body.statements if s is not read])
                pairs = zip(carries[own:], self.atoms(output.values), strict=True)
                return [*following, *(b.update(array, (place,), value) for array, value in pairs)]

            count = b.size(b.prim("min", b.sub(self.atom(par.size), first), length))
            return b.loop(count, [*self.atoms(loop.inits), *arrays], step, hints=hints)[own:]

        arrays = self.atoms(output.destinations)
        return b.loop(self.atom(found.blocks.size), arrays, block, hints=hints)
