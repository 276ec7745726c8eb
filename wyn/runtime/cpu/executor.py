"""Calls an entry's native code, on NumPy's own memory."""

from __future__ import annotations

import base64
import ctypes
import struct
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from ctypes import CFUNCTYPE, c_int32, c_int64, c_void_p
from typing import Any

import numpy as np

from wyn.base import messages
from wyn.base.scalars import Scalar
from wyn.base.signature import leaves
from wyn.errors import DeviceError, Error, Location, RunError, TooLargeError
from wyn.plan import native
from wyn.plan.nodes import Alloc, Compiled, Dispatch
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.conversion import HostArray
from wyn.runtime.cpu import machine
from wyn.runtime.cpu.support import Support
from wyn.runtime.profiling import KernelTime
from wyn.runtime.values import Arguments

_BORROWED = 1 << 60  # so many references that no call frees an argument, or writes it in place
_BLOCK = struct.Struct(f"{native.BLOCK_WORDS}q")
_Block = c_int64 * native.BLOCK_WORDS
_NOTHING = np.zeros(8)  # what an empty argument points to, since one element must be readable
_Watcher = CFUNCTYPE(None, c_int32)
_Tracer = CFUNCTYPE(None, c_int32, c_void_p, c_int64)


def _code(scalar: Scalar) -> str:
    """The `struct` code of a word that holds a scalar. An integer fills its word."""
    if scalar.is_float:
        return {16: "e6x", 32: "f4x", 64: "d"}[scalar.bits]
    return "q" if scalar.is_signed else "Q"


class _Result:
    """Lends a block to a NumPy array, and gives it back to the pool when that is gone."""

    __slots__ = ("__array_interface__", "_block", "_give")

    def __init__(self, give: Any, block: int, interface: dict[str, Any]) -> None:
        self._give, self._block, self.__array_interface__ = give, block, interface

    def __del__(self) -> None:
        self._give(self._block)


