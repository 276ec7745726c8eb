"""Makes a module of each kernel. Equal kernels give equal text, in any program."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from wyn.base.scalars import BOOL, I32
from wyn.kernels import ir
from wyn.kernels.kernel import Kernel
from wyn.plan import native
from wyn.target import Processor
from wyn.targets.llvm.body import BodyWriter
from wyn.targets.llvm.memory import load_scalar, stored_type
from wyn.targets.llvm.text import METADATA, Function, Value, type_name

_OWN_NAME = "@kernel"


@dataclass(frozen=True, slots=True)
class Printed:
    """A module that defines `symbol`. One that `is_brief` runs too briefly to be optimized."""

    symbol: str
    text: str
    is_brief: bool


def assembled(stem: str, parts: Sequence[str], own_name: str, *, is_brief: bool) -> Printed:
    """A module whose function `own_name` gets a name that no different one has."""
    text = "\n".join([*parts, METADATA, ""])
    used = sorted(set(re.findall(r"@wyn_(\w+)\(", text)))
    text += "".join(f"declare {native.FUNCTIONS[name].format(f'@wyn_{name}')}\n" for name in used)
    symbol = f"{stem}_{hashlib.sha256(text.encode()).hexdigest()[:24]}"
    return Printed(symbol, text.replace(f"{own_name}(", f"@{symbol}("), is_brief)


def print_kernel(kernel: Kernel, processor: Processor) -> Printed:
    """It takes the call, a word for each uniform and buffer, and its group and core."""
    module, function = Module(kernel.threads, processor), Function()
    writer = BodyWriter(module, function, kernel.body)
    for position, var in enumerate(kernel.uniforms):
        writer.inputs[var] = load_scalar(function, function.offset("%args", position), var.scalar)
    for position, binding in enumerate(kernel.bindings, len(kernel.uniforms)):
        block = function.named(f"load ptr, ptr {function.offset('%args', position)}")
        data = function.named(f"load ptr, ptr {function.offset(block, native.DATA)}")
        length = load_scalar(function, function.offset(block, native.LENGTH), I32)
        writer.declare(binding.members[0], data, length)
    for memory in kernel.usage.memories:
        if memory.space is not ir.Space.BUFFER:
            writer.declare(memory, module.table(memory) if memory.data else "")
    for report in kernel.body.instructions:
        if isinstance(report, ir.ReportFault) and isinstance(first := report.args[0], ir.Input):
            writer.first_check = writer.inputs[first.source]
    writer.write()
    function.emit("ret i1 true")
    head = f"define i1 {_OWN_NAME}(ptr %call, ptr %args, i32 %group, i32 %core) {module.attributes}"
    is_brief = kernel.is_brief or not any(each.scopes() for each in kernel.body.instructions)
    return assembled("kernel", [*module.parts, function.text(head)], _OWN_NAME, is_brief=is_brief)


class Module:
    """The tables and functions that one kernel needs."""

    def __init__(self, width: int, processor: Processor) -> None:
        self.width, self.has_masks = width, processor.has_masks
        bits = 32 * processor.lanes
        self.attributes = (
            f'nounwind "prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}"'
        )
        self.parts: list[str] = []
        self._functions: dict[tuple[ir.Function, tuple[int, ...]], str] = {}

    def table(self, memory: ir.Memory) -> str:
        name, scalar = f"@table{len(self.parts)}", stored_type(memory.scalar)
        values = (str(Function().constant(scalar, element.value)) for element in memory.data)
        kind = f"[{memory.length} x {type_name(scalar)}]"
        self.parts.append(f"{name} = private constant {kind} [{', '.join(values)}]")
        return name

    def function(self, callee: ir.Function, widths: Sequence[int]) -> str:
        """The name of its version for arguments of these widths. It stores its results."""
        key, width = (callee, tuple(widths)), max(widths, default=1)
        if key in self._functions:
            return self._functions[key]
        name = self._functions[key] = f"function{len(self._functions)}"
        function = Function()
        writer = BodyWriter(self, function, callee.body)
        writer.first_check = Value(function, "%first_check", I32, 1)
        mask = Value(function, "%mask", BOOL, width)
        writer.mask = mask if width > 1 else None
        for position, (param, own) in enumerate(zip(callee.params, widths, strict=True)):
            writer.inputs[param.source] = Value(function, f"%arg{position}", param.scalar, own)
        writer.write()
        for position, result in enumerate(callee.results):
            function.emit(f"store {writer.value(result, width)}, ptr %result{position}")
        function.emit("ret i1 true")
        params = ["ptr %call", "i32 %group", writer.first_check, mask, *writer.inputs.values()]
        params += [f"ptr %result{position}" for position in range(len(callee.results))]
        head = f"define internal i1 @{name}({', '.join(map(str, params))}) {self.attributes}"
        self.parts.append(function.text(head))
        return name
