"""Device buffers, kept for reuse because a fresh one is slow to make and to touch."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_SMALLEST = 256
_IDLE_ALLOWANCE = 64 << 20
_MAX_IDLE_BLOCKS = 2048
_MAX_IDLE_CALLS = 256
_LEASED = 1 << 60  # So many references that no call frees the block, or writes it in place.


@dataclass(frozen=True, slots=True)
class MemoryStatistics:
    bytes_in_use: int
    peak_bytes: int  # the most that was in use at once
    idle_bytes: int  # kept for reuse


@dataclass(slots=True, eq=False)
class PooledBuffer:
    """A buffer, and how many registers refer to it."""

    buffer: Any
    size: int
    references: int = 0


class Lease:
    """Keeps a block out of the pool for as long as anything refers to the lease."""

    __slots__ = ("_returns", "block")

    def __init__(self, pool: Pool, block: PooledBuffer) -> None:
        self.block = block
        block.references = _LEASED
        self._returns = pool.returns

    def __del__(self) -> None:
        # This can run on any thread at any moment, so it leaves the pool's tables alone.
        self._returns.append(self.block)


def size_class(size: int) -> int:
    """`size`, rounded up by at most an eighth."""
    if size <= _SMALLEST:
        return _SMALLEST
    step = 1 << (size.bit_length() - 4)
    return -(-size // step) * step


class Pool:
    """Commands run in order, so a block may be reused before those that used it have run."""

    def __init__(self, create: Callable[[int], Any], flush: Callable[[], None], limit: int) -> None:
        self._create = create
        self._flush = flush
        self._limit = limit
        self._by_size: dict[int, dict[PooledBuffer, None]] = {}
        self._idle: dict[PooledBuffer, int] = {}  # oldest first, with the call that freed each
        self._calls = 0
        self._in_use = self._peak = self._idle_bytes = 0
        self.returns: deque[PooledBuffer] = deque()

    def take(self, size: int) -> PooledBuffer:
        size = min(size_class(size), self._limit)
        if blocks := self._by_size.get(size):
            block, _ = blocks.popitem()
            del self._idle[block]
            self._idle_bytes -= size
        else:
            allowance = max(_IDLE_ALLOWANCE, self._peak - size)
            while self._idle_bytes > allowance or len(self._idle) > _MAX_IDLE_BLOCKS:
                self._destroy_oldest()
            block = PooledBuffer(self._create(size), size)
        block.references = 1
        self._in_use += size
        if self._in_use > self._peak:
            self._peak = self._in_use
        return block

    def give(self, block: PooledBuffer) -> None:
        self._by_size.setdefault(block.size, {})[block] = None
        self._idle[block] = self._calls
        self._in_use -= block.size
        self._idle_bytes += block.size

    def collect(self) -> None:
        """Take back the blocks whose leases have ended."""
        while self.returns:
            self.give(self.returns.popleft())

    def begin_call(self) -> None:
        self.collect()
        self._calls += 1
        while self._idle and next(iter(self._idle.values())) < self._calls - _MAX_IDLE_CALLS:
            self._destroy_oldest()

    def clear(self) -> None:
        self.collect()
        while self._idle:
            self._destroy_oldest()

    def statistics(self, reset_peak: bool) -> MemoryStatistics:
        self.collect()
        statistics = MemoryStatistics(self._in_use, self._peak, self._idle_bytes)
        if reset_peak:
            self._peak = self._in_use
        return statistics

    def _destroy_oldest(self) -> None:
        self._flush()  # Submitting a command that names a destroyed buffer aborts the process.
        block = next(iter(self._idle))
        del self._idle[block], self._by_size[block.size][block]
        self._idle_bytes -= block.size
        block.buffer.destroy()
