"""Code for MIR that one core runs, with a workgroup that is one SIMD vector.

Scalars are computed once, and arrays are shared. The threads move in step, so there are no
barriers. They divide the operators that the schedule chose; any other runs an element at a time.
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace

from wyn.kernels import ir, linear, views
from wyn.kernels.code import State, scalar_of
from wyn.kernels.collectors import all_in_range, result_views, scalars
from wyn.kernels.frame import Frame
from wyn.kernels.ir import Space
from wyn.kernels.lane import Datum, Lane
from wyn.kernels.linear import Value
from wyn.kernels.thread import ThreadCode
from wyn.kernels.views import View
from wyn.mir.nodes import Block, Filter, Output, Par, Reduce, Scan, Scatter, Stack, Statement
from wyn.mir.values import FALSE, ONE, ZERO, Const, Var, const, i32
from wyn.schedule.vectors import is_unordered, may_collide

_NO_BIN = i32(-1)
_MOST_COPIED_ALONE = 16  # elements, which may well be in registers


class SimdCode(ThreadCode):
    space = Space.WORKGROUP

    def __init__(
        self,
        frame: Frame,
        body: Block,
        owned: Sequence[Var],
        member_id: Value,
        width: int,
        shared: Set[Var],
    ) -> None:
        super().__init__(frame, body, owned)
        self._tuning = frame.tuning
        self.thread = ThreadCode(frame, body, owned)
        self.member_id, self.width, self._shared = member_id, width, shared

    def par(self, statement: Statement, par: Par, lanes: Sequence[Lane]) -> None:
        frame, tuning = self.frame, self.frame.tuning
        if par.index in self._shared:
            frame.tuning = self._tuning
            for lane in lanes:
                _Shared(self, statement, par, lane).run()
        else:  # its iterations could not share the loops of the operators that are divided
            divides = any(
                isinstance(s.op, Par) and s.op.index in self._shared for s in par.body.walk()
            )
            frame.tuning = replace(tuning, nested_run=1) if divides else self._tuning
            super().par(statement, par, lanes)
        frame.tuning = tuning

    def put_all(self, moves: Sequence[tuple[View, Datum]]) -> None:
        for target, datum in moves:
            count = views.element_count(self.code, datum.shape) if isinstance(datum, View) else ZERO
            if isinstance(count, Const) and count.value <= _MOST_COPIED_ALONE:
                super().put_all([(target, datum)])
            elif isinstance(datum, View):
                views.copy(self.code, datum, target, self.member_id, self.width)


class _Shared:
    """One operator, a vector of its elements at a time."""

    def __init__(self, core: SimdCode, statement: Statement, par: Par, lane: Lane) -> None:
        self._core, self._code, self._thread = core, core.code, core.thread
        self._statement, self._par, self._lane = statement, par, lane
        self._groups = list(par.grouped(statement.results))
        self._arrays = [result_views(core, statement, *pair, lane) for pair in self._groups]
        self._totals = [list(map(self._code.declare, self._start(out))) for out in par.outputs]

    def _start(self, output: Output) -> Sequence[Value]:
        if isinstance(output, Reduce | Scan):
            return self._lane.all(output.operator.neutral)
        return [ZERO] * isinstance(output, Filter)

    def run(self) -> None:
        code, width, size = self._code, self._core.width, self._lane.value(self._par.size)
        if isinstance(size, Const) and size.value <= width:
            self._turn(ZERO, size)
        else:
            turns = linear.shift(code.prim("div", linear.shift(size, -1), i32(width)), 1)
            with code.counting(ZERO, turns, "turn") as turn:
                self._turn(linear.scale(turn, width), size)
        for (output, results), arrays, totals in zip(
            self._groups, self._arrays, self._totals, strict=True
        ):
            final: Sequence[Datum] = arrays
            if isinstance(output, Reduce):
                own = code.read(totals)
                final = self._pooled(output, own) if is_unordered(output) else own
            elif isinstance(output, Filter):
                (count,) = code.read(totals)
                final = [array._replace(shape=(count,)) for array in arrays]
            self._lane.bind_all(results, final, self._statement.sizes)

    def _turn(self, first: Value, size: Value) -> None:
        code, core, lane = self._code, self._core, self._lane.fork()
        left, index = code.sub(size, first), code.add(first, core.member_id)
        is_real = views.is_member_below(code, core.member_id, core.width, left, size)
        parts = list(zip(self._par.outputs, self._arrays, self._totals, strict=True))
        held = [[code.declare(blank) for blank in _blanks(output)] for output in self._par.outputs]
        with code.when(is_real, is_likely=True):
            lane.bind(self._par.index, index)
            for output, arrays, _ in parts:
                if isinstance(output, Stack):
                    rows = (views.part(code, array, [index]) for array in arrays)
                    lane.targets.update(zip(output.values, rows, strict=True))
            self._thread.run(self._par.body.statements, [lane])
            for (output, arrays, totals), own in zip(parts, held, strict=True):
                if own:
                    code.assign(own, self._held(output, arrays, lane))
                else:
                    self._collect(output, arrays, totals, lane, index)
        for (output, arrays, totals), own in zip(parts, held, strict=True):
            if isinstance(output, Filter):
                self._filter(arrays, totals, code.read(own))
            elif isinstance(output, Scatter) and own:
                self._count_in(output, arrays, code.read(own))
            elif isinstance(output, Reduce | Scan) and own:
                prefixes, before = self._scanned(output, code.read(own)), code.read(totals)
                with code.when(is_real):
                    self._put(arrays, [index], self._combine(output, before, prefixes))
                last = code.operand(linear.shift(code.prim("min", left, i32(core.width)), -1))
                code.assign(totals, self._combine(output, before, self._picked(prefixes, last)))

    def _held(self, output: Output, arrays: list[View], lane: Lane) -> State:
        """What takes the place of `_blanks`."""
        values = list(lane.all(output.values))
        if isinstance(output, Scatter):
            at, bins = lane.all(output.indices), arrays[0]._replace(offset=ZERO, stride=ONE)
            flat, is_inside = (
                views.address_of(self._code, bins, at),
                all_in_range(self._code, at, bins.shape),
            )
            return [*values, self._code.select(is_inside, flat, _NO_BIN)]
        return [*values, lane.value(output.keep)] if isinstance(output, Filter) else values

    def _count_in(self, output: Scatter, arrays: list[View], held: State) -> None:
        """Neighbouring bins are updated as a vector, and any others a thread at a time."""
        code, core, (*values, bins) = self._code, self._core, held
        flat = [views.flattened(code, array) for array in arrays]
        (first,) = self._picked([bins], ZERO)
        row = code.add(first, core.member_id)
        in_row = code.here(ir.Count(code.operand(code.prim("eq", bins, row))))
        is_row = code.prim(
            "and", code.prim("eq", in_row, i32(core.width)), code.less(_NO_BIN, first)
        )
        with code.when(is_row):
            self._update(output, flat, [row], values)
        with (
            code.when(code.prim("not", is_row)),
            code.counting(ZERO, i32(core.width), "k") as member,
        ):
            *own, place = self._picked(held, member)
            with code.when(code.less(_NO_BIN, place)):
                self._update(output, flat, [place], own)

    def _update(
        self, output: Scatter, arrays: list[View], at: Sequence[Value], data: Sequence[Datum]
    ) -> None:
        if output.operator is not None:
            old = [views.read(self._code, views.part(self._code, array, at)) for array in arrays]
            data = self._thread.apply(output.operator.body, self._lane, [*old, *data])
        self._put(arrays, at, data)

    def _collect(
        self,
        output: Output,
        arrays: list[View],
        totals: list[ir.Variable],
        lane: Lane,
        index: Value,
    ) -> None:
        code, data = self._code, list(map(lane.datum, output.values))
        if isinstance(output, Reduce):
            code.assign(totals, self._combine(output, code.read(totals), scalars(data)))
        elif isinstance(output, Scatter):
            at = lane.all(output.indices)
            with code.when(all_in_range(code, at, arrays[0].shape)):
                self._update(output, arrays, at, data)
        else:
            self._put(arrays, [index], data)

    def _put(self, arrays: list[View], at: Sequence[Value], data: Sequence[Datum]) -> None:
        places = [views.part(self._code, array, at) for array in arrays]
        self._thread.put_all(list(zip(places, data, strict=False)))

    def _filter(self, arrays: list[View], totals: list[ir.Variable], held: State) -> None:
        code, (*values, keep), (count,) = self._code, held, self._code.read(totals)
        addresses = [code.operand(views.address_of(code, array, [count])) for array in arrays]
        with code.when(keep):
            for array, address, value in zip(arrays, addresses, values, strict=True):
                array.memory.stores += 1
                code.emit(ir.StoreKept(array.memory, address, code.operand(value)))
        code.assign(totals, [code.add(count, code.here(ir.Count(code.operand(keep))))])

    def _combine(self, output: Reduce | Scan, left: State, right: State) -> State:
        return scalars(self._thread.apply(output.operator.body, self._lane, [*left, *right]))

    def _neighbours(self, values: State, distance: int) -> State:
        return [self._code.here(ir.Neighbour(self._code.operand(v), distance)) for v in values]

    def _picked(self, values: State, member: ir.Operand) -> State:
        code = self._code
        return [code.here(ir.Pick(scalar_of(v), code.operand(v), member)) for v in values]

    def _pooled(self, output: Reduce, values: State) -> State:
        distance = self._core.width
        while distance := distance // 2:
            values = self._combine(output, values, self._neighbours(values, distance))
        return self._picked(values, ZERO)

    def _scanned(self, output: Reduce | Scan, values: State) -> State:
        """Each thread's value, combined with those of all the threads before it."""
        code, distance = self._code, 1
        while distance < self._core.width:
            longer = self._combine(output, self._neighbours(values, -distance), values)
            is_whole = code.less(self._core.member_id, i32(distance))
            values = [code.select(is_whole, *pair) for pair in zip(values, longer, strict=True)]
            distance *= 2
        return values


def _blanks(output: Output) -> list[Const]:
    """For an output that needs all the threads, what one with no element gives it."""
    zeros = [const(value.scalar, 0) for value in output.values]
    if isinstance(output, Filter) or may_collide(output):
        return [*zeros, FALSE if isinstance(output, Filter) else _NO_BIN]
    return [] if is_unordered(output) else zeros
