"""Makes the kernel for a launch: finds each worker's points, runs the body and does the writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import gcd

from wyn.base.array_names import TOO_LONG
from wyn.base.scalars import BOOL, I32
from wyn.base.source import Site
from wyn.kernels import ir, linear, views
from wyn.kernels.atomics import add_in_stages, combine_component
from wyn.kernels.barriers import drop_idle_barriers
from wyn.kernels.bindings import assign_bindings
from wyn.kernels.blocks import block_points
from wyn.kernels.frame import Fault, Frame, Scratch, Shared
from wyn.kernels.fuel import Fuel, is_unforeseen, walk
from wyn.kernels.group import GroupCode
from wyn.kernels.ir import Memory, Space
from wyn.kernels.kernel import Kernel
from wyn.kernels.lane import Datum, Lane
from wyn.kernels.linear import Value
from wyn.kernels.patches import PatchCode
from wyn.kernels.pausing import Pauser
from wyn.kernels.simd import SimdCode
from wyn.kernels.sweeps import Sweep
from wyn.kernels.thread import ThreadCode
from wyn.kernels.tiling import Layout, Patch, Tiling
from wyn.kernels.tuning import tuning_of
from wyn.kernels.unrolling import makes_arrays
from wyn.kernels.usage import Usage
from wyn.kernels.views import QUAD, View
from wyn.mir.folding import is_in_range, prim_of
from wyn.mir.nodes import Prim, Statement
from wyn.mir.values import TRUE, ZERO, Atom, Const, Var, i32
from wyn.schedule.forecast import Forecast
from wyn.schedule.launch import Launch, Worker, Write
from wyn.target import Target

_CUT_SHORT = (
    "the driver stopped a loop early, so the result would be wrong. Lavapipe 22 does this after "
    "65,535 iterations in one thread; use a newer Mesa (26 has no such limit) or a GPU"
)


@dataclass(frozen=True, slots=True)
class Inputs:
    """How a launch's free variables reach it. Any others are computed by `prologue`."""

    uniforms: Sequence[Var]
    slots: Sequence[Var]  # those that are in the state buffer
    buffers: Sequence[Var]
    prologue: Sequence[Statement]
    row_lengths: Sequence[Var]  # the uniforms that an aligned tiling takes to be multiples of four
    has_ragged_rows: bool


@dataclass(frozen=True, slots=True)
class Pace:
    """What keeps a kernel's dispatches short."""

    slices: bool = False  # each runs only some of the workgroups
    watches: bool = False  # a loop whose length comes from data fails once it is too long
    pauses: bool = False  # a long loop goes on in the next dispatch
    is_doubted: bool = False  # the host checks that the sizes leave its other loops short


class Meters:
    """The uniforms that a `Pace` needs."""

    def __init__(self) -> None:
        self.first_group, self.fuel, self.attempt, self.next_attempt_at = (
            Var(I32, name=name) for name in ("first_group", "fuel", "attempt", "next_attempt_at")
        )


@dataclass(frozen=True, slots=True)
class Lowered:
    """A kernel, and what the host must pass to it for one launch.

    Each workgroup takes `rounds` turns, in each of which each of its workers takes one tile.
    """

    kernel: Kernel
    tiling: Tiling
    arrays: dict[Memory, Var]  # the inputs and results behind its buffers
    slots: dict[Var, Var]  # for each scalar in the state buffer, the uniform that says where
    scratch: list[Scratch]
    faults: list[Fault]
    first_check: Var
    rounds: Var
    span: Var  # on a processor, the steps of a turn
    threads: Var
    pace: Pace
    meters: Meters


