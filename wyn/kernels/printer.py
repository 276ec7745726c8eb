"""Kernel IR as text. It shows every field that bears on the code, so equal texts are equal code."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from wyn.kernels import ir
from wyn.mir.nodes import Extern
from wyn.mir.values import Const, Var

if TYPE_CHECKING:
    from wyn.kernels.kernel import Kernel

_BOOKKEEPING = {*ir.Instruction.__slots__, *ir.Temp.__slots__, "then", "otherwise", "body"}


def format_kernels(kernels: Mapping[str, Kernel]) -> str:
    """The kernels, and then the functions that they call."""
    printer = _Printer(shows_names=True)
    for name, kernel in kernels.items():
        printer.lines.append(f"-- {kernel.comment}")
        printer.kernel(name, kernel)
    for function in printer.functions:
        printer.function(function)
    return "\n".join(printer.lines)


def fingerprint(kernel: Kernel) -> str:
    """The same for two kernels of one program exactly if they differ only in names."""
    printer = _Printer(shows_names=False)
    printer.kernel("", kernel)
    return "\n".join([*printer.lines, *(str(id(function)) for function in printer.functions)])


@cache
def _fields(kind: type) -> list[str]:
    slots = (name for base in kind.__mro__[::-1] for name in vars(base).get("__slots__", ()))
    return [name for name in slots if name not in _BOOKKEEPING]


class _Printer:
    def __init__(self, *, shows_names: bool) -> None:
        self.lines: list[str] = []
        self.functions: list[ir.Function] = []
        self._shows_names = shows_names
        self._labels: dict[object, str] = {}

    def kernel(self, name: str, kernel: Kernel) -> None:
        self._labels.clear()
        uniforms = ", ".join(f"{self._text(var)}: {var.scalar}" for var in kernel.uniforms)
        self.lines.append(f"kernel {name}({uniforms}) with {kernel.threads} threads:")
        for binding in kernel.bindings:
            self.lines.append(f"  bind {self._text([*binding.members, *binding.offsets])}")
        for memory in kernel.usage.memories:
            traits = {
                "writable": memory.is_writable,
                "atomic": memory.is_atomic,
                "vectorized": kernel.usage.is_vectorized(memory),
                self._text(memory.data): memory.data,
            }
            words = [memory.space.name.lower(), *(word for word in traits if traits[word])]
            type_ = f"[{memory.length or ''}]{memory.scalar}"
            self.lines.append(f"  {self._text(memory)}: {type_} {' '.join(words)}")
        self._scope(kernel.body, "  ")
        self.lines.append("")

    def function(self, function: ir.Function) -> None:
        self._labels.clear()
        params = self._text([param.source for param in function.params])
        self.lines.append(f"function {self._text(function)}{params}:")
        self._scope(function.body, "  ")
        self.lines += [f"  return {self._text(function.results)}", ""]

    def _scope(self, scope: ir.Scope, indent: str) -> None:
        text = self._text
        for instruction in scope.instructions:
            kind: type = type(instruction)
            values = ((name, getattr(instruction, name)) for name in _fields(kind))
            parts = [name if x is True else text(x) for name, x in values if x is not False]
            line = f"{kind.__name__}({', '.join([*parts, *map(text, instruction.args)])})"
            if isinstance(instruction, ir.Temp):
                line = f"{text(instruction)}: {instruction.scalar} = {line}"
            self.lines.append(indent + line)
            for position, inner in enumerate(instruction.scopes()):
                if position:
                    self.lines.append(f"{indent}else")
                self._scope(inner, indent + "  ")

    def _text(self, value: object) -> str:
        if isinstance(value, ir.Temp | ir.Memory | ir.Variable | Var):
            if (label := self._labels.get(value)) is None:
                name = value.name if self._shows_names else ""
                label = self._labels[value] = f"{name}%{len(self._labels)}"
            return label
        match value:
            case Const():
                return repr(value)
            case list() | tuple():
                return f"({', '.join(map(self._text, value))})"
            case Extern(name, _, parameters, result):
                return f"{name}{self._text([*parameters, result])}"
            case ir.Function():
                if value not in self.functions:
                    self.functions.append(value)
                return f"{value.name}@{self.functions.index(value)}"
        return str(value)
