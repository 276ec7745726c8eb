"""Follows the integers that go up evenly across a vector, so that their accesses need no gather.

A clamped or wrapped index does so nearly everywhere. It has tests on scalars that say where.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wyn.base.scalars import BOOL, I32, Scalar
from wyn.targets.llvm.scalars import primitive
from wyn.targets.llvm.text import Value

_MONOTONE = ("udiv", "div", "quot", "shr", "lt", "le")
_LONGEST_STRIDE = 1 << 16


class Ramp(NamedTuple):
    """Where all the `tests` hold, element k is `first + k * stride`."""

    first: Value
    stride: int = 0
    tests: tuple[Value, ...] = ()

    def vector(self, width: int) -> Value:
        function = self.first.function
        spread = function.widened(self.first, width)
        return spread + function.ramp(self.stride, width) if self.stride else spread


def ramp_of(name: str, args: Sequence[Ramp], result: Scalar, width: int) -> Ramp | None:
    """What a primitive on `i32`s and booleans makes of ramps, if that is likely to be one."""
    found = _stride_of(name, args, width)
    if found is None or abs(found[0]) > _LONGEST_STRIDE:
        return None
    tests = {test.text: test for test in (*(t for arg in args for t in arg.tests), *found[1])}
    first = primitive(name, [arg.first for arg in args], result)
    return Ramp(first, found[0], tuple(tests.values()))


def _stride_of(name: str, args: Sequence[Ramp], width: int) -> tuple[int, list[Value]] | None:
    moving = [arg for arg in args if arg.stride]
    if not moving:
        return 0, []
    match name, args:
        case "add" | "sub", (a, b):
            return a.stride + (b.stride if name == "add" else -b.stride), []
        case "neg", (a,):
            return -a.stride, []
        case "select", (_, a, b) if a.stride == b.stride:
            return a.stride, []
        case "select", (condition, a, _) if len(moving) == 1:
            return moving[0].stride, [condition.first if a.stride else ~condition.first]
        case _, (a, b) if len(moving) == 1:
            return _beside_uniform(name, moving[0], b.first if a.stride else a.first, a, width)
    return None


def _beside_uniform(
    name: str, ramp: Ramp, other: Value, left: Ramp, width: int
) -> tuple[int, list[Value]] | None:
    first, stride, is_left = ramp.first, ramp.stride, ramp is left
    if name == "mul":
        return None if other.constant is None else (stride * other.constant, [])
    if name == "and" and stride == 1 and (other.constant is None or ~other.constant % width == 0):
        return 1, [(first & (width - 1)).equals(0), (other & (width - 1)).equals(width - 1)]
    if name not in (*_MONOTONE, "min", "max", "mod", "rem", "in_range"):
        return None
    last = first + stride * (width - 1)
    low, high = (first, last) if stride > 0 else (last, first)
    has_no_wrap = low < high
    if name in ("min", "max"):
        return stride, [has_no_wrap, high <= other if name == "min" else low >= other]
    if not is_left and name not in ("lt", "le"):
        return None
    result = BOOL if name in ("lt", "le", "in_range") else I32
    start, end = (primitive(name, [x, other][:: 1 if is_left else -1], result) for x in (low, high))
    if name == "in_range":
        return 0, [has_no_wrap, start, end]
    if name in _MONOTONE:
        return 0, [has_no_wrap, start.equals(end)]
    return stride, [has_no_wrap, (end - start).equals(high - low)]