def lower(
    statement: Statement,
    tiling: Tiling,
    pace: Pace,
    inputs: Inputs,
    shared: Shared,
    target: Target,
    forecast: Forecast,
) -> Lowered:
    assert isinstance(statement.op, Launch)
    tuning = tuning_of(target)
    arrays = len(inputs.buffers) + len(statement.results)
    if arrays >= target.storage_buffers or pace.pauses or makes_arrays(statement.op.body):
        # Only a binding of its own can hold atomic floats, and these kernels might pack theirs.
        tuning = replace(tuning, float_atomics=False)
    if statement.op.working:
        tuning = replace(tuning, repeats_stores=False)
    if statement.op.is_minor:
        tuning = replace(tuning, longest_run=1)
    frame = Frame(shared, tuning, statement.site, set(inputs.uniforms))
    frame.has_ragged_rows = inputs.has_ragged_rows
    frame.forecast = forecast
    maker = _Maker(frame, statement, tiling, pace, inputs)
    body = maker.body()
    usage = Usage(body)
    _report_faults(frame, usage, statement.site, probes_loops=target.probes_loops)
    buffers = [memory for memory in usage.memories if memory.space is Space.BUFFER]
    bindings = assign_bindings(buffers, target.storage_buffers - 1)
    uniforms = [temp.source for temp in usage.inputs]
    uniforms += [offset for binding in bindings for offset in binding.offsets]
    account = statement.op.account
    comment = f"{account.label} at line {statement.site.user_span.line}: {account.schedule}"
    return Lowered(
        Kernel(comment, tiling.threads, uniforms, bindings, body, usage),
        tiling,
        maker.arrays,
        maker.slots,
        frame.scratch,
        frame.faults,
        frame.first_check,
        maker.rounds,
        maker.span,
        frame.threads,
        pace,
        maker.meters,
    )


def _report_faults(frame: Frame, usage: Usage, site: Site, *, probes_loops: bool) -> None:
    """End the kernel by passing on its fault, if what is left of its code can have one."""
    probes = usage.has_long_loops and probes_loops and not frame.tuning.is_native
    usage.can_fault = usage.has_checks or probes
    if probes:
        cut = Fault("device", _CUT_SHORT, (), site)
        frame.code.emit(ir.CheckLoops(frame.number(frame.position(cut, [cut]))))
    if usage.can_fault:
        first = next((temp for temp in usage.inputs if temp.source is frame.first_check), None)
        if first is None:
            usage.inputs.append(first := frame.code.here(ir.Input(frame.first_check)))
        frame.code.emit(ir.ReportFault(first))


