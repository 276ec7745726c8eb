"""Collects the steps of a plan, and does arithmetic in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from math import prod
from typing import Any, TypeAlias

from wyn.base.scalars import I32, Scalar
from wyn.base.source import Site
from wyn.errors import Location

Step: TypeAlias = dict[str, Any]
Operand: TypeAlias = str | int | bool


def location_of(site: Site) -> dict[str, Any]:
    return asdict(Location.of(site.user_span))


class Steps:
    def __init__(self) -> None:
        self.current: list[Step] = []
        self.buffers: set[str] = set()  # the registers that hold buffers
        self._count = 0

    def register(self, hint: str = "") -> str:
        self._count += 1
        return f"{hint or 'r'}.{self._count}"

    def buffer_register(self, hint: str = "") -> str:
        name = self.register(hint or "array")
        self.buffers.add(name)
        return name

    def add(self, op: str, **fields: Any) -> None:
        self.current.append({"op": op, **fields})

    @contextmanager
    def into(self, steps: list[Step]) -> Iterator[None]:
        outer, self.current = self.current, steps
        yield
        self.current = outer

    def move(self, targets: Sequence[str], sources: Sequence[Operand]) -> None:
        if targets:
            self.current.append({"op": "move", "to": list(targets), "from": list(sources)})

    def copy(self, source: str, start: Operand, target: str, at: Operand, words: Operand) -> None:
        fields = {"from": source, "from_word": start, "to": target, "to_word": at, "words": words}
        self.add("copy", **fields)

    def alloc(self, name: str, scalar: Scalar, shape: Sequence[Operand], site: Site) -> str:
        register = self.buffer_register(name)
        location = location_of(site)
        self.add(
            "alloc", to=register, type=str(scalar), shape=[*shape], name=name, location=location
        )
        return register

    def compute(self, prim: str, *args: Operand, scalar: Scalar = I32, name: str = "") -> str:
        register = self.register(name)
        self.add("compute", to=register, prim=prim, type=str(scalar), args=list(args))
        return register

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
