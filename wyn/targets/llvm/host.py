"""Prints a plan as a function, so that a call returns to Python only when it is done.

An integer register is an `i64` that holds its exact value; any other scalar is only passed on.
"""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from wyn.base.messages import TRACE
from wyn.base.scalars import BOOL, I64, Scalar
from wyn.errors import InternalError
from wyn.plan import native, nodes
from wyn.plan.nodes import ArrayOutput, EntryPlan, Operand, Register, Step
from wyn.plan.registers import Buffers
from wyn.targets.llvm.body import is_interrupted, slot_pointer, spilled
from wyn.targets.llvm.memory import load_scalar
from wyn.targets.llvm.module import Printed, assembled
from wyn.targets.llvm.scalars import primitive
from wyn.targets.llvm.text import Function, Value

_TESTS = ("eq", "ne", "lt", "le", "in_range")
_CLOSED = ("min", "max", "and", "or", "xor", "mod", "rem", "shr")  # whose results need no wrapping
_KERNEL = "declare i1 @{}(ptr, ptr, i32, i32)"


def print_plan(entry: EntryPlan, symbols: Mapping[str, str], cores: int) -> Printed:
    """A function of a call's words. `symbols` has the symbol of each kernel."""
    module = _Module(entry, symbols, cores)
    for name, procedure in entry.procedures.items():
        writer = _Writer(module, procedure.inputs, procedure.steps)
        text = writer.text(f"internal i1 @procedure{len(module.procedures)}", procedure.outputs)
        module.procedures[name] = f"@procedure{len(module.procedures)}"
        module.parts.append(text)
    outputs = [
        operand
        for output in entry.outputs
        for operand in (
            (output.buffer, *output.shape) if isinstance(output, ArrayOutput) else [output]
        )
    ]
    module.parts.append(
        _Writer(module, entry.inputs, entry.steps).text("internal i1 @steps", outputs)
    )
    declarations = map(_KERNEL.format, sorted(set(symbols.values())))
    return assembled(
        "entry", [*declarations, *module.parts, _start(entry)], "@entry", is_brief=True
    )


def _start(entry: EntryPlan) -> str:
    """Makes the state, and gives the steps a pointer to the block of each array argument."""
    function, layout = Function(), native.Layout.of(entry)
    state = function.reserve(f"[{entry.state_words} x i32]", 8)
    function.emit(f"store ptr {state}, ptr {function.offset('%call', native.STATE)}")
    inputs, word = function.reserve(f"[{len(entry.inputs)} x i64]"), layout.inputs
    for position, is_array in enumerate(layout.are_arrays):
        place = function.offset("%call", word)
        value = f"ptr {place}" if is_array else function.value(f"load i64, ptr {place}", I64)
        function.emit(f"store {value}, ptr {function.offset(inputs, position)}")
        word += native.BLOCK_WORDS if is_array else 1
    outputs = function.offset("%call", layout.outputs)
    has_ended = function.named(f"call i1 @steps(ptr %call, ptr {inputs}, ptr {outputs})")
    function.emit(f"ret i1 {has_ended}")
    return function.text("define i1 @entry(ptr %call) nounwind")


class _Module:
    def __init__(self, entry: EntryPlan, symbols: Mapping[str, str], cores: int) -> None:
        self.entry, self.symbols, self.cores = entry, symbols, cores
        self.buffers = Buffers(entry).registers
        self.numbers = {step: number for number, step in enumerate(native.numbered_steps(entry))}
        self.procedures: dict[str, str] = {}
        self.parts: list[str] = []


