"""Walks an entry with no data, to find an array that cannot be streamed before any work is done."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wyn.errors import RunError
from wyn.mir.nodes import Loop
from wyn.streaming.local import LocalWalker
from wyn.streaming.split.chunked import Chunked
from wyn.streaming.split.entry import Job
from wyn.streaming.streamer import Streamer


class _NeedsData(Exception):
    """What comes next depends on a value that only the real call has."""


@dataclass(frozen=True, slots=True)
class _Blank:
    shape: tuple[int, ...]


def rehearse(streamer: Streamer, leaves: Sequence[Any]) -> None:
    """Raise the `TooLargeError` that streaming would come to, if the sizes alone show it."""
    with suppress(_NeedsData, RunError):
        blanks = [_Blank(leaf.shape) if leaf.shape else leaf for leaf in leaves]
        _Rehearsal(streamer).call(streamer.split.function, blanks)


class _Rehearsal(LocalWalker):
    def known(self, value: Any) -> Any:
        if isinstance(value, _Blank):
            raise _NeedsData
        return value

    def plain(self, job: Job) -> Sequence[Any]:
        statement = job.statement
        is_known = not any(isinstance(self.values[var], _Blank) for var in statement.free)
        if is_known and not statement.op.blocks() and not any(r.shape for r in statement.results):
            return super().plain(job)
        if statement.op.blocks():
            for array in statement.free:
                if array.shape:
                    self.require_fit(array, statement.site)
        return self._blanks(job)

    def operator(self, job: Job, chunked: Chunked) -> Sequence[Any]:
        for array, site in chunked.whole.items():
            self.require_fit(array, site)
        return self._blanks(job)

    def loop(self, job: Job, loop: Loop) -> Sequence[Any]:
        self.require_loop_fits(job, loop)
        return self._blanks(job)

    def _blanks(self, job: Job) -> list[_Blank]:
        if job.statement.sizes:
            raise _NeedsData
        return [_Blank(self.shape(result.shape)) for result in job.statement.results]
