"""Finds the points of a launch that one workgroup takes on a processor.

A *step* is the points that are in the registers at once. A *turn* is up to `span` steps along one
axis, so that the other indices are found once for all of them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from wyn.kernels import linear, views
from wyn.kernels.code import Code
from wyn.kernels.linear import Value
from wyn.mir.values import ONE, TRUE, i32
from wyn.schedule.launch import Vectors


def sweep(
    code: Code,
    vectors: Vectors,
    space: Sequence[Value],
    ids: tuple[Value, Value],
    shares: tuple[Value, Value],
    run: Callable[[Sequence[Sequence[Value]]], None],
) -> None:
    """Call `run` on each step's points. `ids` are the group's and the member's; `shares` are the
    turns of a group and the steps of a turn.
    """
    (group, member), (rounds, span) = ids, shares
    sizes = [views.element_count(code, space)] if vectors.is_flat else list(space)
    axis, walked = 0 if vectors.is_flat else vectors.axis, vectors.walked(len(sizes))
    lengths = vectors.lengths(len(sizes))
    counts = [_parts(code, size, i32(length)) for size, length in zip(sizes, lengths, strict=True)]
    turns = [*counts[:walked], *counts[walked + 1 :], _parts(code, counts[walked], span)]
    first = code.mul(group, rounds)
    last = code.add(
        first, code.prim("min", rounds, code.sub(views.element_count(code, turns), first))
    )
    with code.counting(first, last, "turn") as turn:
        *place, stretch = views.unflattened(code, turn, turns)
        start = code.mul(stretch, span)
        stop = code.add(start, code.prim("min", span, code.sub(counts[walked], start)))
        with code.counting(start, stop, "step") as step:
            place.insert(walked, step)
            point = list(map(linear.scale, place, lengths))
            is_real: Value = TRUE
            if axis is not None and not vectors.is_whole:
                left = code.sub(sizes[axis], point[axis])
                is_real = views.is_member_below(code, member, vectors.width, left, sizes[axis])
            if axis is not None:
                point[axis] = code.add(point[axis], member)
            with code.when(is_real, is_likely=True):
                if vectors.is_flat:
                    point = views.unflattened(code, point[0], space)
                run([_further(code, point, vectors.tiled, k, space) for k in range(vectors.tile)])


def _parts(code: Code, count: Value, length: Value) -> Value:
    """Rounded up. A kernel runs only if it has points, so `count` is positive."""
    return count if length is ONE else linear.shift(code.divide(linear.shift(count, -1), length), 1)


def _further(
    code: Code, point: Sequence[Value], axis: int | None, offset: int, space: Sequence[Value]
) -> list[Value]:
    """A tile that sticks out repeats its last point."""
    moved = list(point)
    if axis is not None and offset:
        moved[axis] = code.prim(
            "min", linear.shift(point[axis], offset), linear.shift(space[axis], -1)
        )
    return moved
