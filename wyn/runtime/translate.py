"""Translates a plan to Python functions, so that a call never walks the plan.

Registers become local variables. No text from the plan reaches the generated source: only
integers, and names that are made up here.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from wyn.base.scalars import BOOL, Scalar
from wyn.base.stack import deep_if_needed
from wyn.plan import nodes
from wyn.plan.nodes import ArrayOutput, EntryPlan, KernelInfo, Operand, Procedure, Register, Step
from wyn.plan.registers import Buffers

_MAX_DEPTH = 16  # Python refuses loops nested 20 deep.
_TAKE_INTERRUPT = "if interrupts.pending: interrupts.deliver()"
_STORAGE_CODES = {"u4": "I", "i4": "i", "f4": "f", "u8": "Q", "i8": "q", "f8": "d"}

# Primitives whose results need no wrapping, and then those that do.
_CLOSED = {
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "in_range": "0 <= {0} < {1}",
    "select": "{1} if {0} else {2}",
    "mod": "{0} % ({1} or 1)",
    "rem": "{0} - quot({0}, {1} or 1) * ({1} or 1)",
    "shr": "{0} >> ({1} % {bits})",
}
_WRAPPING = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "neg": "-{0}",
    "abs": "abs({0})",
    "not": "~{0}",
    "div": "{0} // ({1} or 1)",
    "quot": "quot({0}, {1} or 1)",
    "shl": "{0} << ({1} % {bits})",
    "convert": "{0}",
}


def storage_code(scalar: Scalar) -> str:
    """The `struct` code of a scalar as the device stores it."""
    return _STORAGE_CODES[scalar.storage_dtype.str[1:]]


def uniform_layout(kernel: KernelInfo) -> struct.Struct:
    """The layout of a kernel's uniform binding: two words, its own uniforms, and padding."""
    codes = "<II" + "".join(map(storage_code, kernel.uniforms))
    return struct.Struct(codes + "x" * (-struct.calcsize(codes) % 16))


@deep_if_needed
def translate(
    entry: EntryPlan, kernel_of: Callable[[nodes.Dispatch], object]
) -> Callable[..., list[Any]]:
    """A function of a `Run` and the inputs. It gives each output: a scalar, or a block and a shape.

    `kernel_of` gives what a dispatch passes to the run for its kernel.
    """
    module = _Module(entry, kernel_of)
    for name, procedure in entry.procedures.items():
        module.procedures[name] = module.constant(_Function(module).procedure(procedure))
    return _Function(module).entry(entry)


def translate_guard(guard: Procedure | None) -> Callable[..., bool]:
    """A function of an entry's inputs: whether all of the guard's outputs hold for them."""
    if guard is None:
        return lambda *_: True
    return _Arithmetic({"quot": _quot}).guard(guard)


