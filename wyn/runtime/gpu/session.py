"""One open device, and all that its calls share."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import wgpu

from wyn.base.scalars import Scalar
from wyn.errors import DeviceError, Error, Note, TooLargeError
from wyn.runtime.conversion import HostArray
from wyn.runtime.device import refuse_after_fork
from wyn.runtime.gpu.commands import STORAGE_USAGE, Commands
from wyn.runtime.gpu.fault_log import FETCH_BYTES, FaultLog, Outcome
from wyn.runtime.gpu.interrupts import Interrupts
from wyn.runtime.gpu.transfers import Transfers, decode_array
from wyn.runtime.pool import Lease, MemoryStatistics, Pool, PooledBuffer
from wyn.target import Target

T = TypeVar("T")
Contents: TypeAlias = tuple[PooledBuffer, Scalar, tuple[int, ...]]

DRIVER_ERRORS = (wgpu.GPUError, wgpu.GPUPipelineError, RuntimeError)
_LOST = "the device was lost, with every array on it; the next call opens it again"


@dataclass(frozen=True, slots=True)
class Stored:
    """A `DeviceArray`'s buffer, and the call that filled it if that may have failed."""

    session: Session
    lease: Lease
    outcome: Outcome | None

    def read(self, scalar: Scalar, shape: tuple[int, ...]) -> HostArray:
        session, outcomes = self.session, [self.outcome] if self.outcome else []

        def work() -> HostArray:
            session.faults.raise_from(outcomes)
            _, (array,) = session.download(0, [(self.lease.block, scalar, shape)])
            session.faults.raise_from(outcomes)
            session.faults.raise_unreported(only_orphans=True)
            return array

        return session.perform(work)


class Session:
    """Anything that touches the device goes through `perform`, one thread at a time."""

    def __init__(self, device: Any, portable: bool, target: Target, cuts_loops: bool) -> None:
        self.device = device
        self.portable = portable
        self.binding_bytes = target.binding_bytes
        self.cuts_loops = cuts_loops
        self.lost = False
        shared = "mappable-primary-buffers" in device.features
        usage = STORAGE_USAGE + ("|MAP_READ|MAP_WRITE" if shared else "")
        self.interrupts = Interrupts()
        self.commands = Commands(device, self.interrupts)
        self.faults = FaultLog(self.commands)
        self.transfers = Transfers(self.commands, shared)
        self.pool = Pool(
            lambda size: device.create_buffer(size=size, usage=usage),
            self.commands.flush,
            self.binding_bytes,
        )
        self._lock = threading.RLock()

    def perform(self, work: Callable[[], T]) -> T:
        """Do `work`, and leave the session fit for use however that ends."""
        if self.lost:
            refuse_after_fork()
            raise DeviceError(_LOST)
        with self._lock, self.interrupts:
            try:
                self.commands.recover()
                return work()
            except BaseException as error:
                self.commands.abandon()
                self.faults.distrust_state()
                if isinstance(error, Exception) and not isinstance(error, Error):
                    self.notice(error)
                if isinstance(error, DRIVER_ERRORS):
                    notes = [Note(str(error).strip())]
                    raise DeviceError("the device refused a command", notes=notes) from error
                raise

    def notice(self, error: BaseException) -> None:
        """Raise if the cause of `error` is a lost device, which wgpu reports in many ways."""
        try:
            self.device.create_command_encoder().finish()
        except DRIVER_ERRORS:
            self.lost = True
            raise DeviceError(_LOST, notes=[Note(str(error).strip())]) from error

    def allocate(self, scalar: Scalar, shape: Sequence[int], name: str) -> PooledBuffer:
        size = 4 * scalar.words * math.prod(shape)
        if size > self.binding_bytes:
            reason = "WYN_PORTABLE allows" if self.portable else "this adapter allows"
            raise DeviceError(
                f"{_demand(name, scalar, shape, size)},"
                f" but {reason} one array at most {_amount(self.binding_bytes)}"
            )
        try:
            return self.pool.take(size)
        except (*DRIVER_ERRORS, MemoryError) as error:
            self.notice(error)
        self.commands.flush()
        self._release()
        try:
            return self.pool.take(size)
        except (*DRIVER_ERRORS, MemoryError) as error:
            message = f"{_demand(name, scalar, shape, size)}, and the device is out of memory"
            raise TooLargeError(message, notes=[Note(str(error).strip())]) from error

    def upload(self, array: HostArray, scalar: Scalar, name: str) -> PooledBuffer:
        """A block that holds `array`. No unsubmitted command may use a block of the pool."""
        block = self.allocate(scalar, array.shape, name)
        try:
            self.transfers.upload(block, array, scalar)
        except BaseException:
            self.pool.give(block)
            raise
        return block

    def store(self, array: HostArray, scalar: Scalar, name: str) -> Stored:
        def work() -> Stored:
            self.pool.collect()
            stored = Stored(self, Lease(self.pool, self.upload(array, scalar, name)), None)
            self.commands.flush()
            return stored

        return self.perform(work)

    def download(
        self, state_bytes: int, arrays: Sequence[Contents]
    ) -> tuple[bytes, list[HostArray]]:
        """The start of the state buffer, and arrays. The small ones share its round trip."""
        counts = [math.prod(shape) for _, _, shape in arrays]
        spans = {-1: (self.commands.state, state_bytes)} if state_bytes else {}
        room = FETCH_BYTES - state_bytes
        for position, (block, scalar, _) in enumerate(arrays):
            if 0 < (size := 4 * scalar.words * counts[position]) <= room:
                spans[position] = block.buffer, size
                room -= size
        fetched = dict(zip(spans, self.faults.fetch(list(spans.values())), strict=True))
        results = []
        for position, (block, scalar, shape) in enumerate(arrays):
            if position in fetched:
                flat = decode_array(fetched[position], scalar)
            elif counts[position]:
                flat = self.transfers.download(block, counts[position], scalar)
            else:
                flat = np.empty(0, scalar.dtype)
            results.append(flat.reshape(shape))
        return fetched.get(-1, b""), results

    def synchronize(self) -> None:
        def work() -> None:
            self.faults.wait()
            self.faults.raise_unreported(only_orphans=False)

        self.perform(work)

    def memory_statistics(self, reset_peak: bool) -> MemoryStatistics:
        with self._lock:
            return self.pool.statistics(reset_peak)

    def release_memory(self) -> None:
        self.perform(self._release)

    def _release(self) -> None:
        self.commands.wait()
        self.pool.clear()
        self.transfers.clear()


def _demand(name: str, scalar: Scalar, shape: Sequence[int], size: int) -> str:
    return f"{name}, a {''.join(f'[{length}]' for length in shape)}{scalar}, needs {_amount(size)}"


def _amount(size: int) -> str:
    return f"{size} bytes ({size / (1 << 20):.5g} MiB)"
