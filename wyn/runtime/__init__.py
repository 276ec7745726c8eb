"""Takes a compiled program and arguments, and gives results. Start at `executor`.

Nothing here imports wgpu until a device is needed.
"""

from __future__ import annotations

from wyn.runtime.device import open_sessions
from wyn.runtime.pool import MemoryStatistics

__all__ = ["MemoryStatistics", "memory_statistics", "release_memory", "synchronize"]


def synchronize() -> None:
    """Wait for the device, and raise any run-time error that is still pending."""
    for session in open_sessions():
        session.synchronize()


def memory_statistics(reset_peak: bool = False) -> MemoryStatistics:
    """The device memory that arrays take. `reset_peak` then starts a new measurement."""
    parts = [session.memory_statistics(reset_peak) for session in open_sessions()]
    return MemoryStatistics(
        bytes_in_use=sum(part.bytes_in_use for part in parts),
        peak_bytes=sum(part.peak_bytes for part in parts),
        idle_bytes=sum(part.idle_bytes for part in parts),
    )


def release_memory() -> None:
    """Give the driver back every buffer that is kept only for reuse."""
    for session in open_sessions():
        session.release_memory()
