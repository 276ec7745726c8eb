"""Finds the rectangular block of a launch's points that a thread takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import product

from wyn.kernels import linear, views
from wyn.kernels.facts import Facts
from wyn.kernels.frame import Frame
from wyn.kernels.linear import Value
from wyn.kernels.tiling import Layout, Tiling
from wyn.kernels.views import QUAD
from wyn.mir.values import TRUE, ZERO, i32


@contextmanager
def block_points(
    frame: Frame,
    tiling: Tiling,
    space: Sequence[Value],
    turn: Value,
    item_in: Callable[[Value], Value],
) -> Iterator[tuple[list[Sequence[Value]], list[Value]]]:
    """Emit for a turn's block, if there is one: its points, and whether each is in no earlier one.

    `item_in` numbers this thread's block, given the number of its workgroup's.
    """
    code, tile, threads = frame.code, tiling.tile, tiling.threads
    counts = [code.divide(linear.shift(n, t - 1), i32(t)) for n, t in zip(space, tile, strict=True)]
    if tiling.layout is Layout.ROWS:
        counts[-1] = code.divide(linear.shift(counts[-1], threads - 1), i32(threads))
        *rows, strip = views.unflattened(code, turn, counts)
        number, place = turn, [*rows, item_in(strip)]
    else:
        number = item_in(turn)
        place = views.unflattened(code, number, counts)
    with code.when(code.less(number, views.element_count(code, counts)), is_likely=True):
        code.facts = facts = Facts()
        axes = list(map(partial(_along, frame, facts, tiling), place, tile, space))
        points = list(product(*axes))
        are_own = [reduce(partial(code.prim, "and"), [own for _, own in p]) for p in points]
        yield [[index for index, _ in point] for point in points], are_own
        code.facts = None


def _along(
    frame: Frame, facts: Facts, tiling: Tiling, place: Value, length: int, size: Value
) -> list[tuple[Value, Value]]:
    """A block's indices on one axis, and whether each is its own.

    A block that would stick out is moved back, and repeats some of its neighbour's.
    """
    code = frame.code
    if length == 1 and tiling.layout is Layout.BLOCKS:
        return [(code.operand(place), TRUE)]
    unit = QUAD if length % QUAD == 0 and linear.is_aligned(size) else 1
    last = code.divide(linear.shift(size, -length), i32(unit))
    corner = linear.scale(code.prim("min", linear.scale(place, length // unit), last), unit)
    if tiling.least:
        facts.note_run(corner, length, size)
    found: list[tuple[Value, Value]] = []
    for offset in range(length):
        index = linear.shift(corner, offset)
        if length > 1 and not tiling.least:  # The axis may be shorter than the block.
            index = code.prim("max", index, ZERO)
        is_own: Value = TRUE
        if offset < length - unit and not frame.tuning.repeats_stores:
            aligned = linear.shift(corner, offset - offset % unit)  # The four share one answer.
            is_own = code.prim("le", linear.scale(place, length), aligned)
        found.append((index, is_own))
    return found
