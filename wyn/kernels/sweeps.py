"""Finds the points of a launch that one workgroup takes on a processor.

A *step* is the points that are in the registers at once. A *turn* is up to `span` steps along one
axis, so that the other indices are found once for all of them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wyn.kernels import ir, linear, views
from wyn.kernels.code import Code
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.mir.values import ONE, TRUE, ZERO, Var, const, i32
from wyn.schedule.launch import Launch, Vectors

Points = Sequence[Sequence[Value]]


@dataclass(frozen=True, slots=True)
class Sweep:
    """`compute` runs the body for some points, and `write` does the writes of its lanes."""

    code: Code
    launch: Launch
    vectors: Vectors
    outer: Lane
    member: Value
    compute: Callable[[Points], Sequence[Lane]]
    write: Callable[[Sequence[Lane]], None]

    def run(self, group: Value, rounds: Value, span: Value) -> None:
        """A group takes `rounds` turns."""
        code, vectors, sizes = self.code, self.vectors, self._sizes()
        walked, lengths = vectors.walked(len(sizes)), vectors.lengths(len(sizes))
        counts = [
            self._parts(size, i32(length)) for size, length in zip(sizes, lengths, strict=True)
        ]
        turns = [*counts[:walked], *counts[walked + 1 :], self._parts(counts[walked], span)]
        first = code.mul(group, rounds)
        left = code.sub(views.element_count(code, turns), first)
        with code.counting(first, code.add(first, code.prim("min", rounds, left)), "turn") as turn:
            *place, stretch = views.unflattened(code, turn, turns)
            start = code.mul(stretch, span)
            stop = code.add(start, code.prim("min", span, code.sub(counts[walked], start)))
            with code.counting(start, stop, "step") as step:
                place.insert(walked, step)
                corner = list(map(linear.scale, place, lengths))
                (self._turned_step if vectors.is_turned else self._step)(corner)

    def _sizes(self) -> list[Value]:
        space = self.outer.all(self.launch.space)
        return [views.element_count(self.code, space)] if self.vectors.is_flat else list(space)

    def _parts(self, count: Value, length: Value) -> Value:
        """Rounded up. A kernel runs only if it has points, so `count` is positive."""
        if length is ONE:
            return count
        return linear.shift(self.code.divide(linear.shift(count, -1), length), 1)

    def _tile(
        self, corner: list[Value], axis: int | None, tiled: int | None
    ) -> tuple[Value, Points]:
        """Whether a thread has points, and those. A tile that sticks out repeats its last one."""
        code, vectors, sizes, point = self.code, self.vectors, self._sizes(), corner.copy()
        is_real: Value = TRUE
        if axis is not None:
            if not vectors.is_whole:
                left = code.sub(sizes[axis], corner[axis])
                is_real = views.is_member_below(code, self.member, vectors.width, left, sizes[axis])
            point[axis] = code.add(corner[axis], self.member)
        points = [point.copy() for _ in range(vectors.tile)]
        for offset, each in list(enumerate(points))[1:] if tiled is not None else ():
            assert tiled is not None
            each[tiled] = code.prim(
                "min", linear.shift(each[tiled], offset), linear.shift(sizes[tiled], -1)
            )
        return is_real, points

    def _step(self, corner: list[Value]) -> None:
        vectors = self.vectors
        is_real, points = self._tile(corner, 0 if vectors.is_flat else vectors.axis, vectors.tiled)
        with self.code.when(is_real, is_likely=True):
            if vectors.is_flat:
                points = [
                    views.unflattened(self.code, points[0][0], self.outer.all(self.launch.space))
                ]
            self.write(self.compute(points))

    def _turned_step(self, corner: list[Value]) -> None:
        code, vectors = self.code, self.vectors
        written = [write.value for write in self.launch.writes if isinstance(write.value, Var)]
        held = [[code.declare(const(v.scalar, 0)) for v in written] for _ in range(vectors.tile)]
        is_real, points = self._tile(corner, vectors.axis, vectors.tiled)
        with code.when(is_real, is_likely=True):
            for lane, own in zip(self.compute(points), held, strict=True):
                code.assign(own, lane.all(written))
        squares = [self._transposed(code.read(column)) for column in zip(*held, strict=True)]
        is_real, points = self._tile(corner, vectors.tiled, vectors.axis)
        lanes = [self.outer.fork() for _ in points]
        for lane, point, values in zip(lanes, points, zip(*squares, strict=True), strict=True):
            lane.bind_all((*self.launch.indices, *written), (*point, *values))
        with code.when(is_real, is_likely=True):
            self.write(lanes[::-1])  # so that of a repeated point the true values come last

    def _transposed(self, rows: list[Value]) -> list[Value]:
        """Swaps ever smaller blocks across the diagonal."""
        code, distance = self.code, len(rows)
        while distance := distance // 2:
            is_left = code.prim("eq", code.prim("and", self.member, i32(distance)), ZERO)
            for k in (k for k in range(len(rows)) if not k & distance):
                upper, lower = code.operand(rows[k]), code.operand(rows[k + distance])
                rows[k] = code.select(is_left, upper, code.here(ir.Neighbour(lower, -distance)))
                rows[k + distance] = code.select(
                    is_left, code.here(ir.Neighbour(upper, distance)), lower
                )
        return rows
