"""All that the runtime needs of wgpu's private API. A test holds wgpu to each part of it."""

from __future__ import annotations

import ctypes
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wgpu.backends.wgpu_native import _api, _helpers, extras
from wgpu.backends.wgpu_native._ffi import ffi, lib

READ_AS_SUBMITTED = "READ_NOSYNC"
"""A mode for mapping. With "READ", wgpu first submits an empty command buffer."""

_SPIN_SECONDS = 300e-6
_yield = getattr(os, "sched_yield", lambda: time.sleep(0))
_tickets = itertools.count(1)
_awaited: set[int] = set()


def _note_done(_status: int, _message: Any, ticket: Any, _unused: Any) -> None:
    _awaited.discard(int(ffi.cast("size_t", ticket)))


_on_done = ffi.callback("void(WGPUQueueWorkDoneStatus, WGPUStringView, void *, void *)", _note_done)


@contextmanager
def instance_for(apis: str) -> Iterator[None]:
    """Have wgpu find only the adapters of these APIs. It keeps whichever instance came first."""
    first, _helpers._the_instance = _helpers._the_instance, None
    try:
        extras.set_instance_extras(backends=[apis])
        yield
    finally:
        _helpers._the_instance = first or _helpers._the_instance


def finishes_soon(device: Any) -> bool:
    """Whether the queue empties within a moment. Sleeping on a promise takes longer than that."""
    ticket = next(_tickets)
    _awaited.add(ticket)
    info = ffi.new("WGPUQueueWorkDoneCallbackInfo *")
    info.mode, info.callback = lib.WGPUCallbackMode_AllowProcessEvents, _on_done
    info.userdata1 = ffi.cast("void *", ticket)
    lib.wgpuQueueOnSubmittedWorkDone(device.queue._internal, info[0])
    deadline = time.perf_counter() + _SPIN_SECONDS
    while True:
        # What a poll returns is no guide: it says that the queue is empty while work still runs.
        lib.wgpuDevicePoll(device._internal, False, ffi.NULL)
        if ticket not in _awaited or time.perf_counter() > deadline:
            return ticket not in _awaited
        _yield()


def resolves_within(promise: Any, seconds: float) -> bool:
    return bool(promise._thread_event.wait(seconds))


def stop_releasing() -> None:
    """Leave every driver object to the end of the process.

    Releasing a device waits for its threads, which a forked child lacks, and for its kernels.
    """
    for kind in (_api.GPUObjectBase, _api.GPUDevice, _api.GPUAdapter):
        kind._release = lambda _: None


def skip_exit_handlers() -> None:
    """Have this process end once Python has finished. Mesa's handlers would join its threads."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)


def tick_seconds(queue: Any) -> float:
    """The unit of timestamp queries."""
    return float(lib.wgpuQueueGetTimestampPeriod(queue._internal)) * 1e-9
