"""Times each kernel of a call."""

from __future__ import annotations

import time
from collections import Counter, defaultdict

import numpy as np

from wyn.runtime.gpu.executor import Executable, LoadedKernel, Run
from wyn.runtime.gpu.native import tick_seconds
from wyn.runtime.pool import PooledBuffer
from wyn.runtime.profiling import KernelTime
from wyn.runtime.values import Arguments

_QUERIES = 512


def profile(executable: Executable, arguments: Arguments) -> list[KernelTime]:
    session, runs = executable.session, []
    stamped = "timestamp-query" in session.device.features

    def start(executable: Executable) -> Run:
        runs.append((_StampedRun if stamped else _TimedRun)(executable))
        return runs[-1]

    executable.call(arguments, start)
    run = runs[-1]
    session.perform(run.finish)
    session.synchronize()
    return [
        KernelTime(
            kernel.name,
            kernel.label,
            kernel.location,
            dispatches=count,
            seconds=run.seconds[kernel],
            timer="timestamps" if stamped else "submits",
        )
        for kernel, count in run.counts.items()
    ]


class _TimedRun(Run):
    def __init__(self, executable: Executable) -> None:
        super().__init__(executable)
        self.counts: Counter[LoadedKernel] = Counter()
        self.seconds: defaultdict[LoadedKernel, float] = defaultdict(float)

    def dispatch(
        self, kernel: LoadedKernel, groups: int, blocks: tuple[PooledBuffer, ...], uniforms: bytes
    ) -> None:
        self.counts[kernel] += 1
        self.commands.flush()
        self.commands.wait()
        super().dispatch(kernel, groups, blocks, uniforms)
        start = time.perf_counter()
        self.commands.flush()
        self.commands.wait()
        self.seconds[kernel] += time.perf_counter() - start

    def finish(self) -> None:
        """Bring `seconds` up to date."""


class _StampedRun(_TimedRun):
    def __init__(self, executable: Executable) -> None:
        super().__init__(executable)
        device = self.session.device
        self._queries = device.create_query_set(type="timestamp", count=_QUERIES)
        self._ticks = device.create_buffer(size=8 * _QUERIES, usage="QUERY_RESOLVE|COPY_SRC")
        self._unresolved: list[LoadedKernel] = []

    def dispatch(
        self, kernel: LoadedKernel, groups: int, blocks: tuple[PooledBuffer, ...], uniforms: bytes
    ) -> None:
        if 2 * len(self._unresolved) == _QUERIES:
            self.finish()
        first = 2 * len(self._unresolved)
        writes = {
            "query_set": self._queries,
            "beginning_of_pass_write_index": first,
            "end_of_pass_write_index": first + 1,
        }
        pipeline = self.prepare(kernel)
        self.commands.dispatch(pipeline, kernel.layout, groups, blocks, uniforms, writes)
        self.commands.encoder()  # Ends the pass.
        self.counts[kernel] += 1
        self._unresolved.append(kernel)

    def finish(self) -> None:
        if count := 2 * len(self._unresolved):
            self.commands.encoder().resolve_query_set(self._queries, 0, count, self._ticks, 0)
            (data,) = self.session.faults.fetch([(self._ticks, 8 * count)])
            ticks = np.frombuffer(data, np.int64)
            seconds = np.maximum(ticks[1::2] - ticks[::2], 0) * tick_seconds(self.commands.queue)
            for kernel, elapsed in zip(self._unresolved, seconds.tolist(), strict=True):
                self.seconds[kernel] += elapsed
            self._unresolved.clear()