class _Writer:
    """Prints the steps of an entry or a procedure, which own the buffers among their inputs."""

    def __init__(self, module: _Module, inputs: Sequence[Register], steps: list[Step]) -> None:
        self._module, self._inputs, self._steps = module, inputs, steps
        self._function = function = Function()
        written = Counter([*inputs, *(r for step in nodes.walk(steps) for r in step.writes())])
        self._held = [register for register in written if register in module.buffers]
        self._table = function.reserve(f"[{len(self._held)} x ptr]")
        size = 8 * len(self._held)
        function.emit(f"call void @llvm.memset(ptr {self._table}, i8 0, i64 {size}, i1 false)")
        self._places = {r: function.offset(self._table, k) for k, r in enumerate(self._held)}
        self._values: dict[Register, Value] = {}
        self._words = function.reserve(f"[{max(map(_words, nodes.walk(steps)), default=0)} x i64]")

    def text(self, head: str, outputs: Sequence[Operand]) -> str:
        function = self._function
        self._receive(self._inputs, "%inputs")
        self._run(self._steps)
        self._send(outputs, "%outputs")
        release = f"call void @wyn_drop_all(ptr {self._table}, i32 {len(self._held)})"
        function.emit(release)
        function.emit("ret i1 true")
        function.begin("failed")
        function.emit(release)
        function.emit("ret i1 false")
        return function.text(f"define {head}(ptr %call, ptr %inputs, ptr %outputs) nounwind")

    # Registers

    def _get(self, operand: Operand) -> Value:
        if isinstance(operand, int):
            return self._function.constant(I64, operand)
        known = self._values.get(operand)
        return known or self._function.value(f"load i64, ptr {self._place(operand)}", I64)

    def _place(self, register: Register) -> str:
        if register not in self._places:
            self._places[register] = self._function.reserve("i64")
        return self._places[register]

    def _set(self, register: Register, value: Value) -> None:
        self._drop([register])
        self._function.emit(f"store {value}, ptr {self._place(register)}")

    def _holds(self, operand: Operand) -> Value:
        return self._get(operand).compare("ne", 0)

    def _kept(self, operand: Operand) -> Value:
        value = self._get(operand)
        if operand in self._module.buffers:
            self._function.emit(f"call void @wyn_keep(ptr {self._place(str(operand))})")
        return value

    def _drop(self, registers: Sequence[Register]) -> None:
        for register in registers:
            if register in self._module.buffers:
                self._function.emit(f"call void @wyn_drop(ptr {self._place(register)})")

    def _store(self, values: Sequence[Value], words: str) -> None:
        for position, value in enumerate(values):
            self._function.emit(f"store {value}, ptr {self._function.offset(words, position)}")

    def _send(self, operands: Sequence[Operand], words: str) -> None:
        self._store(list(map(self._kept, operands)), words)

    def _receive(self, registers: Sequence[Register], words: str) -> None:
        for position, register in enumerate(registers):
            self._set(
                register, load_scalar(self._function, self._function.offset(words, position), I64)
            )

    # Steps

    def _require(self, holds: Value) -> None:
        following = self._function.fresh("on")
        self._function.branch(holds, following, "failed")
        self._function.begin(following)

    def _attempt(self, callee: str, *args: object) -> None:
        passed = ", ".join(map(str, ["ptr %call", *args]))
        self._require(self._function.value(f"call i1 {callee}({passed})", BOOL))

    def _run(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self._step(step)

    def _step(self, step: Step) -> None:
        function, module, words = self._function, self._module, self._words
        match step:
            case nodes.Compute():
                self._values[step.to] = self._compute(step)
            case nodes.Check(condition, check, args):
                is_trace = module.entry.checks[check].message.startswith(TRACE)
                with function.when(~self._holds(condition)):
                    shown = spilled(function, list(map(self._get, args)))
                    passed = f"ptr %call, i32 0, i32 {check}, ptr {shown}, i32 {len(args)}"
                    function.emit(f"call void @wyn_{'trace' if is_trace else 'fail'}({passed})")
                    if not is_trace:
                        function.leave("br label %failed")
            case nodes.Alloc():
                self._alloc(step)
            case nodes.Move(targets, sources):
                for target, value in zip(targets, list(map(self._kept, sources)), strict=True):
                    self._set(target, value)
            case nodes.Call(procedure, args, targets, frees):
                self._send(args, words)
                self._drop(frees)
                self._attempt(module.procedures[procedure], f"ptr {words}", f"ptr {words}")
                self._receive(targets, words)
            case nodes.Free(buffers):
                self._drop(buffers)
            case nodes.Unshare(buffer):
                self._attempt("@wyn_unshare", self._number(step), f"ptr {self._place(buffer)}")
            case nodes.Dispatch(kernel, groups, buffers, uniforms):
                self._store(list(map(self._get, (*uniforms, *buffers))), words)
                passed = f"ptr @{module.symbols[kernel]}, ptr {words}, {self._get(groups)}"
                self._attempt("@wyn_dispatch", self._number(step), passed, f"i64 {module.cores}")
            case nodes.Read(targets, slots, types):
                for target, slot, scalar in zip(targets, slots, types, strict=True):
                    value = load_scalar(function, slot_pointer(function, self._get(slot)), scalar)
                    self._set(target, _as_word(value))
            case nodes.Capacity(to, check):
                place = function.offset("%call", native.CHECKS + check)
                self._set(to, load_scalar(function, place, I64).call("smax", native.FIRST_CAPACITY))
            case nodes.If(condition, then, otherwise):
                holds = self._holds(condition)
                for is_taken, arm in ((holds, then), (~holds, otherwise)):
                    with function.when(is_taken):
                        self._run(arm)
            case nodes.Repeat(index, count, reverse, body):
                trips = self._get(count)
                with function.counting(trips.like(0), trips) as trip:
                    self._require(~is_interrupted(function))
                    self._set(index, trips - 1 - trip if reverse else trip)
                    self._run(body)
            case nodes.While(condition, body):
                function.jump(again := function.fresh("loop"))
                function.begin(again)
                with function.when(self._holds(condition)):
                    self._require(~is_interrupted(function))
                    self._run(body)
                    function.leave(f"br label %{again}")
            case _:
                raise InternalError(f"cannot print {type(step).__name__} for a processor")

    def _number(self, step: Step) -> str:
        return f"i32 {self._module.numbers[step]}"

    def _compute(self, step: nodes.Compute) -> Value:
        name, args = step.prim, list(map(self._get, step.args))
        if name == "select":
            return args[1].where(args[0].compare("ne", 0), args[2])
        if name in ("min", "max"):  # the quick instruction selector takes no intrinsics
            return args[0].where(args[0] < args[1] if name == "min" else args[0] > args[1], args[1])
        if name in _TESTS:
            return primitive(name, args, BOOL).resized(I64)
        if name in ("shl", "shr"):
            args[1] = args[1] & (step.type.bits - 1)
        value = primitive(name, args, I64)
        if step.type is BOOL and name == "convert":
            return value.compare("ne", 0).resized(I64)
        return value if name in _CLOSED else value.resized(step.type).resized(I64)

    def _alloc(self, step: nodes.Alloc) -> None:
        function, size = self._function, step.type.dtype.itemsize
        self._store(list(map(self._get, step.shape)), self._words)
        shape = f"ptr {self._words}, i32 {len(step.shape)}, i64 {size}"
        self._attempt("@wyn_allocate", self._number(step), f"ptr {self._place(step.to)}", shape)
        if step.data is not None:
            stored = np.frombuffer(base64.b64decode(step.data), step.type.storage_dtype)
            data, name = (
                stored.astype(step.type.dtype).tobytes(),
                f"@table{len(self._module.parts)}",
            )
            text = "".join(f"\\{byte:02X}" for byte in data)
            self._module.parts.append(f'{name} = private constant [{len(data)} x i8] c"{text}"')
            function.emit(f"call void @wyn_fill(ptr {self._place(step.to)}, ptr {name})")


def _words(step: Step) -> int:
    return max(len(step.reads()), len(step.writes()))


def _as_word(value: Value) -> Value:
    if value.scalar.is_float:
        value = value.cast("bitcast", Scalar(f"u{value.scalar.bits}"))
    return value.resized(I64)
