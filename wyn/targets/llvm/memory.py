"""Loads and stores, for one thread or for the active threads of a vector.

An access that is not known to be in range is tested against the length of its memory.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import NamedTuple

from wyn.base.scalars import BOOL, I64, U8, Scalar
from wyn.targets.llvm.strides import Ramp
from wyn.targets.llvm.text import Function, Value, type_name

_WIDEST_STRIDE = 4  # beyond which a gather is quicker than loading the gaps too
_CACHE_LINE, _AHEAD = 64, 4096  # bytes


class Address(NamedTuple):
    """`every` emits the address of each thread, and is None if `ramp` is one uniform address."""

    ramp: Ramp | None
    every: Callable[[], Value] | None
    is_sweeping: bool = False  # whether the next trip of its loop probably takes the next elements


def stored_type(scalar: Scalar) -> Scalar:
    return U8 if scalar is BOOL else scalar


def from_stored(value: Value, scalar: Scalar) -> Value:
    return value.compare("ne", 0) if scalar is BOOL else value


def to_stored(value: Value) -> Value:
    return value.resized(U8) if value.scalar is BOOL else value


def load_scalar(function: Function, pointer: str, scalar: Scalar) -> Value:
    stored = stored_type(scalar)
    return from_stored(function.value(f"load {type_name(stored)}, ptr {pointer}", stored), scalar)


def both(mask: Value | None, other: Value) -> Value:
    return other if mask is None else mask & other


@dataclass(frozen=True, slots=True)
class Array:
    """Memory that the threads share. At least one element can be read, even if `length` is 0."""

    function: Function
    pointer: str
    length: Value
    scalar: Scalar  # as it is stored
    width: int
    has_masks: bool  # whether the processor's masked accesses cost no more than the others

    def load(self, address: Address, mask: Value | None, is_safe: bool) -> Value:
        ramp, every, is_sweeping = address
        if every is None:
            assert ramp is not None
            return self._load_one(ramp.first, is_safe)

        def near() -> Value:
            assert ramp is not None
            if not ramp.stride:
                return self.function.widened(self._load_one(ramp.first, is_safe), self.width)
            self._prefetch(ramp, is_sweeping)
            return self._load_run(
                ramp, self._allowed(lambda: ramp.vector(self.width), mask, is_safe)
            )

        def far() -> Value:
            kind, allowed = (
                self._type(self.width),
                self._spelled(self._allowed(every, mask, is_safe)),
            )
            args = (
                f"{self._pointers(every())}, {self._alignment}, {allowed}, {kind} zeroinitializer"
            )
            return self._vector(f"call {kind} @llvm.masked.gather({args})", self.width)

        found = self._either(ramp, near, far)
        assert found is not None
        return found

    def store(self, address: Address, value: Value, mask: Value | None, is_safe: bool) -> None:
        ramp, every, is_sweeping = address
        function = self.function
        if every is None and value.width == 1:
            assert ramp is not None
            return self._store_one(ramp.first, value, is_safe)
        value = function.widened(value, self.width)

        def addresses() -> Value:
            return every() if every else (ramp or Ramp(value)).vector(self.width)

        def near() -> None:
            assert ramp is not None
            allowed = self._allowed(lambda: ramp.vector(self.width), mask, is_safe)
            self._prefetch(ramp, is_sweeping)
            self._store_run(ramp, value, allowed)

        def far() -> None:
            allowed = self._spelled(self._allowed(addresses, mask, is_safe))
            args = f"{value}, {self._pointers(addresses())}, {self._alignment}, {allowed}"
            function.emit(f"call void @llvm.masked.scatter({args})")

        self._either(ramp if ramp and ramp.stride else None, near, far)

    def store_kept(self, first: Value, value: Value, mask: Value | None) -> None:
        """The values of the active threads, one after another."""
        function, ramp = self.function, Ramp(first, 1)
        value = function.widened(value, self.width)
        self._prefetch(ramp, True)
        if mask is not None:
            value = value.compressed(mask)
            mask = function.ramp(1, self.width) < function.widened(
                mask.counted("ctpop"), self.width
            )
        self._store_run(ramp, value, self._allowed(lambda: ramp.vector(self.width), mask, False))

    def _prefetch(self, ramp: Ramp, is_sweeping: bool) -> None:
        """Some processors do not fetch ahead of masked accesses, which makes those far slower."""
        function, start = self.function, self._at(ramp.first)
        span = abs(ramp.stride) * self.width * self._bytes if is_sweeping else 0
        for line in range(0, span, _CACHE_LINE):
            ahead = (_AHEAD if ramp.stride > 0 else -_AHEAD) + line
            pointer = function.named(f"getelementptr i8, ptr {start}, i32 {ahead}")
            function.emit(f"call void @llvm.prefetch(ptr {pointer}, i32 0, i32 3, i32 1)")

    def _either(
        self, ramp: Ramp | None, near: Callable[[], Value | None], far: Callable[[], Value | None]
    ) -> Value | None:
        if ramp is None or abs(ramp.stride) > _WIDEST_STRIDE:
            return far()
        return self.function.unless(~reduce(and_, ramp.tests), near, far) if ramp.tests else near()

    def _allowed(
        self, every: Callable[[], Value], mask: Value | None, is_safe: bool
    ) -> Value | None:
        if is_safe:
            return mask
        length = self.function.widened(self.length, self.width)
        return both(mask, every().apply("icmp ult", length, BOOL))

    def _load_one(self, index: Value, is_safe: bool) -> Value:
        if not is_safe:
            index = index.call("umin", self.length.call("usub.sat", 1))
        return self._vector(f"load {self._type(1)}, ptr {self._at(index)}", 1)

    def _store_one(self, index: Value, value: Value, is_safe: bool) -> None:
        if is_safe:
            return self.function.emit(f"store {value}, ptr {self._at(index)}")
        with self.function.when(index.apply("icmp ult", self.length, BOOL)):
            self._store_one(index, value, True)

    def _run(self, ramp: Ramp, mask: Value | None) -> tuple[str, list[int], Value | None]:
        """The memory that a ramp spans: where it starts, whose each element is, and its mask."""
        width, gap = self.width, abs(ramp.stride)
        order = range(width) if ramp.stride > 0 else range(width - 1, -1, -1)
        owners = [owner for k in order for owner in (k, *[width] * (gap - 1))]
        if ramp.stride != 1 and (mask is not None or gap > 1):
            mask = self._spelled(mask).shuffled(owners)
        lowest = ramp.first if ramp.stride > 0 else ramp.first + ramp.stride * (width - 1)
        return self._at(lowest), owners, mask

    def _load_run(self, ramp: Ramp, mask: Value | None) -> Value:
        start, owners, mask = self._run(ramp, mask)
        kind, count = self._type(len(owners)), len(owners)

        def whole() -> Value:
            return self._vector(f"load {kind}, ptr {start}, align {self._bytes}", count)

        def masked() -> Value:
            args = f"ptr {start}, {self._alignment}, {mask}, {kind} zeroinitializer"
            return self._vector(f"call {kind} @llvm.masked.load({args})", count)

        run = self._by_mask(mask, whole, masked, has_gaps=count > self.width)
        assert run is not None
        return run if ramp.stride == 1 else run.shuffled([*map(owners.index, range(self.width))])

    def _store_run(self, ramp: Ramp, value: Value, mask: Value | None) -> None:
        start, owners, mask = self._run(ramp, mask)
        emit, run = self.function.emit, value if ramp.stride == 1 else value.shuffled(owners)
        self._by_mask(
            mask,
            lambda: emit(f"store {run}, ptr {start}, align {self._bytes}"),
            lambda: emit(
                f"call void @llvm.masked.store({run}, ptr {start}, {self._alignment}, {mask})"
            ),
            has_gaps=len(owners) > self.width,
        )

    def _by_mask(
        self,
        mask: Value | None,
        whole: Callable[[], Value | None],
        masked: Callable[[], Value | None],
        *,
        has_gaps: bool,
    ) -> Value | None:
        if mask is None:
            return whole()
        if self.has_masks or has_gaps:
            return masked()
        return self.function.unless(~mask.all(), whole, masked)

    @property
    def _bytes(self) -> int:
        return self.scalar.bits // 8

    @property
    def _alignment(self) -> str:
        return f"i32 {self._bytes}"

    def _type(self, width: int) -> str:
        return type_name(self.scalar, width)

    def _vector(self, instruction: str, width: int) -> Value:
        return self.function.value(instruction, self.scalar, width)

    def _spelled(self, mask: Value | None) -> Value:
        return mask or self.function.constant(BOOL, True, self.width)

    def _at(self, index: Value) -> str:
        text = f"getelementptr {self._type(1)}, ptr {self.pointer}, {index}"
        return self.function.pure(text, I64).text

    def _pointers(self, indices: Value) -> str:
        return f"<{self.width} x ptr> {self._at(indices)}"


@dataclass(frozen=True, slots=True)
class PrivateArray:
    """An array for each thread, interleaved, so that one index for all of them is a vector."""

    elements: Array
    length: int

    def _row(self, index: Value, is_safe: bool) -> str:
        array = self.elements
        if not is_safe and index.constant is None:
            index = index.call("umin", self.length - 1)
        kind = type_name(array.scalar, array.width)
        return array.function.named(f"getelementptr {kind}, ptr {array.pointer}, {index}")

    def _interleaved(self, every: Callable[[], Value]) -> Address:
        function, width = self.elements.function, self.elements.width
        return Address(None, lambda: every() * width + function.ramp(1, width))

    def load(self, address: Address, mask: Value | None, is_safe: bool) -> Value:
        array, (ramp, every, _) = self.elements, address
        if every is not None:
            return array.load(self._interleaved(every), mask, is_safe)
        assert ramp is not None
        text = f"load {type_name(array.scalar, array.width)}, ptr {self._row(ramp.first, is_safe)}"
        return array.function.value(text, array.scalar, array.width)

    def store(self, address: Address, value: Value, mask: Value | None, is_safe: bool) -> None:
        """With a uniform address, `mask` is None unless the other threads still need theirs."""
        array, (ramp, every, _) = self.elements, address
        value = array.function.widened(value, array.width)
        if every is not None:
            return array.store(self._interleaved(every), value, mask, is_safe)
        assert ramp is not None
        if mask is not None:
            value = value.where(mask, self.load(address, None, is_safe))
        array.function.emit(f"store {value}, ptr {self._row(ramp.first, is_safe)}")
