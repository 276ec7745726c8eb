"""From kernels and a plan to machine code, and that to something that can be called."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from wyn.driver import cache
from wyn.plan.nodes import Compiled, EntryPlan, NativeCode
from wyn.runtime.cpu import machine, support
from wyn.runtime.cpu.executor import Executable
from wyn.target import Processor

if TYPE_CHECKING:
    from wyn.kernels.kernel import Kernel


def load(compiled: Compiled, name: str, processor: Processor) -> Executable:
    loaded = support.load(lambda text: base64.b64decode(_object(text, processor, True)))
    return Executable(loaded, compiled, name, processor.cores)


@lru_cache(maxsize=1024)
def _object(text: str, processor: Processor, optimizes: bool) -> str:
    """Kernels are cached one by one, so an edit recompiles only those that it changes."""
    key = cache.digest("object", text, astuple(replace(processor, cores=0)))
    if (code := cache.fetch(key)) is None:
        code = base64.b64encode(machine.object_code(text, processor, optimizes=optimizes)).decode()
        cache.store(key, code, evicts=False)
    return str(code)


class Assembler:
    """LLVM works on the kernels in other threads, while the next is being lowered."""

    def __init__(self, processor: Processor) -> None:
        self._processor = processor
        self._threads = ThreadPoolExecutor(processor.cores, "wyn-llvm")
        self._objects: dict[str, Future[str]] = {}
        self._symbols: dict[str, str] = {}

    def add(self, name: str, kernel: Kernel) -> None:
        from wyn.targets.llvm.module import print_kernel

        printed = print_kernel(kernel, self._processor)
        self._symbols[name] = printed.symbol
        if printed.symbol not in self._objects:
            job = printed.text, self._processor, not printed.is_brief
            self._objects[printed.symbol] = self._threads.submit(_object, *job)

    def finish(self, entries: Mapping[str, EntryPlan]) -> NativeCode:
        from wyn.targets.llvm.host import print_plan

        (entry,) = entries.values()
        printed = print_plan(entry, self._symbols, self._processor.cores)
        with self._threads:
            host = self._threads.submit(_object, printed.text, self._processor, False)
            return NativeCode(
                printed.symbol, [job.result() for job in (*self._objects.values(), host)]
            )
