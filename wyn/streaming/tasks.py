"""What Dask's workers run. None of it has effects, so a lost task can simply run again.

Steps are named by number, and variables by position, since each process has its own MIR.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from wyn.base.scalars import Scalar
from wyn.runtime.conversion import HostArray
from wyn.runtime.unread import Unread
from wyn.streaming.chunks import ChunkRun, Excerpt
from wyn.streaming.local import LocalWalker
from wyn.streaming.split.chunked import Chunked
from wyn.streaming.streamer import Streamer


def convert(block: Any, scalar: Scalar, name: str, first_row: int) -> HostArray:
    return Unread(block, scalar, name, first_row)[:]


def after(value: Any, *_checked: Any) -> Any:
    """`value`, unless an earlier check has failed."""
    return value


def size(array: HostArray, axis: int) -> np.int32:
    return np.int32(array.shape[axis])


def total(lengths: Sequence[Any]) -> np.int32:
    return np.int32(sum(lengths))


def statement(streamer: Streamer, number: int, values: Sequence[Any]) -> list[Any]:
    """A whole statement, given the values that it needs."""
    job, walker = streamer.split.numbered[number], LocalWalker(streamer, shows_progress=False)
    walker.values.update(zip(job.needed, values, strict=True))
    return list(walker.statement(job))


def chunk_run(
    streamer: Streamer,
    number: int,
    shared: Sequence[Any],
    span: Sequence[Any],
    excerpts: Sequence[Sequence[Any]],
    state: Sequence[Any],
    with_rows: bool,
) -> list[Any]:
    """The state after one block of an operator, whose offset and length are `span`; then rows."""
    chunked = _chunked(streamer, number)
    values = dict(zip(chunked.shared, shared, strict=True))
    offset, count = map(int, span)
    runner = ChunkRun(streamer, chunked, values, [Excerpt(rows, int(at)) for rows, at in excerpts])
    state, arrays = runner.run(range(offset, offset + count), state, with_rows=with_rows)
    return [state, *arrays]


def blank(streamer: Streamer, number: int, shared: Sequence[Any]) -> list[Any]:
    chunked = _chunked(streamer, number)
    return streamer.run(chunked.blank, dict(zip(chunked.shared, shared, strict=True)))


def combine(
    streamer: Streamer,
    number: int,
    shared: Sequence[Any],
    earlier: Sequence[Any],
    later: Sequence[Any],
) -> list[Any]:
    chunked = _chunked(streamer, number)
    variables = [*chunked.shared, *chunked.state, *chunked.later_state]
    values = dict(zip(variables, [*shared, *earlier, *later], strict=True))
    return streamer.run(chunked.combine, values)


def _chunked(streamer: Streamer, number: int) -> Chunked:
    chunked = streamer.split.numbered[number].chunked
    assert chunked is not None
    return chunked
