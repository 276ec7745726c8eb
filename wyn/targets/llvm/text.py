"""Writes one function of LLVM IR, and has its values."""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from wyn.base.scalars import BOOL, F16, F32, F64, I32, U8, U16, U32, U64, Scalar
from wyn.mir.values import const

RARE = ", !prof !0"
METADATA = '!0 = !{!"branch_weights", i32 1, i32 100000}'

_FLOATS = {F16: "half", F32: "float", F64: "double"}
_ELEMENTS = {s: _FLOATS.get(s) or f"i{s.bits}" for s in Scalar}
_UNSIGNED = {scalar.bits: scalar for scalar in (U8, U16, U32, U64)}
_ORDERINGS = ("lt", "le", "gt", "ge")


def type_name(scalar: Scalar, width: int = 1) -> str:
    return _ELEMENTS[scalar] if width == 1 else f"<{width} x {_ELEMENTS[scalar]}>"


def integers(values: Iterable[int]) -> str:
    """A constant vector of `i32`, without its type."""
    return f"<{', '.join(f'i32 {value}' for value in values)}>"


class Value:
    """A scalar, or a vector of `width` of them. Python's operators emit instructions."""

    __slots__ = ("constant", "function", "scalar", "text", "width")

    def __init__(
        self, function: Function, text: str, scalar: Scalar, width: int, constant: Any = None
    ) -> None:
        self.function, self.text, self.scalar, self.width = function, text, scalar, width
        self.constant = constant

    @property
    def type(self) -> str:
        return type_name(self.scalar, self.width)

    def __str__(self) -> str:
        return f"{type_name(self.scalar, self.width)} {self.text}"

    def like(self, other: Value | float) -> Value:
        if isinstance(other, Value):
            return other
        return self.function.constant(self.scalar, other, self.width)

    def apply(self, instruction: str, other: Value | float, to: Scalar | None = None) -> Value:
        text = f"{instruction} {self}, {self.like(other).text}"
        return self.function.pure(text, to or self.scalar, self.width)

    def call(self, intrinsic: str, *others: Value | float | str) -> Value:
        args = ", ".join(str(x if isinstance(x, str) else self.like(x)) for x in (self, *others))
        text = f"call {self.type} @llvm.{intrinsic}({args})"
        return self.function.pure(text, self.scalar, self.width)

    def cast(self, instruction: str, to: Scalar) -> Value:
        if _ELEMENTS[to] == _ELEMENTS[self.scalar]:
            return Value(self.function, self.text, to, self.width)
        text = f"{instruction} {self} to {type_name(to, self.width)}"
        return self.function.pure(text, to, self.width)

    def resized(self, to: Scalar) -> Value:
        """An integer or a boolean as another integer type."""
        longer = "sext" if self.scalar.is_signed else "zext"
        return self.cast("trunc" if to.bits < self.scalar.bits else longer, to)

    def where(self, condition: Value, otherwise: Value | float) -> Value:
        text = f"select {condition}, {self}, {self.like(otherwise)}"
        return self.function.pure(text, self.scalar, self.width)

    def compare(self, test: str, other: Value | float) -> Value:
        if self.scalar.is_float:
            return self.apply(f"fcmp {'u' if test == 'ne' else 'o'}{test}", other, BOOL)
        sign = ("s" if self.scalar.is_signed else "u") if test in _ORDERINGS else ""
        return self.apply(f"icmp {sign}{test}", other, BOOL)

    def equals(self, other: Value | float) -> Value:
        return self.compare("eq", other)

    def is_nan(self) -> Value:
        return self.apply("fcmp uno", 0, BOOL)

    def shuffled(self, positions: Sequence[int]) -> Value:
        """The elements at `positions`. Position `width` has a zero."""
        chosen = f"<{len(positions)} x i32> {integers(positions)}"
        text = f"shufflevector {self}, {self.type} zeroinitializer, {chosen}"
        return self.function.pure(text, self.scalar, len(positions))

    def compressed(self, mask: Value) -> Value:
        """The elements that `mask` chooses come first. The rest are undefined.

        It works on words: LLVM's code for a vector of several registers crashes.
        """
        whole = _UNSIGNED[self.scalar.bits]

        def word(bits: Value) -> Value:
            words = bits.resized(U32)
            kept = words.call("experimental.vector.compress", mask, f"{words.type} undef")
            return kept.resized(whole)

        bits = self.cast("bitcast", whole)
        kept = word(bits) | word(bits >> 32) << 32 if whole is U64 else word(bits)
        return kept.cast("bitcast", self.scalar)

    def element(self, position: Value) -> Value:
        if self.width == 1:
            return self
        return self.function.pure(f"extractelement {self}, {position}", self.scalar)

    def bits(self) -> str:
        """A vector of booleans as one integer, with its type."""
        return f"i{self.width} {self.function.named(f'bitcast {self} to i{self.width}')}"

    def any(self) -> Value:
        return self if self.width == 1 else self.function.pure(f"icmp ne {self.bits()}, 0", BOOL)

    def all(self) -> Value:
        return self if self.width == 1 else self.function.pure(f"icmp eq {self.bits()}, -1", BOOL)

    def counted(self, intrinsic: str, *flags: str) -> Value:
        """Counts the bits of a vector of booleans."""
        kind = f"i{self.width}"
        args = ", ".join([self.bits(), *flags])
        count = self.function.named(f"call {kind} @llvm.{intrinsic}({args})")
        if self.width == 32:
            return Value(self.function, count, I32, 1)
        resize = "trunc" if self.width > 32 else "zext"
        return self.function.pure(f"{resize} {kind} {count} to i32", I32)

    def _arithmetic(self, name: str, other: Value | float) -> Value:
        return self.apply(f"f{name}" if self.scalar.is_float else name, other)

    def __add__(self, other: Value | float) -> Value:
        return self._arithmetic("add", other)

    def __sub__(self, other: Value | float) -> Value:
        return self._arithmetic("sub", other)

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __mul__(self, other: Value | float) -> Value:
        return self._arithmetic("mul", other)

    def __truediv__(self, other: Value | float) -> Value:
        return self.apply("fdiv", other)

    def __rtruediv__(self, other: float) -> Value:
        return self.like(other) / self

    def __neg__(self) -> Value:
        if not self.scalar.is_float:
            return 0 - self
        return self.function.pure(f"fneg {self}", self.scalar, self.width)

    def __abs__(self) -> Value:
        return self.call("fabs")

    def __and__(self, other: Value | int) -> Value:
        return self.apply("and", other)

    def __or__(self, other: Value | int) -> Value:
        return self.apply("or", other)

    def __xor__(self, other: Value | int) -> Value:
        return self.apply("xor", other)

    def __invert__(self) -> Value:
        return self ^ -1

    def __lshift__(self, other: Value | int) -> Value:
        return self.apply("shl", other)

    def __rshift__(self, other: Value | int) -> Value:
        return self.apply("ashr" if self.scalar.is_signed else "lshr", other)

    def __lt__(self, other: Value | float) -> Value:
        return self.compare("lt", other)

    def __le__(self, other: Value | float) -> Value:
        return self.compare("le", other)

    def __gt__(self, other: Value | float) -> Value:
        return self.compare("gt", other)

    def __ge__(self, other: Value | float) -> Value:
        return self.compare("ge", other)


