"""Prints the instructions of a kernel or a function.

Where threads part ways, every way is run under a *mask* of those that take it, unless none does.
A failed check returns at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wyn.base.scalars import BOOL, I32, I64, Scalar
from wyn.errors import InternalError
from wyn.kernels import ir
from wyn.kernels.ir import Instruction, Memory, Operand, Scope, Temp, Variable
from wyn.mir.values import Const, Var
from wyn.plan import native
from wyn.targets.llvm.divergence import find_varying
from wyn.targets.llvm.memory import (
    Address,
    Array,
    PrivateArray,
    both,
    from_stored,
    load_scalar,
    stored_type,
    to_stored,
)
from wyn.targets.llvm.scalars import primitive
from wyn.targets.llvm.strides import Ramp, ramp_of
from wyn.targets.llvm.text import RARE, Function, Value, type_name

if TYPE_CHECKING:
    from wyn.targets.llvm.module import Module

_SHORT_BODY = 64  # instructions of an innermost loop that ends soon enough without looking up
_INDEX_TYPES = (I32, BOOL)


def load_call_word(function: Function, word: int, kind: str = "i64") -> str:
    return function.named(f"load volatile {kind}, ptr {function.offset('%call', word)}")


def is_interrupted(function: Function) -> Value:
    return Value(function, load_call_word(function, native.INTERRUPTED), I64, 1).compare("ne", 0)


def slot_pointer(function: Function, word: Value) -> str:
    state = load_call_word(function, native.STATE, "ptr")
    return function.named(f"getelementptr i32, ptr {state}, {word}")


def spilled(function: Function, values: Sequence[Value]) -> str:
    """A pointer to scalars, each at the start of a 64-bit word."""
    room = function.reserve(f"[{len(values)} x i64]")
    for position, value in enumerate(values):
        function.emit(f"store {to_stored(value)}, ptr {function.offset(room, position)}")
    return room


class BodyWriter:
    """The function has `%call`, `%group` and `%core`, and returns whether it ran to its end."""

    def __init__(self, module: Module, function: Function, body: Scope) -> None:
        self._module, self._function, self._body = module, function, body
        self._width = module.width
        self.inputs: dict[Var, Value] = {}
        self.arrays: dict[Memory, Array | PrivateArray] = {}
        self.mask: Value | None = None
        self.first_check = function.constant(I32, 0)
        self._varying: set[object] = set()
        self._values: dict[Operand, Value] = {}
        self._ramps: dict[Operand, Ramp | None] = {}
        self._results: dict[Operand, list[Value]] = {}
        self._places: dict[Variable, str] = {}
        self._masks: dict[Variable | Scope | None, Value | None] = {}  # where each was declared
        self._loop_exit = self._loop_mask = ""
        self._is_sweeping = False  # whether the innermost loop goes through vectors of elements

    def write(self) -> None:
        inputs = (each for each in self._body.instructions if isinstance(each, ir.Input))
        given = (each for each in inputs if self.inputs[each.source].width > 1)
        self._varying = find_varying(self._body, given)
        self._scope(self._body)

    # Values

    def value(self, operand: Operand, width: int | None = None) -> Value:
        """An integer's vector is made only where it is needed, as most are just addresses."""
        function = self._function
        if isinstance(operand, Const):
            return function.constant(operand.scalar, operand.value, width or 1)
        found = self._values.get(operand) or function.known.get(operand)
        if found is None:
            ramp = self._ramps.get(operand)
            is_exact = ramp is not None and not ramp.tests
            found = ramp.vector(self._width) if ramp and is_exact else self._computed(operand)
            function.known[operand] = found
        return function.widened(found, width) if width else found

    def _width_of(self, holder: object) -> int:
        return self._width if holder in self._varying else 1

    def _computed(self, temp: Temp) -> Value:
        assert isinstance(temp, ir.Compute)
        width = self._width_of(temp)
        return primitive(temp.prim, [self.value(arg, width) for arg in temp.args], temp.scalar)

    def _ramp(self, operand: Operand) -> Ramp | None:
        if operand not in self._varying:
            return Ramp(self.value(operand))
        return self._ramps.get(operand)

    def _compute(self, temp: ir.Compute) -> None:
        if temp in self._varying and all(x.scalar in _INDEX_TYPES for x in (temp, *temp.args)):
            ramps = [ramp for arg in temp.args if (ramp := self._ramp(arg))]
            if len(ramps) == len(temp.args):
                self._ramps[temp] = ramp_of(temp.prim, ramps, temp.scalar, self._width)
        if temp.scalar is not I32 or self._ramps.get(temp) is None:
            self._values[temp] = self._computed(temp)

    def _address(self, operand: Operand, memory: Memory) -> Address:
        every = (lambda: self.value(operand)) if operand in self._varying else None
        is_sweeping = self._is_sweeping and memory.space is ir.Space.BUFFER
        return Address(self._ramp(operand), every, is_sweeping)

    def _temp(self, temp: Temp) -> Value:
        function, args, width = self._function, temp.args, self._width
        match temp:
            case ir.Load():
                array = self.arrays[temp.memory]
                loaded = array.load(self._address(args[0], temp.memory), self.mask, temp.is_safe)
                return from_stored(loaded, temp.scalar)
            case ir.ReadVariable():
                return self._read(temp.variable)
            case ir.Input():
                return self.inputs[temp.source]
            case ir.GroupId() | ir.CoreId():
                return Value(function, "%group" if type(temp) is ir.GroupId else "%core", I32, 1)
            case ir.MemberId():
                self._ramps[temp] = Ramp(function.constant(I32, 0), 1)
                return function.ramp(1, width)
            case ir.ReadSlot():
                return load_scalar(
                    function, slot_pointer(function, self.value(args[0])), temp.scalar
                )
            case ir.HasFailed() | ir.AnyFault():
                return function.constant(temp.scalar, 0)
            case ir.Neighbour():
                value = self.value(args[0])
                places = [min(max(k + temp.distance, 0), width - 1) for k in range(width)]
                return value if value.width == 1 else value.shuffled(places)
            case ir.Pick():
                return self.value(args[0]).element(self.value(args[1]))
            case ir.Count():
                return both(self.mask, self.value(args[0], width)).counted("ctpop")
            case ir.Component():
                return self._results[args[0]][temp.position]
            case ir.CallFunction():
                self._results[temp] = self._call(temp)
                return self._results[temp][0]
        raise InternalError(f"cannot print {type(temp).__name__} for a processor")

    def _read(self, variable: Variable) -> Value:
        return self._loaded(self._places[variable], variable.scalar, self._width_of(variable))

    def _loaded(self, place: str, scalar: Scalar, width: int) -> Value:
        return self._function.value(f"load {type_name(scalar, width)}, ptr {place}", scalar, width)

    def _call(self, call: ir.CallFunction) -> list[Value]:
        function, callee, width = self._function, call.function, self._width_of(call)
        widths = [self._width_of(arg) for arg in call.args]
        args = [self.value(arg) for arg in call.args]
        places = [function.reserve(type_name(r.scalar, width)) for r in callee.results]
        mask = self.mask if self.mask and width > 1 else function.constant(BOOL, True, width)
        passed = ["ptr %call", "i32 %group", self.first_check, mask, *args]
        passed += [f"ptr {place}" for place in places]
        name = self._module.function(callee, widths)
        has_ended = function.value(f"call i1 @{name}({', '.join(map(str, passed))})", BOOL)
        self._return_if(~has_ended)
        pairs = zip(places, callee.results, strict=True)
        return [self._loaded(place, result.scalar, width) for place, result in pairs]

    # Effects

    def _scope(self, scope: Scope) -> None:
        self._masks[scope] = self.mask
        for instruction in scope.instructions:
            if isinstance(instruction, ir.Compute):
                self._compute(instruction)
            elif isinstance(instruction, Temp):
                self._values[instruction] = self._temp(instruction)
            else:
                self._effect(instruction)

    def _effect(self, effect: Instruction) -> None:
        function, args = self._function, effect.args
        match effect:
            case ir.Assign():
                self._assign(effect)
            case ir.StoreKept():
                array = self.arrays[effect.memory]
                assert isinstance(array, Array)
                array.store_kept(self.value(args[0]), to_stored(self.value(args[1])), self.mask)
            case ir.Store():
                self._store(effect)
            case ir.WriteSlot():
                pointer = slot_pointer(function, self.value(args[0]))
                function.emit(f"store {to_stored(self.value(args[1]))}, ptr {pointer}")
            case ir.Require():
                self._require(effect)
            case ir.Branch():
                self._branch(effect)
            case ir.For():
                self._counted(effect)
            case ir.Repeat():
                self._repeat(effect)
            case ir.BreakUnless():
                self._go_on_if(self.value(args[0]))
            case ir.ReportFault() | ir.CheckLoops():
                pass
            case _:
                raise InternalError(f"cannot print {type(effect).__name__} for a processor")

    def _assign(self, assign: ir.Assign) -> None:
        variable = assign.variable
        value = self.value(assign.args[0], self._width_of(variable))
        if assign.declares:
            self._places[variable] = self._function.reserve(value.type)
            self._masks[variable] = self.mask
        elif self.mask is not None and self.mask is not self._masks[variable]:
            value = value.where(self.mask, self._read(variable))
        self._function.emit(f"store {value}, ptr {self._places[variable]}")

    def _store(self, store: ir.Store) -> None:
        memory, address, mask = store.memory, self._address(store.args[0], store.memory), self.mask
        is_row = memory.space is ir.Space.PRIVATE and address.every is None
        if is_row and self._masks.get(memory.home) is mask:
            mask = None
        value = to_stored(self.value(store.args[1]))
        self.arrays[memory].store(address, value, mask, store.is_safe)

    def _return_if(self, condition: Value) -> None:
        with self._function.when(condition, RARE):
            self._function.leave("ret i1 false")

    def _require(self, require: ir.Require) -> None:
        function, (condition, fault, *args) = self._function, require.args
        width = max(map(self._width_of, require.args))
        fails = ~self.value(condition, width)
        fails = fails if width == 1 else both(self.mask, fails)

        def report(name: str, member: Value) -> None:
            shown = spilled(function, [self.value(arg).element(member) for arg in args])
            check = self.first_check + self.value(fault) - 1
            passed = f"ptr %call, i32 %group, {check}, ptr {shown}, i32 {len(args)}"
            function.emit(f"call void @wyn_{name}({passed})")

        zero = function.constant(I32, 0)
        with function.when(fails.any(), RARE):
            if isinstance(require, ir.Trace):
                with (
                    function.counting(zero, zero.like(width)) as k,
                    function.when(fails.element(k)),
                ):
                    report("trace", k)
            else:
                report("fail", zero if width == 1 else fails.counted("cttz", "i1 true"))
                function.leave("ret i1 false")

    # Control

    @contextmanager
    def _masked(self, mask: Value | None, *, is_loop: bool = False) -> Iterator[None]:
        outer = self.mask, self._is_sweeping
        self.mask, self._is_sweeping = mask, not is_loop and (self._is_sweeping or not self.mask)
        yield
        self.mask, self._is_sweeping = outer

    def _branch(self, branch: ir.Branch) -> None:
        function, condition = self._function, self.value(branch.args[0])
        if condition.width > 1:
            for scope in branch.scopes():
                mask = both(self.mask, condition if scope is branch.then else ~condition)
                if all(isinstance(each, ir.Assign | ir.StoreKept) for each in scope.instructions):
                    with self._masked(mask):
                        self._scope(scope)
                else:
                    with function.when(mask.any()), self._masked(mask):
                        self._is_sweeping &= not self._is_tile(branch)
                        self._scope(scope)
            return
        labels = [function.fresh("arm") for _ in branch.scopes()]
        after = function.fresh("after")
        function.branch(condition, labels[0], [*labels, after][1])
        for label, scope in zip(labels, branch.scopes(), strict=True):
            function.begin(label)
            with function.scope():
                self._scope(scope)
            function.jump(after)
        function.begin(after)

    def _is_tile(self, branch: ir.Branch) -> bool:
        """Whether it loads many rows, under a mask that the loop around it does not change."""
        condition, scope = branch.args[0], branch.then
        is_fixed = isinstance(condition, Temp) and condition.scope.depth < scope.depth - 1
        return is_fixed and sum(isinstance(x, ir.Load) for x in scope.instructions) >= self._width

    def _counted(self, loop: ir.For) -> None:
        function, (start, stop) = self._function, map(self.value, loop.args)
        own_start = start if start.width > 1 else None
        if own_start is not None:
            start, stop = function.constant(I32, 0), function.widened(stop, start.width) - start
        latest = stop
        if stop.width > 1:
            stops = stop.where(self.mask, -(2**31)) if self.mask else stop
            latest = function.value(f"call i32 @llvm.vector.reduce.smax({stops})", I32)
        with function.counting(start, latest) as index:
            self._values[loop.counter], mask = index, self.mask
            if own_start is not None:
                self._values[loop.counter] = own_start + function.widened(index, own_start.width)
            if stop.width > 1:
                mask = both(mask, function.widened(index, stop.width) < stop)
            if (stop.constant is None or stop.constant > _SHORT_BODY) and _is_long(loop.body):
                self._return_if(is_interrupted(function))
            with self._masked(mask, is_loop=True):
                self._scope(loop.body)

    def _repeat(self, loop: ir.Repeat) -> None:
        function, outer = self._function, (self._loop_exit, self._loop_mask, self.mask)
        again, self._loop_exit, self._loop_mask = (
            function.fresh("loop"),
            function.fresh("after"),
            "",
        )
        if loop in self._varying:
            active = self.mask or function.constant(BOOL, True, self._width)
            self._loop_mask = function.reserve(active.type)
            function.emit(f"store {active}, ptr {self._loop_mask}")
        function.jump(again)
        function.begin(again)
        with function.scope():
            self._return_if(is_interrupted(function))
            if self._loop_mask:
                self.mask = self._loaded(self._loop_mask, BOOL, self._width)
            self._scope(loop.body)
        function.jump(again)
        function.begin(self._loop_exit)
        self._loop_exit, self._loop_mask, self.mask = outer

    def _go_on_if(self, condition: Value) -> None:
        function, following = self._function, self._function.fresh("on")
        if condition.width > 1:
            condition = self.mask = both(self.mask, condition)
            function.emit(f"store {condition}, ptr {self._loop_mask}")
        function.branch(condition.any(), following, self._loop_exit)
        function.begin(following)

    # Memory

    def declare(self, memory: Memory, pointer: str = "", length: Value | None = None) -> None:
        """Give it room, unless it has a `pointer`."""
        function, scalar = self._function, stored_type(memory.scalar)
        is_private = memory.space is ir.Space.PRIVATE
        count = memory.length * (self._width if is_private else 1)
        row = self._width * scalar.bits // 8
        pointer = pointer or function.reserve(
            f"[{count} x {type_name(scalar)}]", row if is_private else 64
        )
        length = length or function.constant(I32, count)
        array = Array(function, pointer, length, scalar, self._width, self._module.has_masks)
        self.arrays[memory] = PrivateArray(array, memory.length) if is_private else array


def _is_long(scope: Scope) -> bool:
    return len(scope.instructions) > _SHORT_BODY or any(
        isinstance(each, ir.Repeat | ir.CallFunction) or any(map(_is_long, each.scopes()))
        for each in scope.instructions
    )
