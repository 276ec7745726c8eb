"""Streams an entry through this process's device, with every array kept on the host."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from wyn.errors import TooLargeError
from wyn.mir.nodes import Check, Index, Literal, Loop, Prim, Reshape
from wyn.mir.values import Var
from wyn.runtime.limits import device_bytes
from wyn.runtime.unread import Unread
from wyn.streaming.chunks import ChunkRun, Excerpt, progress
from wyn.streaming.split.chunked import Chunked
from wyn.streaming.split.entry import Job
from wyn.streaming.storage import copied
from wyn.streaming.streamer import Streamer
from wyn.streaming.walker import Walker


def in_result_order(chunked: Chunked, state: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
    """An operator's results, given its last state and its arrays."""
    found = dict(zip([*chunked.finals, *chunked.arrays], [*state, *arrays], strict=True))
    return [found[result] for result in chunked.statement.results]


class LocalWalker(Walker):
    """A value is a NumPy scalar, an `ndarray` or an `Unread`."""

    def __init__(self, streamer: Streamer, *, shows_progress: bool = True) -> None:
        super().__init__(streamer)
        self._shows_progress = shows_progress

    def run(self, leaves: Sequence[Any]) -> list[Any]:
        """The entry's results, which share memory with nothing."""
        body = self.split.function.body
        taken = [leaf.array if isinstance(leaf, Unread) else leaf for leaf in leaves]
        results = self.call(self.split.function, leaves)
        for position, (atom, result) in enumerate(zip(body.results, results, strict=True)):
            if isinstance(result, Unread) or (
                atom.shape and any(np.may_share_memory(result, other) for other in taken)
            ):
                results[position] = copied(result, atom.scalar)
            taken.append(results[position])
        return results

    def known(self, value: Any) -> Any:
        return value

    def size_of(self, array: Any, axis: int) -> Any:
        return np.int32(array.shape[axis])

    def bulk(self, array: Var) -> float:
        size = device_bytes(array.scalar, self.values[array].shape)
        return size if size > self.limit else 0

    def plain(self, job: Job) -> Sequence[Any]:
        statement = job.statement
        match statement.op:
            case Index(array, indices):
                return [self._element(array, self.shape(indices))]
            case Reshape(array, shape):
                return [self._reshaped(array, self.shape(shape))]
            case Prim() | Check() | Literal():
                return self.streamer.run(job.piece, self.values, on_host_only=True)
        for array in statement.free:
            if array.shape:
                self.require_fit(array, statement.site)
        return self.streamer.run(job.piece, self.values)

    def loop(self, job: Job, loop: Loop) -> Sequence[Any]:
        with suppress(TooLargeError):
            return self.plain(job)
        return super().loop(job, loop)

    def operator(self, job: Job, chunked: Chunked) -> Sequence[Any]:
        for array, site in chunked.whole.items():
            self.require_fit(array, site)
        excerpts = [Excerpt(self.values[view.window.array]) for view in chunked.views]
        chunk_run = ChunkRun(self.streamer, chunked, self.values, excerpts)
        (size,) = self.shape([chunked.par.size])
        initial = list(map(self.value, chunked.initial))
        with progress(chunked.par.label, size, wanted=self._shows_progress) as advance:
            return in_result_order(chunked, *chunk_run.run(range(size), initial, advance=advance))

    def stacked(self, result: Var, rows: list[Any]) -> Any:
        rows = [row[:] if isinstance(row, Unread) else row for row in rows]
        return np.array(rows, result.scalar.dtype).reshape(self.shape(result.shape))

    def _element(self, array: Var, indices: tuple[int, ...]) -> Any:
        value = self.values[array]
        if not all(0 <= at < size for at, size in zip(indices, value.shape, strict=False)):
            return np.zeros(value.shape[len(indices) :], array.scalar.dtype)[()]
        return value[indices[0] : indices[0] + 1][(0, *indices[1:])]

    def _reshaped(self, array: Var, shape: tuple[int, ...]) -> Any:
        value = self.values[array]
        if value.shape == shape:
            return value
        held = value.array if isinstance(value, Unread) else value
        if held.dtype != array.scalar.dtype or not held.flags.c_contiguous:
            return copied(value, array.scalar).reshape(shape)
        reshaped = held.reshape(shape)
        return replace(value, array=reshaped) if isinstance(value, Unread) else reshaped
