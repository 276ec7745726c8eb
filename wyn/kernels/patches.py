"""Code for a workgroup that takes a patch of points, and stages what they load."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import NamedTuple

from wyn.kernels import linear, views
from wyn.kernels.code import State
from wyn.kernels.collectors import all_in_range, scalars
from wyn.kernels.frame import Frame
from wyn.kernels.ir import Space
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.kernels.thread import ThreadCode
from wyn.kernels.tiling import Patch
from wyn.kernels.views import View
from wyn.mir.nodes import Index, Par, Reduce, Statement
from wyn.mir.values import ZERO, Atom, Var, i32
from wyn.schedule.contractions import Side
from wyn.schedule.launch import Launch
from wyn.schedule.windows import Reach, Window

_PADDING = 2  # words after each row of a staged side, which spread a column over the banks


class _Staged(NamedTuple):
    area: View
    shape: Sequence[Value]
    starts: Sequence[
        tuple[int, Value]
    ]  # two axes of the array, and the window's first index in each


class PatchCode(ThreadCode):
    """The threads form a grid, which is laid over the patch as often as fits.

    Past the edge of the space, a thread repeats the last point and writes nothing.
    """

    def __init__(
        self, frame: Frame, launch: Launch, patch: Patch, outer: Lane, member: Value
    ) -> None:
        super().__init__(frame, launch.body)
        self._launch, self._patch, self._outer, self._member = launch, patch, outer, member
        self._place = views.unflattened(self.code, member, list(map(i32, patch.grid)))
        self._corner: list[Value] = []  # the patch's first row and column
        self._windows: dict[Atom, _Staged] = {}

    def turns(self) -> list[Value]:
        """The sizes of the axes outside a patch, and then the patches down and across."""
        space, patch = self._outer.all(self._launch.space), self._patch
        counts = [
            self.code.divide(linear.shift(self._count(side), extent - 1), i32(extent))
            for side, extent in enumerate(patch.extents)
        ]
        return [*(space[axis] for axis in patch.other_axes(len(space))), *counts]

    def enter(self, turn: Value) -> tuple[list[Sequence[Value]], list[Value]]:
        """Start on a patch. Gives this thread's points, and whether each is a real one."""
        code, patch, indices = self.code, self._patch, self._launch.indices
        *others, down, across = views.unflattened(code, turn, self.turns())
        self._corner = list(map(linear.scale, (down, across), patch.extents))
        self._outer = self._outer.fork()
        self._outer.bind_all([indices[axis] for axis in patch.other_axes(len(indices))], others)
        self._stage_windows()
        points, are_real = [], []
        for offsets in self._offsets():
            lane = self._outer.fork()
            tests = [self._aim(lane, side, offset) for side, offset in enumerate(offsets)]
            points.append(lane.all(indices))
            are_real.append(code.prim("and", *tests))
        return [*points], are_real

    def _offsets(self) -> list[tuple[Value, Value]]:
        """Where this thread's points are in the patch."""
        rows, columns = (
            [linear.shift(place, k * step) for k in range(length)]
            for place, step, length in zip(
                self._place, self._patch.grid, self._patch.tile, strict=True
            )
        )
        return [(row, column) for row in rows for column in columns]

    def _sizes(self, side: int) -> Sequence[Value]:
        return self._outer.all([self._launch.space[axis] for axis in self._patch.axes[side]])

    def _count(self, side: int) -> Value:
        return views.element_count(self.code, self._sizes(side))

    def _aim(self, lane: Lane, side: int, offset: Value) -> Value:
        """Bind the indices of one of the patch's rows or columns. Gives whether it exists."""
        code, count = self.code, self._count(side)
        flat = code.add(self._corner[side], offset)
        nearest = code.prim("min", flat, linear.shift(count, -1))
        indices = [self._launch.indices[axis] for axis in self._patch.axes[side]]
        lane.bind_all(indices, views.unflattened(code, nearest, self._sizes(side)))
        return code.less(flat, count)

    def _area(self, like: Var, rows: int, columns: int) -> View:
        shape = (i32(rows), i32(columns))
        return self.frame.allocate(Var(like.scalar, shape, "staged"), shape, shape, Space.WORKGROUP)

    # Windows

    def _stage_windows(self) -> None:
        if self._patch.windows:
            self.code.barrier(is_essential=True)
            for window in self._patch.windows:
                self._stage_window(window)
            self.code.barrier(is_essential=True)

    def _stage_window(self, window: Window) -> None:
        code, array, shape = self.code, self._outer.view(window.array), self._patch.shape_of(window)
        area = self._area(
            window.array, shape[0], shape[1] | 1
        )  # An odd row spreads over the banks.
        starts = [
            (position, linear.shift(self._corner[index.axis in self._patch.axes[1]], index.low))
            for position, index in enumerate(window.indices)
            if isinstance(index, Reach)
        ]
        threads = prod(self._patch.grid)
        with views.shared_out(code, i32(prod(shape)), self._member, threads) as cell:
            place = views.unflattened(code, cell, list(map(i32, shape)))
            moved = {at: code.add(start, k) for (at, start), k in zip(starts, place, strict=True)}
            indices = [
                moved[at] if isinstance(index, Reach) else self._outer.value(index)
                for at, index in enumerate(window.indices)
            ]
            with code.when(all_in_range(code, indices, array.shape)):
                value = views.read(code, views.part(code, array, indices))
                self.put_all([(views.part(code, area, place), value)])
        self._windows[window.array] = _Staged(area, list(map(i32, shape)), starts)

    def _index(self, statement: Statement, index: Index, lanes: Sequence[Lane]) -> None:
        if index.array not in self._windows or statement.results[0].shape:
            return super()._index(statement, index, lanes)
        code, (area, shape, starts) = self.code, self._windows[index.array]
        for lane in lanes:
            indices = lane.all(index.indices)
            place = [code.sub(indices[at], start) for at, start in starts]
            value = code.declare(views.read(code, views.part(code, area, place)))
            with code.when(code.prim("not", all_in_range(code, place, shape))):
                element = views.part(code, lane.view(index.array), indices)
                code.assign([value], [views.read(code, element)])
            lane.bind_all(statement.results, code.read([value]))

    # Contractions

    def par(self, statement: Statement, par: Par, lanes: Sequence[Lane]) -> None:
        contraction = self._patch.contraction
        if contraction is None or statement is not contraction.statement:
            return super().par(statement, par, lanes)
        code, depth = self.code, self._patch.depth
        sizes = lanes[0].all([each.size for each in contraction.pars])
        size = self.frame.uniformly(views.element_count(code, sizes))
        outputs = [output for output in par.outputs if isinstance(output, Reduce)]
        areas = [
            [self._area(value, depth, extent + _PADDING) for value in side.values]
            for side, extent in zip(contraction.sides, self._patch.extents, strict=True)
        ]

        def bind_index(lane: Lane, flat: Value) -> None:
            indices = [each.index for each in contraction.pars]
            lane.bind_all(indices, views.unflattened(code, flat, sizes))

        def trip(number: Value, state: State) -> State:
            first = linear.scale(number, depth)
            length = code.prim("min", code.sub(size, first), i32(depth))
            for position, side in enumerate(contraction.sides):
                with self._cells(position, side) as (k, offset), code.when(code.less(k, length)):
                    lane = self._outer.fork()
                    self._aim(lane, position, offset)
                    bind_index(lane, code.add(first, k))
                    self.run(side.statements, [lane])
                    places = [views.part(code, area, [k, offset]) for area in areas[position]]
                    self.put_all(list(zip(places, lane.all(side.values), strict=True)))
            code.barrier(is_essential=True)
            state = code.fold(ZERO, length, state, lambda k, s: step(first, k, s), ["k"])
            code.barrier(is_essential=True)
            return state

        def step(first: Value, k: Value, state: State) -> State:
            totals, following = iter(state), State()
            for lane, offsets in zip(lanes, self._offsets(), strict=True):
                bind_index(lane, code.add(first, k))
                for side, own, offset in zip(contraction.sides, areas, offsets, strict=True):
                    staged = [views.read(code, views.part(code, a, [k, offset])) for a in own]
                    lane.bind_all(side.values, staged)
                self.run(contraction.steps, [lane])
                terms = iter(lane.all(contraction.pars[-1].body.results))
                for output in outputs:
                    args = [next(each) for each in (totals, terms) for _ in output.values]
                    following += scalars(self.apply(output.operator.body, lane, args))
            return following

        start = [v for lane in lanes for out in outputs for v in lane.all(out.operator.neutral)]
        trips = code.divide(linear.shift(size, depth - 1), i32(depth))
        totals = iter(code.fold(ZERO, trips, start, trip, ["trip"]))
        for lane in lanes:
            lane.bind_all(statement.results, [next(totals) for _ in statement.results])

    @contextmanager
    def _cells(self, position: int, side: Side) -> Iterator[Sequence[Value]]:
        """This thread's share of a staged side: indices of the reduction, and rows or columns."""
        shape, order = (
            [self._patch.depth, self._patch.extents[position]],
            -1 if side.walks_rows else 1,
        )
        with views.shared_out(
            self.code, i32(prod(shape)), self._member, prod(self._patch.grid)
        ) as cell:
            yield views.unflattened(self.code, cell, list(map(i32, shape[::order])))[::order]
