"""Code for a `Par` that the threads of a workgroup share. Its operators are on scalars."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wyn.kernels import linear, views
from wyn.kernels.atomics import combine_component
from wyn.kernels.code import State, scalar_of
from wyn.kernels.collectors import all_in_range, result_views, scalars
from wyn.kernels.group_scan import Exchange, reduce_by_subgroups, suits_subgroups
from wyn.kernels.lane import Datum, Lane
from wyn.kernels.linear import Value
from wyn.kernels.unrolling import makes_arrays
from wyn.kernels.views import QUAD, View
from wyn.mir.analysis.cost import unrolled_size
from wyn.mir.nodes import Filter, Output, Par, Reduce, Scan, Scatter, Stack, Statement
from wyn.mir.queries import commutes, component_prims, has_loops
from wyn.mir.values import ONE, ZERO, Const, Var, i32
from wyn.schedule.shapes import perfect_nest

if TYPE_CHECKING:
    from wyn.kernels.group import GroupCode

_REGISTERS = 32  # for the elements that a thread holds across a scan


def run_par(group: GroupCode, statement: Statement, par: Par, lane: Lane) -> None:
    run = _Run(group, statement, par, lane)
    group.code.barrier()
    if par.is_map:
        run.map_nest()
    elif all(isinstance(out, Reduce) and commutes(out.operator) for out in run.folds):
        run.in_any_order()
    else:
        run.in_order()
    if any(run.arrays):
        group.code.barrier()


class _Run:
    """Its state is the running value of each fold, in a row. A filter's is its count."""

    def __init__(self, group: GroupCode, statement: Statement, par: Par, lane: Lane) -> None:
        self.group, self.code, self.thread = group, group.code, group.thread
        self.statement, self.par, self.lane = statement, par, lane
        self.size = group.trip_count(par.size, lane)
        self.groups = list(par.grouped(statement.results))
        self.arrays = [result_views(group, statement, *pair, lane) for pair in self.groups]
        self.folds = [out for out in par.outputs if isinstance(out, Reduce | Scan | Filter)]
        self.start: State = [
            value
            for out in self.folds
            for value in ((ZERO,) if isinstance(out, Filter) else lane.all(out.operator.neutral))
        ]

    def map_nest(self) -> None:
        """Maps directly inside maps are one index space, so that a short outer one idles no one."""
        code, lane = self.code, self.lane
        nest = perfect_nest(self.par)
        shape = [self.size, *lane.all([par.size for par in nest[1:]])]
        count = views.element_count(code, shape)
        arrays = [array for own in self.arrays for array in own]
        with views.shared_out(code, count, self.group.member_id, self.group.width) as flat:
            indices = views.unflattened(code, flat, shape)
            places = [views.part(code, array, indices) for array in arrays]
            values = nest[-1].body.results
            lane.targets.update(pair for pair in zip(values, places, strict=True) if pair[0].shape)
            for par, index in zip(nest, indices, strict=True):
                lane.bind(par.index, index)
                statements = par.body.statements
                self.thread.run(statements if par is nest[-1] else statements[:-1], [lane])
            self.thread.put_all(list(zip(places, map(lane.datum, values), strict=True)))
        self._finish([])

    def in_any_order(self) -> None:
        """Threads take turns, so that their loads coalesce, and pool their totals at the end."""
        code, group = self.code, self.group
        length = min(self._run_length(), QUAD)
        tile = length * group.width
        tiles = code.divide(self.size, i32(tile)) if length > 1 else ZERO
        for array in (array for own in self.arrays for array in own):
            array.memory.splits_quads = True
        # Neighbours in one thread coalesce only as a vector, which a ragged row does not allow.
        is_vector = not (group.frame.has_ragged_rows or any(self.arrays))
        spacing, step = (length, 1) if is_vector else (1, group.width)

        def take(first: Value, count: int, state: State) -> State:
            lanes = self._elements([linear.shift(first, k * step) for k in range(count)])
            self._place(lanes)
            return self._fold(state, lanes)[-1]

        def whole(number: Value, state: State) -> State:
            first = code.add(linear.scale(number, tile), linear.scale(group.member_id, spacing))
            return take(first, length, state)

        def single(turn: Value, state: State) -> State:
            return take(code.add(linear.scale(turn, group.width), first_left), 1, state)

        state = code.fold(ZERO, tiles, self.start, whole, ["tile"])
        first_left = code.add(linear.scale(tiles, tile), group.member_id)
        left = code.sub(linear.shift(self.size, group.width - 1), first_left)
        turns = code.divide(left, i32(group.width))
        state = code.fold(ZERO, turns, state, single, ["turn"], is_rare=length > 1)
        operators = [out.operator for out in self.folds if isinstance(out, Reduce)]
        prims = [name for operator in operators for name in component_prims(operator) or "?"]
        if state and group.frame.tuning.subgroups and suits_subgroups(prims, state):
            state = reduce_by_subgroups(group, prims, self._combine, state, self.start)
        elif state:
            state = Exchange(group, self._combine, [state], i32(group.width)).reduce(self.start)
        self._finish(state)

    def in_order(self) -> None:
        """Tile by tile, each thread takes a run of neighbours and learns what precedes it."""
        code, width = self.code, self.group.width
        length = self._run_length()
        tiles = code.divide(self.size, i32(length * width)) if length > 1 else ZERO
        done, short = linear.scale(tiles, length * width), min(length, QUAD)

        def whole(number: Value, state: State) -> State:
            return self._whole_tile(linear.scale(number, length * width), length, state)

        def partial(number: Value, state: State) -> State:
            start = code.add(done, linear.scale(number, short * width))
            return self._partial_tile(start, short, state)

        state = code.fold(ZERO, tiles, self.start, whole, ["tile"])
        left = code.sub(linear.shift(self.size, short * width - 1), done)
        rest = code.divide(left, i32(short * width))
        self._finish(code.fold(ZERO, rest, state, partial, ["tile"], is_rare=length > 1))

    def _run_length(self) -> int:
        """How many neighbours a thread takes at once."""
        body = self.par.body
        is_short = isinstance(self.size, Const) and self.size.value < QUAD * self.group.width
        if is_short or has_loops(body) or makes_arrays(body) or unrolled_size(body) > 64:
            return 1
        longest = self.group.frame.tuning.longest_run
        if any(isinstance(out, Filter) for out in self.folds):
            longest = min(longest, 2 * QUAD)  # for what a tile keeps to fit workgroup memory
        is_slim = len(body.results) * longest <= _REGISTERS and unrolled_size(body) <= 16
        is_slim &= sum(scalar_of(value).words for value in self.start) <= 2
        return longest if is_slim else min(longest, QUAD)

    def _whole_tile(self, start: Value, length: int, state: State) -> State:
        """A thread takes a vector from each stripe of the tile, so that its loads coalesce."""
        run, width = min(length, QUAD), self.group.width
        first = self.code.add(start, linear.scale(self.group.member_id, run))
        stripes = [
            self._elements([linear.shift(first, offset * width + k) for k in range(run)])
            for offset in range(0, length, run)
        ]
        owns = [self._fold(self._contribution(lanes[0]), lanes[1:])[-1] for lanes in stripes]
        states, after = self._exchange(state, owns, i32(len(stripes) * width), stripes)
        if len(stripes) > 1 and self._is_plain_filter():
            self._compact(stripes, states, state[0], after[0])
        else:
            for lanes, own in zip(stripes, states, strict=True):
                self._place(lanes, own)
        return after

    def _is_plain_filter(self) -> bool:
        output, *others = self.par.outputs
        value, *more = output.values
        return isinstance(output, Filter) and not (
            others or more or value.shape or value.scalar.words > 1
        )

    def _compact(
        self,
        stripes: Sequence[Sequence[Lane]],
        states: Sequence[Sequence[State]],
        first: Value,
        stop: Value,
    ) -> None:
        """Gather what a tile keeps in workgroup memory, so that neighbours store neighbours."""
        code, group, (output,), ((array,),) = self.code, self.group, self.par.outputs, self.arrays
        assert isinstance(output, Filter)
        room = i32(len(stripes) * QUAD * group.width)
        kept = group.exchange_area(Var(array.memory.scalar, (room,), "kept"), 0)
        for lanes, own in zip(stripes, states, strict=True):
            for lane, (count,) in zip(lanes, own, strict=False):
                with code.when(lane.value(output.keep)):
                    place = views.part(code, kept, [code.sub(count, first)])
                    self.thread.put_all([(place, lane.value(output.values[0]))])
        code.barrier(is_essential=True)
        target = array._replace(offset=views.address_of(code, array, [first]))
        source = kept._replace(shape=(code.sub(stop, first),))
        views.copy(code, source, target, group.member_id, group.width)

    def _partial_tile(self, start: Value, length: int, state: State) -> State:
        """An index past the end stands for the last element, whose results are then ignored."""
        code, final = self.code, linear.shift(self.size, -1)
        first = code.add(start, linear.scale(self.group.member_id, length))
        indices = [linear.shift(first, k) for k in range(length)]
        lanes = self._elements([code.prim("min", index, final) for index in indices])
        are_real = [code.less(index, self.size) for index in indices]
        own = self._contribution(lanes[0])
        for lane, is_real in zip(lanes[1:], are_real[1:], strict=True):
            longer = self._combine(own, self._contribution(lane))
            own = [code.select(is_real, *pair) for pair in zip(longer, own, strict=True)]
        count = linear.shift(code.divide(code.sub(final, start), i32(length)), 1)
        count = code.prim("min", count, i32(self.group.width))
        (states,), after = self._exchange(state, [own], count, [lanes])
        for number, (lane, is_real) in enumerate(zip(lanes, are_real, strict=True)):
            with code.when(is_real):
                self._place([lane], states[number:])
        return after

    def _exchange(
        self, state: State, owns: Sequence[State], count: Value, stripes: Sequence[Sequence[Lane]]
    ) -> tuple[list[list[State]], State]:
        """The states around each stripe's elements, if they are needed, and the tile's last."""
        exchange = Exchange(self.group, self._combine, owns, count)
        if all(isinstance(out, Reduce) for out in self.folds):
            return [[] for _ in stripes], exchange.reduce(state)
        befores, after = exchange.scan(state)
        return list(map(self._fold, befores, stripes)), after

    def _elements(self, indices: Sequence[Value]) -> list[Lane]:
        lanes = [self.lane.fork() for _ in indices]
        for lane, index in zip(lanes, indices, strict=True):
            lane.bind(self.par.index, index)
        self.thread.run(self.par.body.statements, lanes)
        return lanes

    def _contribution(self, lane: Lane) -> State:
        values: State = []
        for out in self.folds:
            if isinstance(out, Filter):
                values.append(self.code.select(lane.value(out.keep), ONE, ZERO))
            else:
                values += lane.all(out.values)
        return values

    def _combine(self, left: State, right: State) -> State:
        combined: State = []
        for out in self.folds:
            at = len(combined)
            if isinstance(out, Filter):
                combined.append(self.code.operand(self.code.add(left[at], right[at])))
            else:
                stop = at + len(out.values)
                args = [*left[at:stop], *right[at:stop]]
                combined += scalars(self.thread.apply(out.operator.body, self.lane, args))
        return combined

    def _fold(self, state: State, lanes: Sequence[Lane]) -> list[State]:
        """The state before each lane's element, and after the last."""
        states = [state]
        for lane in lanes:
            states.append(self._combine(states[-1], self._contribution(lane)))
        return states

    def _place(self, lanes: Sequence[Lane], states: Sequence[State] = ()) -> None:
        """Write what each lane's element adds to the arrays."""
        code, at = self.code, 0
        moves: list[tuple[View, Datum]] = []
        for output, arrays in zip(self.par.outputs, self.arrays, strict=True):
            for number, lane in enumerate(lanes):
                data: Sequence[Datum] = [*map(lane.datum, output.values)]
                if isinstance(output, Scan):
                    data = states[number + 1][at : at + len(arrays)]
                if isinstance(output, Stack | Scan):
                    index = [lane.value(self.par.index)]
                    moves += zip([views.part(code, a, index) for a in arrays], data, strict=True)
                elif isinstance(output, Filter):
                    with code.when(lane.value(output.keep)):
                        places = [views.part(code, array, [states[number][at]]) for array in arrays]
                        self.thread.put_all(list(zip(places, data, strict=True)))
                elif isinstance(output, Scatter):
                    self._scatter(output, arrays, lane, data)
            at += _state_width(output)
        self.thread.put_all(moves)

    def _scatter(
        self, output: Scatter, arrays: list[View], lane: Lane, data: Sequence[Datum]
    ) -> None:
        code, indices = self.code, lane.all(output.indices)
        with code.when(all_in_range(code, indices, arrays[0].shape)):
            places = [views.part(code, array, indices) for array in arrays]
            if output.operator is None:
                for place in places:
                    place.memory.is_atomic |= not output.unique
                self.thread.put_all(list(zip(places, data, strict=True)))
                return
            for position, (place, value) in enumerate(zip(places, scalars(data), strict=True)):
                combine_component(self.thread, lane, output.operator, position, place, value)

    def _finish(self, state: State) -> None:
        at = 0
        for (output, results), arrays in zip(self.groups, self.arrays, strict=True):
            final: Sequence[Datum] = arrays
            if isinstance(output, Reduce):
                final = state[at : at + len(results)]
            elif isinstance(output, Filter):
                final = [array._replace(shape=(state[at], *array.shape[1:])) for array in arrays]
            self.lane.bind_all(results, final, self.statement.sizes)
            at += _state_width(output)


def _state_width(output: Output) -> int:
    return (
        len(output.values) if isinstance(output, Reduce | Scan) else int(isinstance(output, Filter))
    )
