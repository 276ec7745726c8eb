"""The reverse rule for a counted loop: the same steps, last to first, each from the tape."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wyn.autodiff.arrays import tabulate
from wyn.autodiff.levels import backward_loop
from wyn.autodiff.stacking import LoopHead
from wyn.autodiff.tape import Tape, loose_carries
from wyn.mir.nodes import Atoms, Loop, Statement
from wyn.mir.values import Atom, Var, i32

if TYPE_CHECKING:
    from wyn.autodiff.reverse import Sweep


def reverse_loop(sweep: Sweep, statement: Statement, loop: Loop, tape: Tape) -> None:
    assert loop.count is not None
    b, n, results = sweep.b, len(loop.inits), statement.results
    moving = [k for k in range(n) if not sweep.active.isdisjoint((loop.carries[k], results[k]))]
    finals = tuple(sweep.adjoint_or_zeros(results[k]) for k in moving)
    row_seeds = list(map(sweep.adjoint, results[n:]))
    carries, sizes = loose_carries(sweep, loop, moving)

    def step(index: Var) -> list[Atom]:
        incoming = [
            sweep.atom(init) if following is old else tape.stacked.row(b, taped, index)
            for init, old, following, taped in zip(
                loop.inits, loop.carries, loop.next_carries, tape.carries, strict=True
            )
        ]
        sweep.forward(loop.body, [index, *incoming], _outgoing(sweep, loop, tape, index))
        carried = dict(zip(moving, carries, strict=True))
        rows = [seed and b.index(seed, index) for seed in row_seeds]
        sweep.backward(loop.body, [*map(carried.get, range(n)), *rows])
        return [sweep.adjoint_or_zeros(loop.carries[k]) for k in moving]

    head = LoopHead(sweep.atom(loop.count), finals, not loop.reverse, loop.hints)
    with sweep.reading(tape.logs):
        firsts = backward_loop(sweep, head, results[0].depth, carries, sizes, step)
    sweep.add([loop.inits[k] for k in moving], firsts)


def _outgoing(sweep: Sweep, loop: Loop, tape: Tape, index: Var) -> dict[Atom, Atom]:
    """A step's next carries, which the tape has as those that the following step took in."""
    assert loop.count is not None
    b = sweep.b
    following = b.add(index, i32(-1 if loop.reverse else 1))
    is_taped = b.prim("in_range", following, sweep.atom(loop.count))

    def value(history: Atom, final: Atom) -> Atom:
        def element(at: Atoms) -> Atom:
            taped = b.index(history, b.select(is_taped, following, index), *at)
            return b.select(is_taped, taped, b.index(final, *at))

        return tabulate(b, final.shape, element)

    return {
        old: value(tape.stacked.arrays[taped], final)
        for old, taped, final in zip(
            loop.next_carries, tape.carries, tape.stacked.results, strict=True
        )
        if old in sweep.active
        and old not in sweep.in_place
        and tape.stacked.bounds.keys().isdisjoint(taped.shape)
    }
