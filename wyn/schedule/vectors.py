"""Chooses what runs side by side in a processor's vectors, for one launch.

That is either an axis of the launch, or some of the operators in its body. The choice goes by an
estimate of cycles, in which gathers weigh most. An array that would be gathered again and again is
transposed first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from math import ceil, prod
from typing import TypeAlias

from wyn.mir.analysis import cost
from wyn.mir.analysis.strides import Strides
from wyn.mir.nodes import (
    Atoms,
    Block,
    Call,
    Filter,
    If,
    Index,
    Loop,
    Output,
    Par,
    Prim,
    Reduce,
    Reshape,
    Scan,
    Scatter,
    Stack,
    Statement,
    Update,
    operator_of,
)
from wyn.mir.queries import commutes, has_loops, updated_from
from wyn.mir.values import Atom, Const, Var
from wyn.schedule.launch import Launch, Vectors, Write
from wyn.schedule.shapes import runs_in_step
from wyn.target import Processor

# Cycles, for a vector
_LOOP = 2.0
_SPACED = 5.0  # a load or store whose elements lie a few apart
_GATHER = 2.0  # for each lane
_SCATTER = 6  # gathers
_FOLD = 12.0  # across the lanes
_PICKED = 9.0  # for each lane that updates a bin alone
_TRANSPOSE = 1.5  # for each element
_TRANSPOSE_START = 4000.0
_TILE_GAIN = 0.4
_DIVERGENCE = 1.5

_FEWEST_READS = 3  # of each element, that repay transposing
_CACHED = 2048  # elements of an array of which each lane can have its own
_FEWEST_SHARED = 5
_MOST_CODE = 500  # operations on vectors, in the copies of a body that a wider kernel has
_WORTH_WIDENING = 20_000.0  # cycles
_BRIEF = 3000.0
_WORTH_TURNING = 50_000.0
_MOST_TURNED = 4  # operations in a body

SizeOf: TypeAlias = Callable[[Atom], float]
Transposed: TypeAlias = dict[tuple[Var, Atoms, int], list[Statement]]
"""The loads that should read a twin: of an array, at some leading indices, with an axis moved."""


@dataclass(slots=True)
class _Option:
    cycles: float = 0.0
    transposed: Transposed = field(default_factory=dict)
    shared: list[Par] = field(default_factory=list)
    is_plain: bool = True  # whether it has no gathers, and no arrays for each lane

    def take(self, other: _Option) -> None:
        self.cycles += other.cycles
        self.shared += other.shared
        self.is_plain &= other.is_plain
        for key, loads in other.transposed.items():
            self.transposed.setdefault(key, []).extend(loads)


def choose_vectors(
    launch: Launch, processor: Processor, size_of: SizeOf
) -> tuple[Vectors, Transposed]:
    """The vectors are brief if the estimate says so, whatever that rests on."""
    space, body, writes = launch.space, launch.body, launch.writes
    chooser = _Chooser(body, processor, size_of)
    chooser.note_working(body, body.params[len(space) :] if space else ())
    indices, sizes, lanes = body.params[: len(space)], list(map(size_of, space)), processor.lanes
    inside = chooser.in_turn(body, prod(sizes))
    inside.cycles += prod(sizes) * (_LOOP + len(writes))
    best, axis, tiled = inside, None, None
    is_flat = len(space) > 1 and _is_elementwise(space, body, writes)
    for each in [len(space) - 1] if is_flat else range(len(space)):
        across = ceil(prod(sizes) / lanes) if is_flat else ceil(sizes[each] / lanes)
        times = across * (1 if is_flat else prod(sizes[:each] + sizes[each + 1 :]))
        walk = _Walk(chooser, indices[each], prod(sizes) if is_flat else sizes[each])
        walk.block(body, times)
        for write in (write for write in writes if write.value not in chooser.working):
            walk.store(write.indices, write.value, times)
        other = walk.tile_axis(body, indices, sizes, each) if _are_plain(writes) else None
        option = walk.finish(1.0 if other is None else _TILE_GAIN)
        if option.cycles <= best.cycles:
            best, axis, tiled = option, each, other
    if (turned := _turned(chooser, launch, sizes, best.cycles)) is not None:
        return Vectors(lanes, turned, False, len(space) - 1, lanes, is_turned=True), {}
    if axis is None:
        return replace(chooser.shared(best), is_brief=best.cycles < _BRIEF), best.transposed
    length = prod(sizes) if is_flat else sizes[axis]
    width, tile = chooser.widened(
        best, body, length, prod(sizes), 0 if tiled is None else sizes[tiled]
    )
    vectors = Vectors(width, axis, is_flat, tiled if tile > 1 else None, tile)
    return replace(vectors, is_brief=best.cycles < _BRIEF), best.transposed


def _turned(chooser: _Chooser, launch: Launch, sizes: list[float], cycles: float) -> int | None:
    """The axis along which a light body reads, if transposing tiles in registers beats `cycles`."""
    body, lanes, indices = launch.body, chooser.processor.lanes, launch.indices
    made = {result for statement in body.statements for result in statement.results}
    is_copy = _are_plain(launch.writes) and all(
        w.indices == indices and w.value in made for w in launch.writes
    )
    if not is_copy or has_loops(body) or _code_size(body) > _MOST_TURNED or cycles < _WORTH_TURNING:
        return None
    for axis in range(len(sizes) - 1):
        padding = prod(ceil(sizes[k] / lanes) * lanes / sizes[k] for k in (axis, -1))
        walk, times = _Walk(chooser, indices[axis], sizes[axis]), padding * prod(sizes) / lanes
        walk.block(body, times)
        if walk.finish().is_plain and walk.option.cycles + 2 * times * _SPACED < cycles:
            return None if walk.option.transposed else axis
    return None


def _are_plain(writes: Sequence[Write]) -> bool:
    return all(write.is_plain and not write.value.shape for write in writes)


def _is_elementwise(space: Atoms, body: Block, writes: Sequence[Write]) -> bool:
    """Whether the indices only ever address whole arrays, so that rows need not be told apart."""
    indices = body.params[: len(space)]
    used = [write.value for write in writes]
    for statement in body.walk():
        op = statement.op
        if not (isinstance(op, Index) and op.indices == indices and op.array.shape == space):
            used += [*op.operands(), *(result for block in op.blocks() for result in block.results)]
    is_whole = all(write.indices == indices for write in writes) and _are_plain(writes)
    return is_whole and set(indices).isdisjoint(used)


def can_share(par: Par) -> bool:
    """Whether the lanes of a vector can take neighbouring elements of it."""
    return all(map(_can_share, par.outputs))


def _can_share(output: Output) -> bool:
    if isinstance(output, Stack):
        return True
    if any(value.shape for value in output.values):
        return False
    if isinstance(output, Scatter) and output.unique:
        return True
    operator = operator_of(output)
    return operator is None or all(isinstance(s.op, Prim | If) for s in operator.body.walk())


def may_collide(output: Output) -> bool:
    """Whether it is a histogram, in which two lanes may want one bin."""
    return isinstance(output, Scatter) and output.operator is not None and not output.unique


def is_unordered(output: Output) -> bool:
    """Whether each lane can fold its own elements, starting from the neutral one."""
    if isinstance(output, Reduce):
        operator = output.operator
        return commutes(operator) and all(isinstance(atom, Const) for atom in operator.neutral)
    return not isinstance(output, Scan)


class _Chooser:
    def __init__(self, body: Block, processor: Processor, size_of: SizeOf) -> None:
        self.processor, self.size_of = processor, size_of
        self.outer = set(body.free)
        self.working: set[Atom] = set()  # the arrays that all the points update where they lie

    def note_working(self, body: Block, arrays: Atoms) -> None:
        self.working.update(arrays)
        for statement in body.walk() if arrays else ():
            made = [
                r
                for r in statement.results
                if r.shape and not self.working.isdisjoint(updated_from(r))
            ]
            if isinstance(op := statement.op, Loop):
                made += [
                    c for c, init in zip(op.carries, op.inits, strict=True) if init in self.working
                ]
            self.working.update(made)

    def trips(self, op: Par | Loop) -> float:
        count = op.size if isinstance(op, Par) else op.count
        return cost.UNKNOWN_TRIPS if count is None else self.size_of(count)

    def in_turn(self, block: Block, times: float) -> _Option:
        """The best way to run a block as scalar code, but for the operators that it shares."""
        option = _Option()
        for statement in block.statements:
            op = statement.op
            if not op.blocks():
                option.cycles += times * _own_cycles(statement)
                continue
            trips = self.trips(op) if isinstance(op, Par | Loop) else 1.0
            best = _Option(times * trips * _LOOP)
            for inner in op.blocks():
                best.take(self.in_turn(inner, times * trips))
            if isinstance(op, Par):
                best.cycles += (
                    times * trips * _LOOP * sum(len(o.values) for o in op.outputs if may_collide(o))
                )
            is_tiny = isinstance(op, Par) and cost.static_work(statement) < _FEWEST_SHARED
            if isinstance(op, Par) and not is_tiny and can_share(op):
                best = min(self._sharing(op, times, trips), best, key=lambda each: each.cycles)
            option.take(best)
        return option

    def _sharing(self, par: Par, times: float, trips: float) -> _Option:
        walk, turns = _Walk(self, par.index, trips), times * ceil(trips / self.processor.lanes)
        walk.option.cycles += (times + turns) * _LOOP
        for inner in par.blocks():
            walk.block(inner, turns)
        for output in par.outputs:
            for value in output.values:
                if isinstance(output, Reduce | Scan):
                    walk.option.cycles += _FOLD * (times if is_unordered(output) else turns)
                if isinstance(output, Scatter) and may_collide(output):
                    is_row = walk.strides.of_address(output.destinations[0], output.indices) == 1
                    walk.option.cycles += turns * (
                        _FOLD if is_row else _PICKED * self.processor.lanes
                    )
                elif isinstance(output, Filter):
                    walk.option.cycles += _SPACED * turns
                elif not isinstance(output, Reduce):
                    walk.store(
                        output.indices if isinstance(output, Scatter) else (par.index,),
                        value,
                        turns,
                    )
        walk.option.shared.append(par)
        return walk.finish()

    def shared(self, option: _Option) -> Vectors:
        """Several vectors at once keep a sum or a loop from waiting for its own last step."""
        factors = []
        for par in option.shared:
            has_chain = any(isinstance(s.op, Par | Loop) for s in par.body.walk())
            has_chain |= any(isinstance(output, Reduce) for output in par.outputs)
            is_ordered = not all(
                is_unordered(o) and not isinstance(o, Filter) and not may_collide(o)
                for o in par.outputs
            )
            most = self._most_vectors(option, par.body, self.trips(par) / 2)
            factors.append((1 if is_ordered else most, has_chain))
        factor = min(most for most, _ in factors) if any(chain for _, chain in factors) else 1
        return Vectors(
            self.processor.lanes * factor, shared=frozenset(p.index for p in option.shared)
        )

    def widened(
        self, option: _Option, body: Block, length: float, points: float, rows: float
    ) -> tuple[int, int]:
        """The threads of a workgroup, and how many of `rows` each takes at once."""
        lanes = self.processor.lanes
        loops = [s.op for s in body.walk() if isinstance(s.op, Par | Loop)]
        if not loops or not _gains_by_widening(option, body):
            return lanes, 1
        rows = rows if option.is_plain else 0
        most = self._most_vectors(option, body, min(length, points / 2 / self.processor.cores))
        sums = max(
            len(op.body.results) * max((r.scalar.words for r in op.body.results), default=1)
            for op in loops
        )
        room = min(
            3 * self.processor.registers // 4 // max(sums, 1), _MOST_CODE // _code_size(body)
        )
        while most > 1 and (most * most > room if rows else most > room):
            most //= 2
        tile = max(min(room // most, 8, int(rows)), 1)
        return lanes * most, ceil(rows / ceil(rows / tile)) if rows else 1

    def _most_vectors(self, option: _Option, body: Block, length: float) -> int:
        """As many as four, if they are nearly full and the code stays short."""
        lanes, size = self.processor.lanes, _code_size(body)
        if not _gains_by_widening(option, body):
            return 1
        return next(
            count
            for count in (4, 2, 1)
            if count == 1
            or (
                count * size <= _MOST_CODE
                and ceil(length / (count * lanes)) * count <= 1.2 * ceil(length / lanes)
            )
        )


def _gains_by_widening(option: _Option, body: Block) -> bool:
    """Gathers and arrays for each lane cost more when wider, but less than a loop's waits."""
    has_steps = any(isinstance(statement.op, Loop) for statement in body.walk())
    return option.cycles >= _WORTH_WIDENING and (option.is_plain or has_steps)