class Executable:
    """An entry, loaded into this process. Any number of threads may call it at once."""

    def __init__(self, support: Support, compiled: Compiled, name: str, cores: int) -> None:
        self._entry = entry = compiled.entries[name]
        assert compiled.native is not None
        self._library = machine.Library(map(base64.b64decode, compiled.native.objects))
        self._address = self._library.address(compiled.native.symbol)
        self._support, self._cores = support, cores
        self._layout = layout = native.Layout.of(entry)
        self._words = c_int64 * layout.end
        sizes = "q" * len(entry.signature.size_names())
        taken, self._results = entry.signature.parameter_leaves(), leaves(entry.signature.result)
        codes = (_BLOCK.format if leaf.shape else _code(leaf.scalar) for leaf in taken)
        self._pack = struct.Struct(f"={sizes}{''.join(codes)}").pack_into
        codes = (f"{1 + len(r.shape)}q" if r.shape else _code(r.scalar) for r in self._results)
        self._unpack = struct.Struct(f"={''.join(codes)}").unpack_from
        self._capacities: dict[int, int] = {}
        self._tracer: Any = None
        if any(check.message.startswith(messages.TRACE) for check in entry.checks):
            self._tracer = _Tracer(self._trace)

    def call(self, arguments: Arguments, watcher: Any = None) -> list[Any]:
        """The result's leaves."""
        support, inputs, arrays = self._support, list(arguments.sizes), []
        for leaf in arguments.leaves:
            if not leaf.shape:
                inputs.append(leaf.item())
                continue
            array = leaf.on_host() if type(leaf) is DeviceArray else leaf
            if not (array.flags.c_contiguous and array.flags.aligned):
                array = np.array(array, order="C")
            if (length := array.size) > native.MOST_ELEMENTS:
                raise _too_long("an argument", length, None)
            arrays.append(array)  # which keeps a copy alive
            data = (array if length else _NOTHING).ctypes.data
            inputs += (_BORROWED, data, length, array.itemsize)
        if support.cores < self._cores:
            support.employ(self._cores)
        is_main = threading.current_thread() is threading.main_thread()
        while True:
            words = self._words()
            self._pack(words, 8 * self._layout.inputs, *inputs)
            if self._capacities or self._tracer or watcher:
                self._prepare(words, watcher)
            if support.start(self._address, words, is_main):
                break
            if not words[native.INTERRUPTED]:  # if so, a handler has chosen to go on
                self._recover(words)
        results = self._collect(words)
        if arguments.on_device:
            return [DeviceArray.of(result) if result.ndim else result for result in results]
        return results

    def profile(self, arguments: Arguments) -> list[KernelTime]:
        ticks: list[tuple[int, float]] = []
        self.call(arguments, _Watcher(lambda step: ticks.append((step, time.perf_counter()))))
        steps, kernels = native.numbered_steps(self._entry), self._entry.kernels
        counts = Counter[tuple[str, Location | None]]()
        seconds = defaultdict[tuple[str, Location | None], float](float)
        for (number, start), (_, end) in zip(ticks[::2], ticks[1::2], strict=True):
            step = steps[number]
            assert isinstance(step, Dispatch)
            use = step.kernel, step.location or kernels[step.kernel].location
            counts[use] += 1
            seconds[use] += end - start
        return [
            KernelTime(name, kernels[name].label or name, where, count, seconds[name, where])
            for (name, where), count in counts.items()
        ]

    def _prepare(self, words: Any, watcher: Any) -> None:
        for check, capacity in list(self._capacities.items()):
            words[native.CHECKS + check] = capacity
        for word, callback in ((native.ON_TRACE, self._tracer), (native.ON_DISPATCH, watcher)):
            words[word] = ctypes.cast(callback, c_void_p).value or 0

    def _collect(self, words: Any) -> list[Any]:
        """A result that is an argument, or is given twice, is copied."""
        outputs, results, at = self._unpack(words, 8 * self._layout.outputs), [], 0
        made: dict[int, HostArray] = {}
        for leaf in self._results:
            dtype, block, rank = leaf.scalar.dtype, outputs[at], len(leaf.shape)
            shape, at = outputs[at + 1 : at + 1 + rank], at + 1 + rank
            if not rank:
                results.append(dtype.type(block))
            elif block in made:
                results.append(made[block].reshape(shape).copy())
            else:
                references, data, _, _ = _Block.from_address(block)
                is_own = references < _BORROWED // 2
                interface = {
                    "shape": shape,
                    "typestr": dtype.str,
                    "data": (data, False),
                    "version": 3,
                }
                array = np.asarray(_Result(self._support.give if is_own else id, block, interface))
                results.append(made.setdefault(block, array if is_own else array.copy()))
        return results

    def _recover(self, words: Any) -> None:
        """Raise the fault, unless more scratch memory mends it."""
        number, args = words[native.FAILED_CHECK], ctypes.addressof(words) + 8 * native.FAULT_ARGS
        if number < 0:
            self._capacities.clear()
            raise self._no_room(~number, words[native.FAULT_ARGS] % 2**64)
        check = self._entry.checks[number]
        values = _read_args(check.args, args)
        if check.kind != "scratch":
            raise RunError(messages.fill(check.message, values), check.location)
        had = max(words[native.CHECKS + number], native.FIRST_CAPACITY)
        if not 0 <= values[0] <= native.MOST_ELEMENTS or had == native.MOST_ELEMENTS:
            raise DeviceError("an array inside a kernel is too large", check.location)
        self._capacities[number] = min(max(int(values[0]), 2 * had), native.MOST_ELEMENTS)

    def _no_room(self, number: int, length: int) -> Error:
        step = native.numbered_steps(self._entry)[number]
        name, where = (step.name, step.location) if isinstance(step, Alloc) else ("a copy", None)
        if length > native.MOST_ELEMENTS:
            return _too_long(name, length, where)
        return DeviceError(f"there is no memory for {name}, of {length:,} elements", where)

    def _trace(self, number: int, address: int, earlier: int) -> None:
        check = self._entry.checks[number]
        line = messages.trace_line(check.message, _read_args(check.args, address), earlier + 1)
        sys.stderr.write(f"{line}\n")


def _read_args(types: Sequence[Scalar], address: int) -> list[Any]:
    data = ctypes.string_at(address, 8 * len(types))
    return [np.frombuffer(data, scalar.dtype, 1, 8 * k)[0] for k, scalar in enumerate(types)]


def _too_long(name: str, length: int, where: Location | None) -> TooLargeError:
    most = native.MOST_ELEMENTS
    return TooLargeError(f"{name} has {length:,} elements, but an array may have {most:,}", where)
