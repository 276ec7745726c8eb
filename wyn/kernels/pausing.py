"""Lets a kernel stop at the head of a long loop, and go on from there in its next dispatch.

The code around such loops is cut into *segments*. Each runs only while the thread is under way,
and values pass between them in variables. A thread that runs out of fuel notes its loop, skips to
the end, and saves those variables and its arrays. Next time it skips from the start to that loop.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from wyn.base.scalars import I32, Scalar
from wyn.kernels import ir, linear, views
from wyn.kernels.frame import Frame
from wyn.kernels.fuel import Fuel, Splice, has_barriers, is_retry, scope_of, walk
from wyn.kernels.ir import Instruction, Memory, Operand, Scope, Space, Temp, Variable
from wyn.kernels.linear import Value
from wyn.kernels.views import QUAD, View
from wyn.mir.values import ONE, ZERO, Const, Var, const, i32

_FINISHED = i32(-1)
_MOST_UNBROKEN_TRIPS = 256


class Pauser:
    """`at` is 0 in a thread that is under way, and otherwise the number of the loop it waits at."""

    def __init__(self, work: Scope, fuel: Fuel) -> None:
        self._fuel, self._at = fuel, Variable("paused_at", I32)
        self._is_shared = any(map(has_barriers, work.instructions))
        self._loops = 0
        self._segments: list[Scope] = []
        self._renamed: dict[Operand, Operand] = {}
        self._saved: dict[Variable, None] = {}
        accesses = (each for top in work.instructions for each in walk(top))
        memories = {each.memory: None for each in accesses if isinstance(each, ir.Store)}
        self._arrays = [memory for memory in memories if memory.space is not Space.BUFFER]
        invariant = _take_invariants(work)
        self._body = [*invariant, *self._split(work.instructions)]
        self._connect()

    def emit(self, frame: Frame, member: Value, width: int, attempt: Temp, slot: Temp) -> None:
        """The work, as dispatch number `attempt`. If a thread pauses, `slot` gets the next one."""
        code, variables = frame.code, list(self._saved)
        for variable in (self._at, *variables):
            code.emit(ir.Assign(variable, const(variable.scalar, 0), declares=True))
        own = [memory for memory in self._arrays if memory.space is Space.PRIVATE]
        shared = [memory for memory in self._arrays if memory.space is Space.WORKGROUP]
        lengths = [
            (I32, 1),
            *((v.scalar, 1) for v in variables),
            *((m.scalar, m.length) for m in own),
        ]
        mark, *rooms = _rooms(frame, lengths, Space.PRIVATE)
        cells = list(zip(variables, rooms, strict=False))
        copies: list[tuple[Memory, View, Value, int]]
        copies = [(m, room, ZERO, 1) for m, room in zip(own, rooms[len(variables) :], strict=True)]
        rooms = _rooms(frame, [(m.scalar, m.length) for m in shared], Space.WORKGROUP)
        copies += [(m, room, member, width) for m, room in zip(shared, rooms, strict=True)]
        with code.when(code.less(ZERO, attempt)):
            code.assign([self._at], [views.read(code, mark)])
            code.assign(variables, [views.read(code, room) for _, room in cells])
            for memory, room, first, step in copies:
                views.copy(code, room, _whole(memory), first, step)
        if self._is_shared:
            code.barrier(is_essential=True)
        code.scope.instructions += self._body
        code.epoch += 1
        if self._is_shared:
            code.barrier(is_essential=True)
        (at,) = code.read([self._at])
        views.store(code, mark.memory, mark.offset, code.select(code.less(ZERO, at), at, _FINISHED))
        with code.when(code.less(ZERO, at)):
            code.emit(ir.WriteSlot(slot, code.operand(linear.shift(attempt, 1))))
            for variable, room in cells:
                views.store(code, room.memory, room.offset, code.read([variable])[0])
            for memory, room, first, step in copies:
                views.copy(code, _whole(memory), room, first, step)

    def _can_pause(self, loop: Instruction) -> bool:
        """In a workgroup, only a loop with barriers is known to be one that all threads are in."""
        if not isinstance(loop, ir.Repeat) or is_retry(loop):
            return False
        if self._is_shared and not has_barriers(loop):
            return False
        if not isinstance(loop, ir.For):
            return True
        stop = loop.args[1]
        is_brief = loop.is_rare or (isinstance(stop, Const) and stop.value <= _MOST_UNBROKEN_TRIPS)
        has_vectors = any(isinstance(inner, ir.AddProducts) for inner in loop.body.instructions)
        return not (is_brief or has_vectors)

    def _split(self, instructions: Sequence[Instruction]) -> list[Instruction]:
        code, straight = Splice(), list[Instruction]()
        for instruction in instructions:
            if not any(map(self._can_pause, walk(instruction))):
                straight.append(instruction)
                continue
            first = self._loops + 1
            inner = self._enter(instruction, straight)
            self._segment(code, straight)
            straight, at = [], code.read(self._at)
            is_inside = code.prim(
                "in_range", code.prim("sub", at, i32(first)), i32(self._loops + 1 - first)
            )
            code.add(ir.Branch(code.prim("or", code.prim("eq", at, ZERO), is_inside), inner))
        self._segment(code, straight)
        return code.instructions

    def _segment(self, code: Splice, instructions: list[Instruction]) -> None:
        if instructions:
            self._segments.append(segment := scope_of(instructions))
            self._fuel.meter(segment)
            code.add(ir.Branch(code.prim("eq", code.read(self._at), ZERO), segment))

    def _enter(self, instruction: Instruction, before: list[Instruction]) -> Scope:
        """A branch or a loop into which a paused thread finds its way. It adds to `before`."""
        code = Splice()
        if isinstance(instruction, ir.Branch):
            taken = Variable("taken", instruction.args[0].scalar)
            self._saved[taken] = None
            before.append(ir.Assign(taken, instruction.args[0]))
            arms = [scope_of(self._split(arm.instructions)) for arm in instruction.scopes()]
            code.add(ir.Branch(code.read(taken), *arms))
            return scope_of(code.instructions)
        assert isinstance(instruction, ir.Repeat)
        self._loops += 1
        number, at = i32(self._loops), code.read(self._at)
        is_spent = code.prim("not", self._fuel.charge(code, instruction, for_one_trip=True))
        stops = code.prim("and", code.prim("eq", at, ZERO), is_spent)
        resumed = code.prim("select", code.prim("eq", at, number), ZERO, at)
        code.add(ir.Assign(self._at, code.prim("select", stops, number, resumed)))
        code.add(ir.BreakUnless(code.prim("not", stops)))
        code.add(*self._split(self._trip(instruction, before)))
        code.add(ir.BreakUnless(code.prim("eq", code.read(self._at), ZERO)))
        return scope_of([ir.Repeat(scope_of(code.instructions))])

    def _trip(self, loop: ir.Repeat, before: list[Instruction]) -> list[Instruction]:
        """A loop's body. That of a `For` gains the counting."""
        if not isinstance(loop, ir.For):
            return loop.body.instructions
        code, counter = Splice(), Variable(loop.counter.name, I32)
        before.append(ir.Assign(counter, loop.args[0], declares=True))
        index = self._renamed[loop.counter] = code.read(counter)
        code.add(ir.BreakUnless(code.prim("lt", index, loop.args[1])))
        code.add(ir.Assign(counter, code.prim("add", index, ONE)), *loop.body.instructions)
        return code.instructions

    def _connect(self) -> None:
        """Pass through saved variables whatever one segment makes and another uses."""
        homes: dict[object, Scope] = {}
        for segment in self._segments:
            for made in segment.instructions:
                is_declared = isinstance(made, ir.Assign) and made.declares
                homes[made.variable if isinstance(made, ir.Assign) and is_declared else made] = (
                    segment
                )
        spills: dict[Temp, dict[int | None, Variable]] = {}
        for segment in self._segments:
            reloads = Splice()
            for user in [each for top in segment.instructions for each in walk(top)]:
                variable = user.variable if isinstance(user, ir.Assign | ir.ReadVariable) else None
                if variable and homes.get(variable, segment) is not segment:
                    self._saved[variable] = None
                for old in user.args:
                    new = self._renamed.get(old, old)
                    if isinstance(new, Temp) and homes.get(new, segment) is not segment:
                        new = self._reload(reloads, new, spills.setdefault(new, {}))
                    _replace(user, old, new)
            segment.instructions[:0] = reloads.instructions
        for segment in self._segments:
            code = Splice()
            for made in segment.instructions:
                code.add(made)
                if isinstance(made, ir.Assign) and made.variable in self._saved:
                    made.declares = False
                for part, variable in (
                    spills.get(made, {}).items() if isinstance(made, Temp) else ()
                ):
                    assert isinstance(made, Temp)
                    value = (
                        made if part is None else code.value(ir.Component(made.scalar, made, part))
                    )
                    code.add(ir.Assign(variable, value))
            segment.instructions = code.instructions

    def _reload(self, code: Splice, temp: Temp, spill: dict[int | None, Variable]) -> Temp:
        parts: Sequence[int | None] = range(QUAD) if _is_vector(temp) else [None]
        variables = [spill.setdefault(part, Variable(temp.name, temp.scalar)) for part in parts]
        self._saved.update(dict.fromkeys(variables))
        values = list(map(code.read, variables))
        return code.value(ir.Pack(temp.scalar, *values)) if _is_vector(temp) else values[0]


