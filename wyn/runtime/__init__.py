"""Takes a compiled program and arguments, and gives results. Start at `gpu/executor`
or `cpu/executor`.

Nothing here imports wgpu until a device is needed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from wyn.runtime.cpu import support
from wyn.runtime.device import open_sessions
from wyn.runtime.pool import MemoryStatistics

if TYPE_CHECKING:
    from wyn.runtime.gpu.session import Session

__all__ = ["MemoryStatistics", "memory_statistics", "release_memory", "synchronize"]


def _holders() -> list[Session | support.Support]:
    return [*open_sessions(), *support.loaded()]


def synchronize() -> None:
    """Wait for the device, and raise any run-time error that is still pending."""
    for session in open_sessions():
        session.synchronize()


def memory_statistics(reset_peak: bool = False) -> MemoryStatistics:
    """What arrays take, on devices and in native code. `reset_peak` starts a new measurement."""
    parts = [session.memory_statistics(reset_peak) for session in _holders()]
    return MemoryStatistics(
        bytes_in_use=sum(part.bytes_in_use for part in parts),
        peak_bytes=sum(part.peak_bytes for part in parts),
        idle_bytes=sum(part.idle_bytes for part in parts),
    )


def release_memory() -> None:
    """Give back every buffer that is kept only for reuse."""
    for session in _holders():
        session.release_memory()