def _quot(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


class _Module:
    """What the functions of one entry share."""

    def __init__(self, entry: EntryPlan, kernel_of: Callable[[nodes.Dispatch], object]) -> None:
        self.plan, self.buffers, self.kernel_of = entry, Buffers(entry), kernel_of
        self.names: dict[str, Any] = {"quot": _quot}
        self.procedures: dict[str, str] = {}

    def constant(self, value: object) -> str:
        name = f"c{len(self.names)}"
        self.names[name] = value
        return name


class _Arithmetic:
    """Translates what needs no device."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names
        self._variables: dict[Register, str] = {}

    def guard(self, guard: Procedure) -> Callable[..., bool]:
        inputs = self._operands(guard.inputs)
        computed = [step for step in guard.steps if isinstance(step, nodes.Compute)]
        read = {operand for step in computed for operand in step.args}
        # NumPy's integers would wrap, or warn, on their own.
        used = [self._operand(register) for register in guard.inputs if register in read]
        lines = [f"{name} = int({name})" for name in used]
        lines += map(self._compute, computed)
        verdict = " and ".join(["True", *map(self._operand, guard.outputs)])
        return self._define(inputs, [*lines, f"return {verdict}"])

    def _define(self, parameters: str, lines: Iterable[str]) -> Callable[..., Any]:
        source = "\n".join([f"def function({parameters}):", *_indent(lines)])
        exec(compile(source, "<plan>", "exec"), self._names)
        function: Callable[..., Any] = self._names.pop("function")
        return function

    def _operand(self, operand: Operand) -> str:
        if isinstance(operand, int):
            return f"({operand!r})"
        return self._variables.setdefault(operand, f"r{len(self._variables)}")

    def _operands(self, operands: Iterable[Operand]) -> str:
        return "".join(f"{self._operand(operand)}, " for operand in operands)

    def _compute(self, step: nodes.Compute) -> str:
        prim, scalar = step.prim, step.type
        args = [self._operand(operand) for operand in step.args]
        value = (_CLOSED.get(prim) or _WRAPPING[prim]).format(*args, bits=scalar.bits)
        if scalar is BOOL and prim in _WRAPPING:
            value = f"not {args[0]}" if prim == "not" else f"({value}) != 0"
        elif prim in _WRAPPING:
            mask, half = (1 << scalar.bits) - 1, 1 << scalar.bits - 1
            signed = f"(({value}) + {half} & {mask}) - {half}"
            value = signed if scalar.is_signed else f"({value}) & {mask}"
        return f"{self._operand(step.to)} = {value}"


class _Function(_Arithmetic):
    """Translates an entry's own steps, or one procedure."""

    def __init__(self, module: _Module) -> None:
        super().__init__(module.names)
        self._module = module
        self._helpers: list[list[str]] = []

    def entry(self, entry: EntryPlan) -> Callable[..., list[Any]]:
        outputs = [
            f"({self._operand(output.buffer)}, ({self._operands(output.shape)}))"
            if isinstance(output, ArrayOutput)
            else self._operand(output)
            for output in entry.outputs
        ]
        return self._function(entry.inputs, entry.steps, [f"return [{', '.join(outputs)}]"])

    def procedure(self, procedure: Procedure) -> Callable[..., list[Any]]:
        """The caller takes over the outputs' references, so a repeated output needs one more."""
        held = self._buffers(procedure.outputs)
        ending = [f"run.keep({name})" for k, name in enumerate(held) if name in held[:k]]
        ending.append(f"return [{self._operands(procedure.outputs)}]")
        return self._function(procedure.inputs, procedure.steps, ending)

    def _function(
        self, inputs: Sequence[Register], steps: list[Step], ending: list[str]
    ) -> Callable[..., list[Any]]:
        parameters = list(map(self._operand, inputs))
        body = self._steps(steps, 0)
        lines = [
            "dispatch, allocate, drop = run.dispatch, run.allocate, run.drop",
            "interrupts = run.interrupts",
            *(f"{name} = None" for name in self._variables.values() if name not in parameters),
        ]
        everything = ", ".join(self._variables.values())
        for position, helper in enumerate(self._helpers):
            shared = [f"nonlocal {everything}"] if everything else []
            lines += [f"def block{position}():", *_indent([*shared, *helper])]
        return self._define(", ".join(["run", *parameters]), [*lines, *body, *ending])

    def _buffers(self, operands: Iterable[Operand]) -> list[str]:
        return [self._operand(one) for one in operands if one in self._module.buffers.registers]

    def _steps(self, steps: list[Step], depth: int) -> list[str]:
        if depth < _MAX_DEPTH:
            return [line for step in steps for line in self._step(step, depth)] or ["pass"]
        lines = self._steps(steps, 0)
        self._helpers.append(lines)
        return [f"block{len(self._helpers) - 1}()"]

    def _step(self, step: Step, depth: int) -> list[str]:
        operand, operands, constant = self._operand, self._operands, self._module.constant
        match step:
            case nodes.Compute():
                return [self._compute(step)]
            case nodes.Check(condition, check, args):
                return [f"if not {operand(condition)}: run.fail({check:d}, ({operands(args)}))"]
            case nodes.Alloc(to, _, shape):
                is_written, name = to in self._module.buffers.written, operand(to)
                args_text = f"{constant(step)}, ({operands(shape)}), {name}, {is_written}"
                return [f"{name} = allocate({args_text})"]
            case nodes.Move(targets, sources):
                return self._assign(targets, sources, (), f"[{operands(sources)}]")
            case nodes.Call(procedure, args, targets, frees):
                call = f"{self._module.procedures[procedure]}(run, *passed)"
                passing = f"passed = [{operands(args)}]"
                return [_TAKE_INTERRUPT, passing, *self._assign(targets, args, frees, call)]
            case nodes.Free(buffers):
                return [f"{name} = drop({name})" for name in map(operand, buffers)]
            case nodes.Unshare(buffer, words):
                return [f"{operand(buffer)} = run.unshare({operands([buffer, words])})"]
            case nodes.Copy(source, from_word, to, to_word, words):
                return [f"run.copy({operands([source, to, from_word, to_word, words])})"]
            case nodes.Dispatch():
                return [self._dispatch(step)]
            case nodes.Read(targets, words, types):
                return [f"[{operands(targets)}] = run.read([{operands(words)}], {constant(types)})"]
            case nodes.Capacity(to, check):
                return [f"{operand(to)} = run.capacity({check:d})"]
            case nodes.If(condition):
                then, otherwise = (_indent(self._steps(arm, depth + 1)) for arm in step.bodies())
                return [f"if {operand(condition)}:", *then, "else:", *otherwise]
            case nodes.Repeat(index, count, reverse, steps):
                indices = f"range({operand(count)}){'[::-1]' if reverse else ''}"
                return self._loop(f"for {operand(index)} in {indices}:", steps, depth)
            case nodes.While(condition, steps):
                return self._loop(f"while {operand(condition)}:", steps, depth)
        raise AssertionError(step)

    def _loop(self, head: str, steps: list[Step], depth: int) -> list[str]:
        return [head, *_indent([_TAKE_INTERRUPT, *self._steps(steps, depth + 1)])]

    def _assign(
        self,
        targets: Sequence[Register],
        kept: Sequence[Operand],
        freed: Sequence[Register],
        values: str,
    ) -> list[str]:
        return [
            *(f"run.keep({name})" for name in self._buffers(kept)),
            *(f"{name} = drop({name})" for name in self._buffers(freed)),
            *(f"drop({name})" for name in self._buffers(targets)),
            f"[{self._operands(targets)}] = {values}",
        ]

    def _dispatch(self, step: nodes.Dispatch) -> str:
        module = self._module
        # Each call has a fault record of its own, so one token serves every entry.
        pack = module.constant(uniform_layout(module.plan.kernels[step.kernel]).pack)
        uniforms = f"{pack}(1, 2, {self._operands(step.uniforms)})"
        kernel, groups = module.constant(module.kernel_of(step)), self._operand(step.groups)
        buffers = self._operands(step.buffers)
        return f"if {groups}: dispatch({kernel}, {groups}, ({buffers}), {uniforms})"


def _indent(lines: Iterable[str]) -> list[str]:
    return [f" {line}" for line in lines]
