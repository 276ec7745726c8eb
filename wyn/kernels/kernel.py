"""A finished kernel, and the set of distinct ones that a program needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from wyn.kernels import ir
from wyn.kernels.bindings import Binding
from wyn.kernels.names import Names
from wyn.kernels.printer import fingerprint
from wyn.kernels.usage import Usage
from wyn.mir.values import Var


@dataclass(frozen=True, slots=True, eq=False)
class Kernel:
    """All that a target needs to print one. Nothing in its code depends on where it is used."""

    comment: str
    threads: int  # in a workgroup
    uniforms: Sequence[Var]
    bindings: Sequence[Binding]
    body: ir.Scope
    usage: Usage
    is_brief: bool = False  # whether native code for it is not worth optimizing


class KernelSet:
    """Kernels by name. One that equals an earlier one but for its names is not added again."""

    def __init__(
        self, taken: Iterable[str] = (), on_new: Callable[[str, Kernel], None] | None = None
    ) -> None:
        self._on_new = on_new
        self.kernels: dict[str, Kernel] = {}
        self._names = Names(taken)
        self._known: dict[str, str] = {}

    def add(self, kernel: Kernel, hint: str) -> str:
        key = f"{kernel.is_brief} {fingerprint(kernel)}"
        if key not in self._known:
            name = self._known[key] = self._names.fresh(hint)
            self.kernels[name] = kernel
            if self._on_new is not None:
                self._on_new(name, kernel)
        return self._known[key]
