"""Turns a call with Dask arrays into a graph, with a task for each block of each operator."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from wyn.base.source import Site
from wyn.mir.nodes import Check, Index, Literal, Prim, Reshape
from wyn.mir.values import Atom, Var
from wyn.runtime.limits import device_bytes
from wyn.runtime.unread import Unread, is_dask_array
from wyn.streaming import tasks
from wyn.streaming.graph import Blocks, Graph, Pending, is_lazy
from wyn.streaming.local import in_result_order
from wyn.streaming.split.chunked import Chunked, Rows
from wyn.streaming.split.entry import Job
from wyn.streaming.streamer import Streamer
from wyn.streaming.walker import Walker

_BLOCK_BYTES = 128 << 20  # for a result that no argument's blocks say how to cut


@dataclass(frozen=True, slots=True)
class _Share:
    """One task's part of an operator: its indices, and the rows and first row for each view."""

    offset: Any
    count: Any
    excerpts: list[list[Any]]


class ClusterWalker(Walker):
    """A value is `Pending`, `Blocks`, or what it would be in a `LocalWalker`."""

    def __init__(self, streamer: Streamer) -> None:
        super().__init__(streamer)
        self._graph = Graph(streamer.runner.name)
        self._program = self._graph.constant(streamer)
        self._checked: Pending | None = None  # the last task that may fail a check of its own
        self._argument_cuts: dict[int, list[range]] = {}  # by length

    def run(self, leaves: Sequence[Any]) -> list[Any]:
        """The entry's results, as Dask arrays."""
        graph, atoms = self._graph, self.split.function.body.results
        args = [
            graph.take(leaf) if isinstance(leaf, Unread) and is_dask_array(leaf.array) else leaf
            for leaf in leaves
        ]
        self._argument_cuts = {
            int(arg.sizes[0]): graph.cuts(arg) for arg in args if isinstance(arg, Blocks)
        }
        results = list(map(self._finished, self.call(self.split.function, args)))
        return graph.arrays(results, [atom.scalar for atom in atoms])

    def value(self, atom: Atom) -> Any:
        value = super().value(atom)
        return value if atom.shape else self._graph.peek(value)

    def known(self, value: Any) -> Any:
        return self._force([value])[0]

    def bind(self, variables: Sequence[Var], values: Sequence[Any], sizes: Sequence[Var]) -> None:
        super().bind(variables, values, sizes)
        for var, value in zip(variables, values, strict=True):
            if isinstance(value, Pending) and value.sizes is None:
                value.sizes = list(map(self.value, var.shape))

    def size_of(self, array: Any, axis: int) -> Any:
        if not is_lazy(array):
            return np.int32(array.shape[axis])
        return array.sizes[axis] if array.sizes else self._graph.task(tasks.size, array, axis)

    def bulk(self, array: Var) -> float:
        if not isinstance(self.values[array], Blocks):
            return 0
        sizes = list(map(self.value, array.shape))
        if any(map(is_lazy, sizes)):
            return math.inf
        return device_bytes(array.scalar, list(map(int, sizes)))

    def statement(self, job: Job) -> Sequence[Any]:
        values = list(map(self.value, job.needed))
        if any(isinstance(value, Blocks) for value in values) or self._makes_blocks(job):
            return super().statement(job)
        if isinstance(job.statement.op, Prim | Check | Literal) and not any(map(is_lazy, values)):
            return self.streamer.run(
                job.piece, dict(zip(job.needed, values, strict=True)), on_host_only=True
            )
        return self._one_task(job)

    def plain(self, job: Job) -> Sequence[Any]:
        match job.statement.op:
            case Index(array, indices):
                return [self._element(self.values[array], job, self.shape(indices))]
            case Reshape(array, shape) if len(shape) == len(array.shape):
                return [self.values[array]]
            case Reshape(array, shape) if all(self.shape([*array.shape, *shape])):
                return [self._reshaped(array, self.shape(shape))]
        return self._one_task(job)

    def goes_on(self, carries: list[Any]) -> bool:
        carries[:] = self._force(carries)  # Otherwise each test would repeat every iteration.
        return bool(carries[0])

    def stacked(self, result: Var, rows: list[Any]) -> Any:
        if not rows:
            return np.empty(self.shape(result.shape), result.scalar.dtype)
        return self._graph.task(np.stack, list(map(self._joined, rows)))

    def operator(self, job: Job, chunked: Chunked) -> Sequence[Any]:
        graph = self._graph
        shared = [self._whole(var, chunked.whole.get(var)) for var in chunked.shared]
        head = (self._gated(self._program), job.number, graph.task(list, shared))
        initial = [
            shared[chunked.shared.index(a)] if isinstance(a, Var) else self.value(a)
            for a in chunked.initial
        ]
        lengths, shares = self._shares(chunked)

        def chunk_run(share: _Share, state: Any, *, with_rows: bool = True) -> list[Pending]:
            span = [share.offset, share.count]
            given = graph.task(tasks.chunk_run, *head, span, share.excerpts, state, with_rows)
            return graph.items(given, 1 + len(chunked.arrays) * with_rows)

        state: Any = initial
        in_parallel = bool(initial) and chunked.can_combine
        blank = graph.task(tasks.blank, *head) if in_parallel else None
        given = []
        for share in shares:
            # Only a scan's rows depend on the blocks before, and only through their totals.
            start = blank if in_parallel and not chunked.has_scan else state
            later, *arrays = chunk_run(share, start)
            given.append(arrays)
            if in_parallel and chunked.has_scan:
                (later,) = chunk_run(share, blank, with_rows=False)
            if initial:
                state = graph.task(tasks.combine, *head, state, later) if in_parallel else later
        finals = graph.items(state, len(initial))
        return in_result_order(chunked, finals, self._collected(chunked, given, lengths))

    def _collected(
        self, chunked: Chunked, given: list[list[Pending]], lengths: list[Any]
    ) -> list[Blocks]:
        graph, results = self._graph, []
        cut: dict[Atom, tuple[list[Any], Any]] = {
            chunked.par.size: (lengths, self.value(chunked.par.size))
        }
        for array, blocks in zip(chunked.arrays, zip(*given, strict=True), strict=True):
            outer, *inner = array.shape
            if outer not in cut:
                kept = [graph.task(tasks.size, block, 0) for block in blocks]
                cut[outer] = kept, graph.task(tasks.total, kept)
            own, size = cut[outer]
            results.append(Blocks(list(blocks), own, [size, *map(self.value, inner)]))
        return results

    def _shares(self, chunked: Chunked) -> tuple[list[Any], list[_Share]]:
        """The length of each block of an operator, and what its task takes."""
        arrays = [self.values[view.window.array] for view in chunked.views]
        if arrays and all(
            isinstance(array, Blocks)
            and array.lengths is arrays[0].lengths
            and view.window.is_own
            and view.window.array.shape[0] is chunked.par.size
            for view, array in zip(chunked.views, arrays, strict=True)
        ):
            return arrays[0].lengths, self._aligned(arrays)
        cuts = self._cuts(chunked)
        columns = [self._excerpts(view, cuts) for view in chunked.views]
        return [len(cut) for cut in cuts], [
            _Share(cut.start, len(cut), [column[k] for column in columns])
            for k, cut in enumerate(cuts)
        ]

    def _aligned(self, arrays: list[Blocks]) -> list[_Share]:
        """A share for each block of arrays that are cut alike, whose lengths need not be known."""
        offset: Any = 0
        shares = []
        for k, count in enumerate(arrays[0].lengths):
            shares.append(_Share(offset, count, [[array.blocks[k], offset] for array in arrays]))
            is_pending = is_lazy(offset) or is_lazy(count)
            offset = self._graph.task(operator.add, offset, count) if is_pending else offset + count
        return shares

    def _cuts(self, chunked: Chunked) -> list[range]:
        """Cut the indices like the largest array that they read, or else like an argument."""
        (size,) = self.shape([chunked.par.size])
        windows = [view.window for view in chunked.views]
        largest = max(windows, key=lambda w: (self.bulk(w.array), w.is_own), default=None)
        if largest and isinstance(array := self.values[largest.array], Blocks):
            cuts = self._graph.cuts(array)
            if largest.is_own and cuts[-1].stop == size:
                return cuts
            rows = -(-size // len(cuts))
        elif size in self._argument_cuts:
            return self._argument_cuts[size]
        else:
            rows = _BLOCK_BYTES // max(self._row_bytes(chunked), 1)
        rows = max(rows, 1)
        return [range(start, min(start + rows, size)) for start in range(0, max(size, 1), rows)]

    def _row_bytes(self, chunked: Chunked) -> int:
        return sum(device_bytes(a.scalar, self.shape(a.shape[1:])) for a in chunked.arrays)

    def _makes_blocks(self, job: Job) -> bool:
        """Whether an operator that reads no blocks is still to be cut up."""
        chunked = job.chunked
        if chunked is None or not chunked.arrays:
            return False
        sizes = [chunked.par.size, *(size for a in chunked.arrays for size in a.shape[1:])]
        return not any(is_lazy(self.value(size)) for size in sizes) and len(self._cuts(chunked)) > 1

    def _excerpts(self, view: Rows, cuts: list[range]) -> list[list[Any]]:
        window, array = view.window, self.values[view.window.array]
        if isinstance(array, Pending):
            return [[array, 0]] * len(cuts)
        (length,) = self.shape(window.array.shape[:1])
        values = {root: self.known(self.value(root)) for root in window.roots}
        wanted = [window.rows(cut, length, values) for cut in cuts]
        if not isinstance(array, Blocks):
            return [[array[rows.start : rows.stop], rows.start] for rows in wanted]
        held = self._graph.cuts(array)
        return [[self._graph.rows(array, held, rows), rows.start] for rows in wanted]

    def _element(self, array: Blocks, job: Job, indices: tuple[int, ...]) -> Any:
        shape = list(map(int, self._force(array.sizes)))
        if not all(0 <= at < size for at, size in zip(indices, shape, strict=False)):
            return np.zeros(shape[len(indices) :], job.statement.results[0].scalar.dtype)[()]
        row = self._graph.rows(array, self._graph.cuts(array), range(indices[0], indices[0] + 1))
        return self._graph.task(operator.getitem, row, (0, *indices[1:]))

    def _reshaped(self, array: Var, shape: tuple[int, ...]) -> Blocks:
        """Moves each cut back to where a row ends in both shapes."""
        graph, blocks = self._graph, self.values[array]
        old_row, new_row = math.prod(self.shape(array.shape[1:])), math.prod(shape[1:])
        unit = math.lcm(old_row, new_row) // old_row
        held = graph.cuts(blocks)
        cuts = [range(*ends) for ends in pairwise([0, *(c.stop // unit * unit for c in held)])]
        lengths = [len(cut) * old_row // new_row for cut in cuts]
        parts = [
            graph.task(np.reshape, graph.rows(blocks, held, cut), (length, *shape[1:]))
            for cut, length in zip(cuts, lengths, strict=True)
        ]
        return Blocks(parts, lengths, list(map(np.int32, shape)))

    def _one_task(self, job: Job) -> list[Pending]:
        statement = job.statement
        values = [self._whole(var, statement.site) for var in job.needed]
        given = self._graph.task(tasks.statement, self._gated(self._program), job.number, values)
        if statement.can_fail:
            self._checked = self._graph.task(len, given)
        return self._graph.items(given, len(statement.results))

    def _whole(self, var: Var, needed_at: Site | None) -> Any:
        value = self.value(var)
        if isinstance(value, Blocks) and needed_at and math.isfinite(self.bulk(var)):
            self.require_fit(var, needed_at)
        return self._joined(value)

    def _joined(self, value: Any) -> Any:
        if isinstance(value, Blocks):
            return self._graph.task(np.concatenate, value.blocks)
        return value[:] if isinstance(value, Unread) else value

    def _gated(self, value: Any) -> Any:
        """`value`, once the checks so far have passed."""
        return self._graph.task(tasks.after, value, self._checked) if self._checked else value

    def _force(self, values: Sequence[Any]) -> list[Any]:
        if any(isinstance(self._graph.peek(value), Pending) for value in values):
            self._graph.force([*values, self._checked])
            self._checked = None
        return list(map(self._graph.peek, values))

    def _finished(self, value: Any) -> Pending | Blocks:
        if isinstance(value, Blocks):
            return Blocks(list(map(self._gated, value.blocks)), value.lengths, value.sizes)
        sizes = value.sizes if isinstance(value, Pending) else value.shape
        return Pending(self._graph.task(tasks.after, self._joined(value), self._checked).key, sizes)
