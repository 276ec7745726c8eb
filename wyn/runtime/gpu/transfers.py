"""Moves large arrays between the host and the device, with as few copies as the adapter allows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from wyn.base.scalars import Scalar
from wyn.runtime.conversion import HostArray
from wyn.runtime.gpu.commands import Commands
from wyn.runtime.gpu.native import READ_AS_SUBMITTED
from wyn.runtime.pool import PooledBuffer

_QUEUED_BYTES = 256 << 10  # Below this, the queue's own staging beats a wait for a mapping.
_STAGING_BYTES = 4 << 20
_STAGING_BUFFERS = 2  # The host fills or empties one while the device copies the other.


def decode_array(data: Any, scalar: Scalar) -> HostArray:
    """A copy of elements as the device stores them."""
    with np.errstate(all="ignore"):
        return np.frombuffer(data, scalar.storage_dtype).astype(scalar.dtype)


class Transfers:
    """With `shared` memory blocks are mapped directly, and otherwise staged piece by piece."""

    def __init__(self, commands: Commands, shared: bool) -> None:
        self._commands = commands
        self._shared = shared
        self._staging: dict[str, list[Any]] = {}

    def upload(self, block: PooledBuffer, array: HostArray, scalar: Scalar) -> None:
        """Fill a block that no unsubmitted command uses."""
        data = np.ascontiguousarray(array, scalar.storage_dtype).reshape(-1).view(np.uint8)
        commands = self._commands
        if not data.size:
            return
        if data.size <= _QUEUED_BYTES:
            commands.queue.write_buffer(block.buffer, 0, data)
            commands.encoder()  # The write waits for a submission, so make sure of one.
        elif self._shared:
            commands.flush()
            with commands.mapped(block.buffer, "WRITE", data.size) as buffer:
                buffer.write_mapped(data)
        else:
            for start, size, staging in self._pieces(data.size, "MAP_WRITE|COPY_SRC"):
                with commands.mapped(staging, "WRITE", size):
                    staging.write_mapped(data[start : start + size])
                commands.encoder().copy_buffer_to_buffer(staging, 0, block.buffer, start, size)
                commands.flush()

    def download(self, block: PooledBuffer, count: int, scalar: Scalar) -> HostArray:
        commands, width = self._commands, 4 * scalar.words
        commands.flush()
        if self._shared:
            with commands.mapped(block.buffer, READ_AS_SUBMITTED, count * width) as buffer:
                return decode_array(buffer.read_mapped(copy=False), scalar)
        result = np.empty(count, scalar.dtype)
        pieces = list(self._pieces(count * width, "MAP_READ|COPY_DST"))
        requested = 0
        for position, (start, size, staging) in enumerate(pieces):
            for ahead, length, target in pieces[requested : position + _STAGING_BUFFERS]:
                commands.encoder().copy_buffer_to_buffer(block.buffer, ahead, target, 0, length)
                commands.flush()
            requested = position + _STAGING_BUFFERS
            with commands.mapped(staging, READ_AS_SUBMITTED, size), np.errstate(all="ignore"):
                result[start // width : (start + size) // width] = np.frombuffer(
                    staging.read_mapped(copy=False), scalar.storage_dtype
                )
        return result

    def clear(self) -> None:
        self._staging.clear()

    def _pieces(self, total: int, usage: str) -> Iterator[tuple[int, int, Any]]:
        """The start and size of each piece, and a staging buffer much smaller than the whole."""
        wanted = min(max(1 << (total // 32).bit_length(), _QUEUED_BYTES), _STAGING_BYTES)
        buffers = self._staging.get(usage)
        if buffers is None or buffers[0].size < wanted:
            create = self._commands.device.create_buffer
            buffers = [create(size=wanted, usage=usage) for _ in range(_STAGING_BUFFERS)]
            self._staging[usage] = buffers
        for start, staging in zip(range(0, total, buffers[0].size), cycle(buffers)):
            yield start, min(staging.size, total - start), staging
