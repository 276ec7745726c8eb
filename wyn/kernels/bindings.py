"""Assigns a kernel's buffers to bindings, several to one if there are too many."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wyn.base.scalars import I32
from wyn.kernels.ir import Memory
from wyn.mir.values import Var


@dataclass(frozen=True, slots=True)
class Binding:
    """With several members it is an array of words, in which each starts at its offset."""

    members: tuple[Memory, ...]
    offsets: tuple[Var, ...]

    @property
    def is_packed(self) -> bool:
        return len(self.members) > 1

    @property
    def is_writable(self) -> bool:
        return self.members[0].is_writable

    @property
    def is_atomic(self) -> bool:
        return any(member.is_atomic for member in self.members)


def assign_bindings(buffers: Sequence[Memory], available: int) -> list[Binding]:
    """Packed buffers are dealt out over every binding, so that each binding stays small."""
    read = [memory for memory in buffers if not memory.is_writable]
    written = [memory for memory in buffers if memory.is_writable]
    for_writing = len(written)
    if len(buffers) > available:
        fair = round(available * len(written) / len(buffers))
        for_writing = min(max(fair, bool(written)), available - bool(read))
    groups = [
        group[first::count]
        for group, count in ((read, available - for_writing), (written, for_writing))
        for first in range(min(count, len(group)))
    ]
    return [
        Binding(tuple(group), tuple(Var(I32, name="at") for _ in group if len(group) > 1))
        for group in groups
    ]
