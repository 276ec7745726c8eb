"""The memories of a kernel, as the workgroups that are running together see them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wyn.base.scalars import Scalar, storage_words
from wyn.kernels.ir import Memory, Space
from wyn.kernels.kernel import Kernel
from wyn.kernels.views import QUAD
from wyn.simulator.races import Hazard, History, Lanes, Visit
from wyn.simulator.traffic import WARP, Traffic

_GARBAGE = 0xDEADBEEF
_UPDATES: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def unwritten(words: int) -> Lanes:
    """Contents that spoil any result that depends on them."""
    return np.full(words, _GARBAGE, np.uint32)


def as_elements(words: Lanes, scalar: Scalar) -> Lanes:
    return words[: len(words) - len(words) % scalar.words].view(scalar.storage_dtype)


@dataclass(frozen=True, slots=True)
class Cells:
    """The elements of a memory as they are stored, and their history if threads share them."""

    elements: Lanes
    history: History | None
    are_vectors: bool = False

    @staticmethod
    def of(memory: Memory, words: Lanes, *, is_atomic: bool, are_vectors: bool = False) -> Cells:
        elements = as_elements(words, memory.scalar)
        can_race = memory.is_writable and memory.space is not Space.PRIVATE and not is_atomic
        return Cells(
            elements, History(memory.name, len(elements)) if can_race else None, are_vectors
        )


class Memories:
    """An access takes an address for each thread, and a mask of the threads that make it."""

    def __init__(
        self, kernel: Kernel, groups: Lanes, buffers: Mapping[Memory, Cells], traffic: Traffic
    ) -> None:
        self._kernel, self._traffic, self._cells = kernel, traffic, dict(buffers)
        self._threads = np.arange(len(groups) * kernel.threads)
        self._slot = self._threads // kernel.threads  # which of `groups` a thread is in
        self.group, self.member = groups[self._slot], (self._threads % kernel.threads).astype("i4")
        self.excused = np.zeros(len(self._threads), bool)  # after a fault, anything may happen
        self._epochs = np.zeros(len(groups), np.int32)
        for memory in kernel.usage.memories:
            owners = len(groups) if memory.space is Space.WORKGROUP else len(self._threads)
            if memory.space is Space.TABLE:
                words = storage_words(memory.scalar, [constant.value for constant in memory.data])
            elif memory.space is not Space.BUFFER:
                words = unwritten(owners * memory.length * memory.scalar.words)
            else:
                continue
            self._cells[memory] = Cells.of(memory, words, is_atomic=memory.is_atomic)

    def barrier(self, mask: Lanes) -> None:
        arrived = mask.reshape(len(self._epochs), -1)
        if (arrived.any(1) != arrived.all(1)).any():
            raise Hazard("only some threads of a workgroup reach a barrier")
        self._epochs += arrived[:, 0]

    def load(self, memory: Memory, address: Any, mask: Lanes, count: int = 1) -> list[Lanes]:
        """`count` neighbouring elements. Out of range, an address stands for the nearest one."""
        cells, loaded = self._cells[memory], []
        for position in range(count):
            at, _ = self._locate(memory, np.int64(count) * address + position)
            if not position:
                self._count(memory, at, mask, count, is_store=False)
            if cells.history is not None:
                cells.history.load(self._visit(at, mask))
            loaded.append(cells.elements[at].astype(memory.scalar.dtype, copy=False))
        return loaded

    def store(self, memory: Memory, address: Any, mask: Lanes, values: list[Lanes]) -> None:
        cells, count = self._cells[memory], len(values)
        # A store to one component of a vector may rewrite all four.
        is_partial = count == 1 and cells.are_vectors
        for position, value in enumerate(values):
            at, inside = self._writable(memory, np.int64(count) * address + position, mask)
            if not position:
                self._count(memory, at, mask, count, is_store=True)
            if cells.history is not None:
                for touched in [at - at % QUAD + k for k in range(QUAD)] if is_partial else [at]:
                    cells.history.store(self._visit(touched, inside))
            cells.elements[at[inside]] = value[inside]

    def update(self, memory: Memory, prim: str, address: Any, mask: Lanes, value: Lanes) -> None:
        at, inside = self._writable(memory, address, mask)
        self._count(memory, at, mask, 1, is_store=True)
        elements = self._cells[memory].elements
        _UPDATES[prim].at(elements, at[inside], value[inside].astype(elements.dtype))

    def exchange(
        self, memory: Memory, address: Any, mask: Lanes, value: Lanes, expected: Lanes | None = None
    ) -> tuple[Lanes, Lanes]:
        """What was there, and which threads stored. One thread succeeds at each address."""
        at, inside = self._writable(memory, address, mask)
        self._count(memory, at, mask, 1, is_store=True)
        elements = self._cells[memory].elements
        old = elements[at]
        if expected is not None:
            inside = inside & (old.view("u4") == expected.astype(old.dtype).view("u4"))
        ready = np.flatnonzero(inside)
        winners = ready[np.unique(at[ready], return_index=True)[1]]
        elements[at[winners]] = value[winners]
        stored = mask & self.excused
        stored[winners] = True
        return old.astype(memory.scalar.dtype), stored

    def _locate(self, memory: Memory, address: Any) -> tuple[Lanes, Lanes]:
        """Where each thread's element is in the cells, and whether its address is in range."""
        length = memory.length or len(self._cells[memory].elements)
        address = np.broadcast_to(address, self._threads.shape)
        at = np.clip(address, 0, length - 1)
        owner = {Space.PRIVATE: self._threads, Space.WORKGROUP: self._slot}.get(memory.space)
        return at if owner is None else at + owner * length, at == address

    def _writable(self, memory: Memory, address: Any, mask: Lanes) -> tuple[Lanes, Lanes]:
        at, inside = self._locate(memory, address)
        if (mask & ~inside & ~self.excused).any():
            raise Hazard(f"a store to `{memory.name}` is out of range")
        return at, mask & inside

    def _visit(self, at: Lanes, mask: Lanes) -> Visit:
        active = np.flatnonzero(mask & ~self.excused)
        epochs = self._epochs[self._slot[active]]
        return Visit(at[active], self.group[active], self.member[active], epochs)

    def _count(self, memory: Memory, at: Lanes, mask: Lanes, count: int, *, is_store: bool) -> None:
        shape, words = (-1, min(self._kernel.threads, WARP)), memory.scalar.words
        warps = (at * words).reshape(shape), mask.reshape(shape)
        if memory.space is Space.BUFFER:
            self._traffic.count_storage(*warps, count * words, is_store=is_store)
        elif memory.space is Space.WORKGROUP:
            self._traffic.count_shared(*warps)