def _take_invariants(work: Scope) -> list[Instruction]:
    """Remove the arithmetic on a kernel's inputs, which is better done again than saved."""
    varying = set(work.instructions)
    for temp in work.instructions:
        if isinstance(temp, ir.Compute) and varying.isdisjoint(temp.args):
            varying.remove(temp)
    invariant = [each for each in work.instructions if each not in varying]
    work.instructions = [each for each in work.instructions if each in varying]
    return invariant


def _is_vector(value: Operand) -> bool:
    return isinstance(value, ir.LoadQuad | ir.Pack | ir.ComputeVector)


def _replace(user: Instruction, old: Operand, new: Operand) -> None:
    user.args = tuple(new if arg is old else arg for arg in user.args)
    if isinstance(user, ir.AddProducts):
        user.terms = [[new if factor is old else factor for factor in term] for term in user.terms]


def _whole(memory: Memory) -> View:
    return View(memory, ZERO, (i32(memory.length),))


def _rooms(frame: Frame, lengths: Sequence[tuple[Scalar, int]], space: Space) -> list[View]:
    """Scratch memory for runs of elements, in one buffer for each type."""
    totals, starts = Counter[Scalar](), []
    for scalar, length in lengths:
        starts.append(totals[scalar])
        totals[scalar] += length
    areas = {
        scalar: frame.allocate_lasting(Var(scalar, (i32(total),), "paused"), space)
        for scalar, total in totals.items()
    }
    return [
        views.part(frame.code, areas[scalar], [i32(start)])._replace(shape=(i32(length),))
        for (scalar, length), start in zip(lengths, starts, strict=True)
    ]
