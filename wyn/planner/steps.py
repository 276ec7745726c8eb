"""Collects the steps of a plan, and does arithmetic in them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod

from wyn.base.scalars import I32, Scalar
from wyn.errors import Location
from wyn.plan.nodes import Alloc, Compute, Move, Operand, Register, Step

_FOLDED: dict[str, Callable[..., int]] = {
    "min": min,
    "max": max,
    "add": lambda a, b: min(a + b, 2**31 - 1),
    "div": lambda a, b: a // (b or 1),
}


class Steps:
    def __init__(self) -> None:
        self.current: list[Step] = []
        self.buffers: set[Register] = set()  # the registers that hold buffers
        self._count = 0
        self._computed: ChainMap[tuple[object, ...], Register] = ChainMap()

    def register(self, hint: str = "") -> Register:
        self._count += 1
        return f"{hint or 'r'}.{self._count}"

    def buffer_register(self, hint: str = "") -> Register:
        name = self.register(hint or "array")
        self.buffers.add(name)
        return name

    def add(self, step: Step) -> None:
        self.current.append(step)

    @contextmanager
    def into(self, steps: list[Step], *, is_procedure: bool = False) -> Iterator[None]:
        outer = self.current, self._computed
        self.current, self._computed = steps, ChainMap() if is_procedure else outer[1].new_child()
        yield
        self.current, self._computed = outer

    def move(self, targets: Sequence[Register], sources: Sequence[Operand]) -> None:
        if targets:
            self.add(Move(targets, sources))

    def alloc(
        self,
        name: str,
        scalar: Scalar,
        shape: Sequence[Operand],
        location: Location,
        data: str | None = None,
        hint: str = "",
    ) -> Register:
        register = self.buffer_register(hint or name)
        self.add(Alloc(register, scalar, shape, name, location, data))
        return register

    def compute(self, prim: str, *args: Operand, scalar: Scalar = I32) -> Operand:
        if prim in _FOLDED and all(type(arg) is int for arg in args):
            return int(_FOLDED[prim](*args))
        return self.computed(prim, *args, scalar=scalar)

    def computed(self, prim: str, *args: Operand, scalar: Scalar = I32, name: str = "") -> Register:
        """A register changes only between the trips of a loop, so equal steps can be shared."""
        key = (prim, scalar, *args)
        if key not in self._computed:
            self._computed[key] = self.register(name)
            self.add(Compute(self._computed[key], prim, scalar, args))
        return self._computed[key]

    def product(self, factors: Sequence[Operand]) -> Operand:
        total: Operand = prod(factor for factor in factors if isinstance(factor, int))
        total = min(total, 2**31 - 1)  # an array that large is refused before this is used
        for factor in factors:
            if isinstance(factor, str):
                total = factor if total == 1 else self.compute("mul", total, factor)
        return total

    def ceil_div(self, a: Operand, b: Operand) -> Operand:
        if b == 1:
            return a
        if isinstance(a, int) and isinstance(b, int):
            return -(-a // b)
        return self.compute("add", self.compute("div", self.compute("sub", a, 1), b), 1)
