"""Learns how calls ended, without making them wait.

A call that may fault copies the state buffer's record to a slot of its own in a readback buffer.
The next wait maps that buffer once, and settles every such call.
"""

from __future__ import annotations

import copy
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from wyn.errors import DeviceError, Error
from wyn.plan.nodes import CheckInfo
from wyn.runtime.faults import RECORD_BYTES, check_error, decode
from wyn.runtime.gpu.commands import Commands
from wyn.runtime.gpu.native import READ_AS_SUBMITTED

FETCH_BYTES = 128 << 10
_MAX_QUEUED_CALLS = 64
_LOG_BYTES = _MAX_QUEUED_CALLS * RECORD_BYTES
_MAX_UNREPORTED = 256


@dataclass(slots=True, eq=False)
class LateError:
    """An error from a call that had already returned."""

    error: Error
    thread: threading.Thread
    witnesses: weakref.WeakSet[Outcome] = field(default_factory=weakref.WeakSet)


@dataclass(slots=True, eq=False, weakref_slot=True)
class Outcome:
    """How a call ended. Once that is known, only the call's results refer to this."""

    checks: Sequence[CheckInfo]  # empty if none of the call's kernels can fault
    sources: Sequence[Outcome]  # the unsettled calls that made its arguments
    thread: threading.Thread
    settled: bool = False
    fault: LateError | None = None


class FaultLog:
    def __init__(self, commands: Commands) -> None:
        self._commands = commands
        self._buffer = commands.device.create_buffer(
            size=_LOG_BYTES + FETCH_BYTES, usage="MAP_READ|COPY_DST"
        )
        self._pending: list[Outcome] = []  # A call's position here is its slot.
        self._unreported: list[LateError] = []
        self._last_use = 0  # the last command buffer that copies to `_buffer`
        self._dirty = False  # whether the state buffer may hold a fault
        self._owner: Outcome | None = None  # the call whose fault that would be

    def begin_call(self, sources: Sequence[Outcome]) -> None:
        """Make room for a call's record, and clear any fault that is no concern of the call's."""
        commands = self._commands
        if max(len(self._pending), commands.submitted - commands.completed) >= _MAX_QUEUED_CALLS:
            self.wait()
        self.raise_from(sources)
        # A fault in an argument is left in place, since it ends loops over arbitrary values.
        if self._dirty and self._owner not in sources:
            commands.encoder().clear_buffer(commands.state, 0, RECORD_BYTES)
            self._dirty = False
        self._owner = None

    def distrust_state(self) -> None:
        """Note that a call ended without leaving a record."""
        self._dirty, self._owner = True, None

    def end_call(self, checks: Sequence[CheckInfo], sources: Sequence[Outcome]) -> Outcome | None:
        """Submit a call. There is no outcome if it is sure to succeed."""
        self.raise_from(sources)
        sources = [source for source in sources if not source.settled]
        if checks:
            self._copy(self._commands.state, len(self._pending) * RECORD_BYTES, RECORD_BYTES)
            self._dirty = True
        self._commands.flush()
        if not checks and not sources:
            return None
        self._owner = Outcome(checks, sources, threading.current_thread())
        self._pending.append(self._owner)
        return self._owner

    def fetch(self, spans: Sequence[tuple[Any, int]]) -> list[bytes]:
        """Settle every call, and read the first bytes of each buffer, in one round trip."""
        bounds, end = [], _LOG_BYTES
        for buffer, size in spans:
            self._copy(buffer, end, size)
            bounds.append((end, end + size))
            end += size
        if end > self._buffer.size:
            raise DeviceError(f"cannot read {end - _LOG_BYTES} bytes of scalars at once")
        self._commands.flush()
        data = b""
        if spans or self._pending:
            # The copies above are submitted, so wgpu need not submit more before it maps.
            with self._commands.mapped(self._buffer, READ_AS_SUBMITTED, end) as buffer:
                data = bytes(buffer.read_mapped(0, end, copy=False))
            if self._last_use == self._commands.submitted:
                self._commands.completed = self._last_use
            self._settle(data)
        return [data[start:stop] for start, stop in bounds]

    def wait(self) -> None:
        self.fetch(())
        self._commands.wait()

    def raise_from(self, outcomes: Sequence[Outcome]) -> None:
        """Raise the first fault that these calls are known to have."""
        for outcome in outcomes:
            if outcome.fault is not None:
                self._raise([outcome.fault])

    def raise_unreported(self, only_orphans: bool) -> None:
        """Raise this thread's first pending fault. An orphan is one that no array would raise."""
        current = threading.current_thread()
        faults = [
            fault
            for fault in self._unreported
            if fault.thread is current or not (only_orphans or fault.thread.is_alive())
            if not (only_orphans and fault.witnesses)
        ]
        if faults:
            self._raise(faults)

    def _raise(self, faults: list[LateError]) -> None:
        self._unreported = [fault for fault in self._unreported if fault not in faults]
        raise copy.copy(faults[0].error)  # The original would gather tracebacks.

    def _copy(self, source: Any, offset: int, size: int) -> None:
        self._commands.encoder().copy_buffer_to_buffer(source, 0, self._buffer, offset, size)
        self._last_use = self._commands.submitted + 1

    def _settle(self, log: bytes) -> None:
        for slot, outcome in enumerate(self._pending):
            fault = next((source.fault for source in outcome.sources if source.fault), None)
            record = log[slot * RECORD_BYTES : (slot + 1) * RECORD_BYTES]
            if fault is None and outcome.checks and (failed := decode(record, outcome.checks)):
                number, args = failed
                fault = LateError(check_error(outcome.checks[number], args), outcome.thread)
                self._unreported.append(fault)
                del self._unreported[1 : -_MAX_UNREPORTED + 1]
            if fault is not None:
                fault.witnesses.add(outcome)
            outcome.settled, outcome.fault, outcome.sources, outcome.checks = True, fault, (), ()
        if self._owner is not None and self._owner.fault is None:
            self._dirty = False
        self._pending, self._owner = [], None
