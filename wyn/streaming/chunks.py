"""Runs an operator over a range of its indices, in chunks that fit the device."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from wyn.errors import TooLargeError
from wyn.mir.values import Atom, Var
from wyn.runtime.conversion import HostArray
from wyn.runtime.limits import device_bytes, too_large
from wyn.streaming.split.chunked import Chunked, Rows
from wyn.streaming.storage import Sink, release_pages
from wyn.streaming.streamer import Streamer
from wyn.streaming.walker import name_of, value_of

_CHUNK_BYTES = 32 << 20  # for each array: a dispatch costs nothing beside moving so much
QUIET_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The rows of an array from `first_row` on."""

    rows: Any
    first_row: int = 0

    def take(self, rows: range) -> HostArray:
        start = max(rows.start - self.first_row, 0)
        taken: HostArray = self.rows[start : start + len(rows)]
        return taken


class ChunkRun:
    """`values` has what the operator shares among its chunks, and `excerpts` what its views see."""

    def __init__(
        self,
        streamer: Streamer,
        chunked: Chunked,
        values: Mapping[Var, Any],
        excerpts: Sequence[Excerpt],
    ) -> None:
        self._streamer, self._chunked = streamer, chunked
        self._values = {var: values[var] for var in chunked.shared}
        self._sources = list(zip(chunked.views, excerpts, strict=True))
        self._limit = streamer.limit
        self._budget = min(self._limit, _CHUNK_BYTES)
        arrays = [*chunked.arrays, *(view.rows for view in chunked.views)]
        widest = max((self._bytes(array, 1) for array in arrays), default=0)
        self._most = max(self._budget // widest, 1) if widest else sys.maxsize

    def run(
        self,
        indices: range,
        state: Sequence[Any],
        *,
        with_rows: bool = True,
        advance: Callable[[int], object] = lambda _: None,
    ) -> tuple[list[Any], list[HostArray]]:
        """The state after `indices`, and their rows of each array if those are wanted."""
        with ExitStack() as stack:
            arrays = self._chunked.arrays if with_rows else []
            sinks = [stack.enter_context(closing(self._sink(a, len(indices)))) for a in arrays]
            while indices:
                chunk, results = self._run_first(indices, state, with_rows)
                state = results[: len(state)]
                for sink, rows in zip(sinks, results[len(state) :], strict=True):
                    sink.append(rows)
                for _, excerpt in self._sources:
                    release_pages(excerpt.rows)
                advance(len(chunk))
                indices = indices[len(chunk) :]
            return list(state), [sink.finish() for sink in sinks]

    def _run_first(
        self, indices: range, state: Sequence[Any], with_rows: bool
    ) -> tuple[range, list[Any]]:
        """The first chunk of `indices`, and what it gives."""
        chunked = self._chunked
        piece = chunked.chunk if with_rows else chunked.totals
        while True:
            chunk = self._fitting(indices[: self._most])
            values = self._values | dict(zip(chunked.state, state, strict=True))
            for view, excerpt in self._sources:
                rows = self._rows(view, chunk)
                values[view.rows], values[view.first_row] = excerpt.take(rows), np.int32(rows.start)
            values[chunked.offset], values[chunked.count] = np.int32(chunk[0]), np.int32(len(chunk))
            try:
                return chunk, self._streamer.run(piece, values)
            except TooLargeError:  # The operator has arrays of its own for each index.
                if len(chunk) == 1:
                    raise
                self._most = len(chunk) // 2

    def _fitting(self, chunk: range) -> range:
        """A start of `chunk` for which every window is small enough."""
        for view, _ in self._sources:
            array, fewest = view.window.array, len(self._rows(view, chunk[:1]))
            least = self._bytes(array, fewest)
            if least > self._limit:
                name = f"the part of {name_of(array)} that one element reads"
                shape = (fewest, *self._shape(array.shape[1:]))
                raise too_large(name, array.scalar, shape, self._limit, view.window.site.user_span)
            allowed = min(self._budget + least, self._limit)
            while self._bytes(array, len(self._rows(view, chunk))) > allowed:
                chunk = chunk[: len(chunk) // 2]
        return chunk

    def _rows(self, view: Rows, chunk: range) -> range:
        (length,) = self._shape(view.window.array.shape[:1])
        return view.window.rows(chunk, length, self._values)

    def _shape(self, sizes: Sequence[Atom]) -> tuple[int, ...]:
        return tuple(int(value_of(size, self._values)) for size in sizes)

    def _bytes(self, array: Var, rows: int) -> int:
        return device_bytes(array.scalar, (rows, *self._shape(array.shape[1:])))

    def _sink(self, array: Var, rows: int) -> Sink:
        is_exact = array.shape[0] is self._chunked.par.size
        return Sink(array.scalar, (rows, *self._shape(array.shape[1:])), is_exact=is_exact)


@contextmanager
def progress(label: str, total: int, *, wanted: bool) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each amount done. A bar shows only on a terminal."""
    if not wanted or sys.stderr is None or not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=label, total=total, unit="row", unit_scale=True, leave=False, delay=QUIET_SECONDS
    ) as bar:
        yield bar.update
