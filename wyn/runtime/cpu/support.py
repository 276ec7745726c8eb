"""The runtime's own native code: the memory pool, the worker threads and the start of a call."""

from __future__ import annotations

import ctypes
import mmap
import os
import platform
import re
import signal
import sys
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_int32, c_int64, c_void_p
from pathlib import Path
from string import Template
from typing import Any

from wyn.base.locks import ForkSafeLock
from wyn.base.messages import MAX_TRACES
from wyn.plan import native
from wyn.runtime.cpu import machine
from wyn.runtime.pool import MemoryStatistics

_X86_PAUSE, _ARM_YIELD = "call void @llvm.x86.sse2.pause()", "call void @llvm.aarch64.hint(i32 1)"
_PAUSES = {"x86_64": _X86_PAUSE, "amd64": _X86_PAUSE, "aarch64": _ARM_YIELD, "arm64": _ARM_YIELD}
_SIZE_CLASSES = 512

_lock = ForkSafeLock()
_loaded: Support | None = None


def source() -> str:
    """The LLVM IR of the support code."""
    text = "\n".join(path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.ll")))
    return Template(text).substitute(
        vars(native),
        HUGE_PAGES=getattr(mmap, "MADV_HUGEPAGE", 0),
        MAX_TRACES=MAX_TRACES,
        MOST_CORES=machine.MOST_CORES,
        PAUSE=_PAUSES.get(platform.machine().lower(), ""),
        SIGINT=int(signal.SIGINT),
    )


def load(compile_it: Callable[[str], bytes]) -> Support:
    """The one copy in this process. `compile_it` makes object code of its source."""
    global _loaded
    with _lock:
        _loaded = _loaded or Support(compile_it(source()))
        return _loaded


def loaded() -> list[Support]:
    return [_loaded] if _loaded else []


def _address(function: Any) -> int:
    return ctypes.cast(function, c_void_p).value or 0


class Support:
    def __init__(self, code: bytes) -> None:
        for name in set(re.findall(r"@(Py\w+)", source())):
            machine.define(name, _address(getattr(ctypes.pythonapi, name)))
        self._library = library = machine.Library([code])
        library.keep_for_ever()  # the workers run in it until the process ends
        for name in native.FUNCTIONS:
            machine.define(f"wyn_{name}", library.address(f"wyn_{name}"))
        self.start = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int32)(library.address("wyn_start"))
        self.give = CFUNCTYPE(None, c_void_p)(library.address("wyn_give"))
        self._trim = CFUNCTYPE(None, c_int64)(library.address("wyn_trim"))
        self._hire = CFUNCTYPE(c_int32)(library.address("wyn_hire"))
        self._bytes = self._words("bytes", 3)
        self.cores = 1  # that have been asked for
        if sys.platform == "win32":
            self._words("yield")[0] = _address(ctypes.windll.kernel32.SwitchToThread)
        else:
            self._words("yield")[0] = _address(ctypes.CDLL(None).sched_yield)
        if hasattr(mmap, "MADV_HUGEPAGE"):
            self._words("advise")[0] = _address(ctypes.CDLL(None).madvise)

    def _words(self, name: str, count: int = 1) -> Any:
        return (c_int64 * count).from_address(self._library.address(f"wyn_{name}"))

    def employ(self, cores: int) -> None:
        """Have a thread for each core. If the system allows fewer, those do all the work."""
        with _lock:
            while self.cores < cores:
                self._hire()
                self.cores += 1

    def memory_statistics(self, reset_peak: bool) -> MemoryStatistics:
        statistics = MemoryStatistics(*self._bytes)
        if reset_peak:
            self._bytes[1] = self._bytes[0]
        return statistics

    def release_memory(self) -> None:
        self._trim(0)

    def forget_threads(self) -> None:
        """A forked child has no other thread. One of those may have been changing the pool."""
        self.cores = 1
        if self._words("pool_lock")[0]:
            self._words("idle", _SIZE_CLASSES)[:], self._bytes[2] = [0] * _SIZE_CLASSES, 0
        for name in ("pool_lock", "inside", "busy", "workers"):
            self._words(name)[0] = 0


def _after_fork() -> None:
    if _loaded is not None:
        _loaded.forget_threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