class _Maker:
    def __init__(
        self, frame: Frame, statement: Statement, tiling: Tiling, pace: Pace, inputs: Inputs
    ) -> None:
        assert isinstance(statement.op, Launch)
        self.launch, self.results = statement.op, statement.results
        self.frame, self.code, self.tiling, self.inputs = frame, frame.code, tiling, inputs
        self.group_id: ir.Temp = self.code.here(ir.GroupId(I32))
        self.member_id = self.code.here(ir.MemberId(I32))
        self.pace, self.meters = pace, Meters()
        frame.pauses, frame.meters_loops = pace.pauses, pace.pauses or pace.watches
        if pace.slices:
            first = frame.input(self.meters.first_group)
            self.group_id = self.code.here(ir.Compute(I32, "add", (first, self.group_id)))
        self.arrays: dict[Memory, Var] = {}
        self.slots: dict[Var, Var] = {}
        self.outer = Lane()
        self.targets: list[View | None] = []
        self.rounds, self.span = Var(I32, name="rounds"), Var(I32, name="span")
        vectors = self.launch.vectors
        self.worker: ThreadCode
        self.core: SimdCode | None = None
        body, owned = self.launch.body, self.launch.body.params[len(self.launch.space) :]
        if self.launch.worker is Worker.GROUP:
            group = GroupCode(frame, body, owned, self.member_id, tiling.threads)
            self.worker, self.thread = group, group.thread
        elif vectors:
            self.core = SimdCode(frame, body, owned, self.member_id, vectors.width, vectors.shared)
            self.thread = self.core.thread
            self.worker = self.core if vectors.axis is None else self.thread
        else:
            self.worker = self.thread = ThreadCode(frame, body, owned)
        frame.group = self.group_id
        frame.thread = self.code.add(linear.scale(self.group_id, tiling.threads), self.member_id)
        if vectors:
            frame.group, frame.thread = self.code.here(ir.CoreId(I32)), self.member_id
            frame.width = vectors.width

    def body(self) -> ir.Scope:
        code = self.code
        self._bind_inputs()
        self.targets = [self._buffer(r, True) if r.shape else None for r in self.results]
        work = code.new_scope()
        with code.inside(work):
            self._take_tiles()
        work = self._paced(work)
        if self.frame.trusts_data and not self.frame.tuning.is_native:
            # An earlier kernel's fault leaves arbitrary data, on which a loop might never end.
            steer = self.frame.uniformly if self.tiling.patch else self.worker.steer
            is_clean = steer(code.prim("not", code.here(ir.AnyFault(BOOL))))
            code.emit(ir.Branch(code.operand(is_clean), work))
        else:
            code.root.instructions += work.instructions
        if self.launch.worker is Worker.GROUP and not self.pace.pauses:
            drop_idle_barriers(code.root)
        return code.root

    def _paced(self, work: ir.Scope) -> ir.Scope:
        code, frame, meters, fuel = self.code, self.frame, self.meters, Fuel()
        inner = (each for top in work.instructions for each in walk(top))
        if not (self.pace.pauses or (self.pace.watches and any(map(is_unforeseen, inner)))):
            return work
        code.emit(ir.Assign(fuel.variable, frame.input(meters.fuel), declares=True))
        if not self.pace.pauses:
            fault = Fault("device", TOO_LONG, (), frame.site)
            fuel.meter(work, frame.number(frame.position(fault, [fault])), is_paid=False)
            return work
        attempt, slot = map(frame.input, (meters.attempt, meters.next_attempt_at))
        with code.inside(paced := code.new_scope(is_branch=True)):
            Pauser(work, fuel).emit(frame, self.member_id, self.tiling.threads, attempt, slot)
        return paced

    def _bind_inputs(self) -> None:
        lane = self.outer
        for var in self.inputs.uniforms:
            factor = QUAD if self.tiling.aligned and var in self.inputs.row_lengths else 1
            factor = max(factor, known_factor(var))
            value: Value = self.frame.input(var)
            if factor > 1 and self.code.has_quads:
                # Shown as a multiple, so that addresses made from it are seen to be aligned.
                value = linear.scale(
                    self.code.prim("shr", value, i32(factor.bit_length() - 1)), factor
                )
            lane.bind(var, value)
        sizes = set(self.launch.space).intersection(self.inputs.uniforms)
        for var in self.inputs.uniforms if self.tiling.layout is Layout.BLOCKS else ():
            # Shown as a size less one, a last index can be compared with those of a block.
            match prim_of(var):
                case Prim("add" | "sub" as name, (size, Const() as k)) if size in sizes:
                    lane.bind(var, self.code.prim(name, lane.value(size), k))
        for var in self.inputs.slots:
            lane.bind(var, self.code.here(ir.ReadSlot(var.scalar, self._slot(var))))
        for var in self.inputs.buffers:
            lane.bind(var, self._buffer(var, False))
        (self.core or self.thread).run(self.inputs.prologue, [lane])

    def _slot(self, var: Var) -> ir.Temp:
        word = self.slots.setdefault(var, Var(I32, name=f"{var.name or 'scalar'}_at"))
        return self.frame.input(word)

    def _buffer(self, var: Var, is_writable: bool) -> View:
        memory = Memory(
            var.name or ("result" if is_writable else "array"),
            var.scalar,
            Space.BUFFER,
            is_writable,
        )
        self.arrays[memory] = var
        return View(memory, ZERO, self.outer.all(var.shape))

    def _take_tiles(self) -> None:
        code, tiling = self.code, self.tiling
        space = self.outer.all(self.launch.space)
        if not space:
            return self._points([()])
        rounds = self.frame.input(self.rounds)
        if vectors := self.launch.vectors:
            hooks = self._computed, self._write
            sweep = Sweep(code, self.launch, vectors, self.outer, self.member_id, *hooks)
            return sweep.run(self.group_id, rounds, self.frame.input(self.span))
        with code.counting(ZERO, rounds, "round", is_short=True) as round_:
            turn = code.add(code.mul(self.group_id, rounds), round_)
            if self.launch.worker is Worker.GROUP:
                with code.when(code.less(turn, views.element_count(code, space)), is_likely=True):
                    self._points([views.unflattened(code, turn, space)])
                    code.barrier()
            elif tiling.patch is not None:
                self._patch(turn, tiling.patch)
            elif tiling.layout is Layout.RUNS:
                self._run(self._item(turn), space)
            else:
                with block_points(self.frame, tiling, space, turn, self._item) as (points, are_own):
                    self._points(points, are_own)
        if tiling.layout is Layout.RUNS and tiling.tile[0] > 1:
            self._leftovers(space)

    def _patch(self, turn: Value, patch: Patch) -> None:
        code = self.code
        self.worker = worker = PatchCode(self.frame, self.launch, patch, self.outer, self.member_id)
        count = self.frame.uniformly(views.element_count(code, worker.turns()))
        with code.when(code.less(turn, count), is_likely=True):
            self._points(*worker.enter(turn))

    def _item(self, turn: Value) -> Value:
        item = self.code.operand(
            self.code.add(linear.scale(turn, self.tiling.threads), self.member_id)
        )
        if isinstance(item, ir.Temp):
            item.name = "tile"
        return item

    def _run(self, item: Value, space: Sequence[Value]) -> None:
        code, (length,) = self.code, self.tiling.tile
        runs = code.divide(views.element_count(code, space), i32(length))
        with code.when(code.less(item, runs), is_likely=True):
            flats = [linear.shift(linear.scale(item, length), k) for k in range(length)]
            self._points([views.unflattened(code, flat, space) for flat in flats])

    def _leftovers(self, space: Sequence[Value]) -> None:
        """The points after the last whole run. One thread takes all of an aligned four."""
        code, (length,) = self.code, self.tiling.tile
        count = views.element_count(code, space)
        done = linear.scale(code.divide(count, i32(length)), length)
        with code.when(code.less(self.frame.thread, i32(-(-length // QUAD)))):
            start = code.add(done, linear.scale(self.frame.thread, QUAD))
            stop = code.prim("min", linear.shift(start, QUAD), count)
            with code.counting(start, stop, "i", is_short=True, is_rare=True) as flat:
                self._points([views.unflattened(code, flat, space)])

    def _computed(self, points: Sequence[Sequence[Value]]) -> list[Lane]:
        launch = self.launch
        working = [self.targets[result] for result in launch.working]
        lanes = [self.outer.fork() for _ in points]
        for lane, point in zip(lanes, points, strict=True):
            lane.bind_all(launch.body.params, [*point, *(view for view in working if view)])
        if any(write.value.shape for write in launch.writes):
            (lane,) = lanes
            self._run_aimed(lane)
        else:
            self.worker.run(launch.body.statements, lanes)
        return lanes

    def _points(self, points: Sequence[Sequence[Value]], are_own: Sequence[Value] = ()) -> None:
        """Run the body for some points. Any that is not this thread's own writes nothing."""
        lanes = self._computed(points)
        writers: dict[Value, list[Lane]] = {}
        for lane, is_own in zip(lanes, are_own or [TRUE] * len(lanes), strict=True):
            writers.setdefault(is_own, []).append(lane)
        for is_own, alike in writers.items():
            with self.code.when(is_own):
                self._write(alike)

    def _run_aimed(self, lane: Lane) -> None:
        """Run the body, having arrays built where they are to be written once that is known."""
        waiting = [w for w in self.launch.writes if w.value.shape and w.is_plain]
        waiting = [w for w in waiting if w.result not in self.launch.working]
        for statement in self.launch.body.statements:
            for write in waiting:
                where = [*write.indices, write.offset or ZERO, write.length or ZERO]
                is_known = all(isinstance(a, Const) or a in lane.values for a in where)
                if write.value in statement.results and is_known:
                    lane.targets[write.value] = self._place(write, lane)
                    if write.length is not None:
                        lane.lengths[write.value] = lane.value(write.length)
            self.worker.statement(statement, [lane])

    def _place(self, write: Write, lane: Lane) -> View:
        target = self.targets[write.result]
        assert target is not None
        if write.is_twin and self.launch.vectors:
            indices = list(lane.all(write.indices))
            own = indices.pop(self.launch.vectors.axis or 0)
            rows = views.part(self.code, target, indices)
            return View(
                rows.memory, self.code.add(rows.offset, own), rows.shape[:-1], rows.shape[-1]
            )
        shape = self.results[write.result].shape
        is_safe = write.guard is not None or all(map(is_in_range, write.indices, shape))
        place = views.part(self.code, target, lane.all(write.indices), is_safe=is_safe)
        if write.offset is None:
            return place
        return place._replace(offset=views.address_of(self.code, place, [lane.value(write.offset)]))

    def _write(self, lanes: Sequence[Lane]) -> None:
        code, worker = self.code, self.worker
        moves: list[tuple[View, Datum]] = []
        replaced: list[tuple[View, View, Var]] = []
        for write in self.launch.writes:
            result = self.results[write.result]
            for lane in lanes:
                if not result.shape:
                    self._write_slot(result, lane.value(write.value))
                elif write.result in self.launch.working and write.value.shape:
                    replaced.append((self._place(write, lane), lane.view(write.value), result))
                elif write.is_plain:
                    moves.append((self._place(write, lane), lane.datum(write.value)))
                else:
                    with code.when(TRUE if write.guard is None else lane.value(write.guard)):
                        self._write_shared(write, lane)
        if isinstance(worker, GroupCode):
            worker.share_out(moves)
        else:
            worker.put_all(moves)
        worker.replace_all(replaced)

    def _write_slot(self, result: Var, value: Value) -> None:
        code = self.code
        if isinstance(self.worker, GroupCode):
            code.barrier()  # a slot may be an input too, which every thread must have read
        with code.when(self.worker.is_first() if isinstance(self.worker, GroupCode) else TRUE):
            code.emit(ir.WriteSlot(self._slot(result), code.operand(value)))

    def _write_shared(self, write: Write, lane: Lane) -> None:
        """A write to a place that other threads may write too."""
        code, place = self.code, self._place(write, lane)
        if write.operator is not None and write.is_alone:
            args = [views.read(code, place), lane.value(write.value)]
            self.thread.put_all([(place, self.thread.apply(write.operator.body, lane, args)[0])])
        elif write.operator is not None and write.displaced is not None:
            totals = self._place(Write(*write.displaced, write.value), lane)
            add_in_stages(self.frame, place, totals, lane.value(write.value))
        elif write.operator is not None:
            combine_component(self.thread, lane, write.operator, 0, place, lane.value(write.value))
        elif write.displaced is not None:
            place.memory.is_atomic = True
            address = views.location(code, place.memory, place.offset)
            value = code.operand(lane.value(write.value))
            old = code.here(ir.Exchange(place.memory, address, value))
            keeper = self._place(Write(*write.displaced, write.value), lane)
            self.thread.put_all([(keeper, old)])
        else:
            place.memory.is_atomic |= not (write.is_alone or self.frame.tuning.is_native)
            level = self.worker if isinstance(self.worker, SimdCode) else self.thread
            level.put_all([(place, lane.datum(write.value))])


def known_factor(atom: Atom) -> int:
    """A power of two, at most 16, that is evidently a factor of an `i32`."""
    if isinstance(atom, Const):
        return gcd(atom.value, 16) if atom.scalar is I32 else 1
    prim = prim_of(atom)
    if prim is None or prim.name != "mul" or atom.scalar is not I32:
        return 1
    return max(known_factor(arg) if isinstance(arg, Const) else 1 for arg in prim.args)