class Function:
    """Pure instructions are shared within a `scope`, whose first block dominates the others."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.label = "start"
        self.known: dict[Hashable, Any] = {}
        self._stack: list[str] = []
        self._count = 0

    def text(self, head: str) -> str:
        return "\n".join([f"{head} {{", "start:", *self._stack, *self.lines, "}\n"])

    def fresh(self, stem: str = "v") -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def emit(self, instruction: str) -> None:
        self.lines.append(f"  {instruction}")

    def named(self, instruction: str) -> str:
        self._count += 1
        self.lines.append(f"  %v{self._count} = {instruction}")
        return f"%v{self._count}"

    def value(self, instruction: str, scalar: Scalar, width: int = 1) -> Value:
        return Value(self, self.named(instruction), scalar, width)

    def pure(self, instruction: str, scalar: Scalar, width: int = 1) -> Value:
        if (name := self.known.get(instruction)) is None:
            name = self.known[instruction] = self.named(instruction)
        return Value(self, name, scalar, width)

    def constant(self, scalar: Scalar, number: float, width: int = 1) -> Value:
        value = const(scalar, number).value
        text = f"0x{struct.pack('>d', value).hex()}" if scalar.is_float else str(value).lower()
        text = text if width == 1 else f"splat ({_ELEMENTS[scalar]} {text})"
        return Value(self, text, scalar, width, value)

    def widened(self, value: Value, width: int) -> Value:
        if value.width == width:
            return value
        if value.constant is not None:
            return self.constant(value.scalar, value.constant, width)
        kind = type_name(value.scalar, width)
        first = self.pure(f"insertelement {kind} poison, {value}, i32 0", value.scalar, width)
        text = f"shufflevector {first}, {kind} poison, <{width} x i32> zeroinitializer"
        return self.pure(text, value.scalar, width)

    def ramp(self, stride: int, width: int) -> Value:
        return Value(self, integers(stride * k for k in range(width)), I32, width)

    def reserve(self, type_: str, alignment: int = 0) -> str:
        """A pointer to room on the stack, by default aligned as its type wants."""
        name = self.fresh("%room")
        self._stack.append(f"  {name} = alloca {type_}" + f", align {alignment}" * bool(alignment))
        return name

    def offset(self, pointer: str, words: int | str) -> str:
        """A pointer that is some 64-bit words further on."""
        return self.named(f"getelementptr i64, ptr {pointer}, i32 {words}") if words else pointer

    # Control

    def begin(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def jump(self, label: str) -> None:
        self.emit(f"br label %{label}")

    def branch(self, condition: Value, then: str, otherwise: str, weights: str = "") -> None:
        self.emit(f"br {condition}, label %{then}, label %{otherwise}{weights}")

    @contextmanager
    def scope(self) -> Iterator[None]:
        count = len(self.known)
        yield
        for _ in range(len(self.known) - count):
            self.known.popitem()

    @contextmanager
    def when(self, condition: Value, weights: str = "") -> Iterator[None]:
        then, after = self.fresh("then"), self.fresh("after")
        self.branch(condition, then, after, weights)
        self.begin(then)
        with self.scope():
            yield
        self.jump(after)
        self.begin(after)

    def leave(self, instruction: str) -> None:
        """End the block with `instruction`. What follows is never reached."""
        self.emit(instruction)
        self.begin(self.fresh("unreached"))

    def unless(
        self, is_rare: Value, usual: Callable[[], Value | None], rare: Callable[[], Value | None]
    ) -> Value | None:
        """Run `usual` or `rare`, and give the value of the one that ran, if they give any."""
        labels, after, arms = [self.fresh("usual"), self.fresh("rare")], self.fresh("after"), []
        self.branch(is_rare, labels[1], labels[0], RARE)
        for label, arm in zip(labels, (usual, rare), strict=True):
            self.begin(label)
            with self.scope():
                if (value := arm()) is not None:
                    arms.append(f"[{value.text}, %{self.label}]")
            self.jump(after)
        self.begin(after)
        if value is None:
            return None
        return self.value(f"phi {value.type} {', '.join(arms)}", value.scalar, value.width)

    @contextmanager
    def counting(self, start: Value, stop: Value) -> Iterator[Value]:
        """A loop whose test is at the bottom, behind one that skips it."""
        body, after, before = self.fresh("loop"), self.fresh("after"), self.label
        self.branch(start < stop, body, after)
        self.begin(body)
        index, head = self.value("phi", start.scalar), len(self.lines) - 1
        with self.scope():
            yield index
            following = index.apply("add nsw", 1)
            self.branch(following < stop, body, after)
        arms = f"[{start.text}, %{before}], [{following.text}, %{self.label}]"
        self.lines[head] += f" {index.type} {arms}"
        self.begin(after)
