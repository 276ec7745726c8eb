"""The two things that the runtime needs of wgpu-native and that wgpu's Python API lacks."""

from __future__ import annotations

import os
import time
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi, lib

_SPIN_SECONDS = 300e-6
_yield = getattr(os, "sched_yield", lambda: time.sleep(0))


def finishes_soon(device: Any) -> bool:
    """Whether the queue empties within a moment. Sleeping on a promise takes longer than that."""
    deadline = time.perf_counter() + _SPIN_SECONDS
    while not lib.wgpuDevicePoll(device._internal, False, ffi.NULL):
        if time.perf_counter() > deadline:
            return False
        _yield()
    return True


def tick_seconds(queue: Any) -> float:
    """The unit of timestamp queries."""
    return float(lib.wgpuQueueGetTimestampPeriod(queue._internal)) * 1e-9