def _own_cycles(statement: Statement) -> float:
    op = statement.op
    if isinstance(op, Prim):
        return max(cost.prim_cost(op), 0.5)
    return op.function.traits.size if isinstance(op, Call) else 1.0


def _code_size(block: Block) -> int:
    """About how many instructions on vectors it has, with no loop unrolled."""
    statements = (s for s in block.walk() if not s.op.blocks() and not cost.is_addressing(s))
    return 1 + int(sum(1 + 2 * (cost.statement_size(s) - 1) for s in statements))


class _Walk:
    """Estimates code in which each lane has its own value of one index."""

    def __init__(self, chooser: _Chooser, index: Var, length: float) -> None:
        self.option = _Option()
        self._lanes_used = length / ceil(length / chooser.processor.lanes)
        self._chooser, self.strides = chooser, Strides(index)
        self._gather = _GATHER * chooser.processor.lanes
        self._private: set[Atom] = set()
        self._columns = defaultdict[tuple[Var, Atoms, int], list[tuple[Statement, float]]](list)
        self._looped: list[Index] = []  # the loads of vectors in inner loops
        self._depth = 0

    def block(self, block: Block, times: float) -> None:
        for statement in block.statements:
            op = statement.op
            self.strides.note(statement)
            if isinstance(op, Index | Reshape) and statement.results[0].shape:
                self._private.update(statement.results if op.array in self._private else ())
            elif isinstance(op, Index):
                self._load(statement, op, times)
            elif isinstance(op, Update):
                is_row = all(self.strides.of(index) == 0 for index in op.indices)
                self._spread(times * (1 if is_row else _SCATTER), 1 if is_row else None)
            elif isinstance(op, Par | Loop):
                self._loop(op, times)
            else:
                self.option.cycles += times * _own_cycles(statement)
                for inner in op.blocks():
                    self.block(inner, times)
            own = [r for r in statement.results if r not in self._chooser.working]
            if isinstance(op, Update):
                self._private.update(own)
            elif not isinstance(op, Index | Reshape) and any(r.shape for r in own):
                self._private.update(own)
                self.option.is_plain = False
                elements = sum(prod(map(self._chooser.size_of, r.shape)) for r in own)
                self.option.cycles += times * elements * (_SPACED if elements > _CACHED else 0)

    def _loop(self, op: Par | Loop, times: float) -> None:
        count = op.size if isinstance(op, Par) else op.count
        diverges = count is None or self.strides.of(count) != 0
        trips = times * self._chooser.trips(op) * (_DIVERGENCE if diverges else 1)
        before = self.option.cycles
        self.option.cycles += trips * _LOOP
        for init in op.inits if isinstance(op, Loop) else ():
            self._move(init, times)
        self._private.update(op.body.params[1:])
        self._depth += 1
        for inner in op.blocks():
            self.block(inner, trips)
        self._depth -= 1
        if isinstance(op, Par) and self._is_jammed(op):
            self.option.cycles -= (self.option.cycles - before) * (1 - _TILE_GAIN)
        for output in op.outputs if isinstance(op, Par) else ():
            if isinstance(output, Scatter) and self._is_row(output):
                self._spread(2 * trips, 1)
            elif isinstance(output, Filter | Scatter):
                self.option.cycles += (1 + _SCATTER) * trips * self._gather

    def _is_row(self, scatter: Scatter) -> bool:
        """Whether the lanes update neighbours, in an array that they share."""
        array = scatter.destinations[0]
        return (
            array in self._chooser.working and self.strides.of_address(array, scatter.indices) == 1
        )

    def _is_jammed(self, par: Par) -> bool:
        """Whether several of its iterations will run side by side, and share their inner loops."""
        loops = [s.op.body for s in par.body.statements if isinstance(s.op, Par | Loop)]
        is_flat = bool(loops) and not any(r.shape for s in par.body.statements for r in s.results)
        return is_flat and self._chooser.trips(par) >= 8 and not any(map(has_loops, loops))

    def _move(self, array: Atom, times: float) -> None:
        """Between a row for each lane and the lanes' interleaved arrays."""
        if array.shape and array not in self._private and self.strides.of(array) != 0:
            self._spread(times * prod(map(self._chooser.size_of, array.shape)), None)

    def _spread(self, times: float, stride: float | None) -> None:
        is_near = stride is not None and abs(stride) <= 4
        self.option.is_plain &= stride in (0, 1)
        self.option.cycles += times * (
            1 if stride in (0, 1) else _SPACED if is_near else self._gather
        )

    def _load(self, statement: Statement, load: Index, times: float) -> None:
        strides = list(map(self.strides.of, load.indices))
        if load.array in self._private:
            return self._spread(times, 1 if set(strides) == {0} else None)
        stride = self.strides.of_address(load.array, load.indices)
        moving = [axis for axis, each in enumerate(strides) if each != 0]
        is_column = len(moving) == 1 and strides[moving[0]] == 1 and stride != 1
        if is_column and load.array in self._chooser.outer:
            leading = tuple(takewhile(self._chooser.outer.__contains__, load.indices))
            self._columns[load.array, leading, moving[0]].append((statement, times))
        else:
            self._spread(times, stride)
        self.option.is_plain &= self.strides.is_exact(load.indices)
        if self._depth and stride != 0:
            self._looped.append(load)

    def store(self, indices: Atoms, value: Atom, times: float) -> None:
        elements = prod(map(self._chooser.size_of, value.shape))
        *leading, last = [0, *map(self.strides.of, indices)]
        is_even = set(leading) <= {0} and last and all(isinstance(s, Const) for s in value.shape)
        was_plain = self.option.is_plain
        stride = last * elements if is_even and last else None
        self._spread(
            times * elements * (_SCATTER if stride is None and not value.shape else 1), stride
        )
        self.option.is_plain = was_plain and not value.shape

    def tile_axis(
        self, body: Block, indices: Sequence[Var], sizes: list[float], own: int
    ) -> int | None:
        """Another axis, whose neighbouring points would share the vectors that their loops load."""
        for axis in reversed(range(len(indices))) if self._looped else ():
            along = Strides(indices[axis])
            for statement in body.walk() if axis != own and sizes[axis] > 1 else ():
                along.note(statement)
            shares = any(all(along.of(a) == 0 for a in load.operands()) for load in self._looped)
            if axis != own and sizes[axis] > 1 and shares and runs_in_step(body, {indices[axis]}):
                return axis
        return None

    def finish(self, gain: float = 1.0) -> _Option:
        option, start = self.option, 0.0
        for (array, leading, axis), loads in self._columns.items():
            times, first = sum(times for _, times in loads), loads[0][0].op
            assert isinstance(first, Index)
            stride = self.strides.of_address(array, first.indices)
            each = _SPACED if stride is not None and abs(stride) <= 4 else self._gather
            elements = prod(map(self._chooser.size_of, array.shape[len(leading) :]))
            copying = _TRANSPOSE_START + _TRANSPOSE * elements
            is_reused = times * self._lanes_used >= _FEWEST_READS * elements
            if is_reused and times * (each - 1) > 2 * copying:
                option.transposed[array, leading, axis] = [statement for statement, _ in loads]
                start, stride = start + copying, 1
            self._spread(times, stride)
        option.cycles = start + option.cycles * (gain if option.is_plain else 1)
        return option
