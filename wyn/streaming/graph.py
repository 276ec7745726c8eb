"""A Dask graph under construction, and the values that its tasks will give."""

from __future__ import annotations

import math
import operator
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, List, Task, TaskRef

from wyn.base.scalars import Scalar
from wyn.runtime.unread import Unread
from wyn.streaming import tasks


@dataclass(slots=True, eq=False)
class Pending:
    """What one task gives. An array's `sizes` are values too, once they have been noted."""

    key: Any
    sizes: Sequence[Any] | None = None


@dataclass(slots=True, eq=False)
class Blocks:
    """An array cut along its outer axis. Arrays that are cut alike share the list `lengths`."""

    blocks: list[Pending]
    lengths: list[Any]
    sizes: Sequence[Any]


def is_lazy(value: Any) -> bool:
    return isinstance(value, Pending | Blocks)


class Graph:
    def __init__(self, name: str) -> None:
        self._name = name
        self._token = uuid.uuid4().hex
        self._tasks: dict[Any, Any] = {}
        self._inputs: list[Any] = []
        self._computed: dict[Any, Any] = {}

    def constant(self, value: Any) -> Pending:
        """A value that many tasks take, and that is sent to each worker once."""
        key = self._key("constant")
        self._tasks[key] = DataNode(key, value)
        return Pending(key)

    def task(self, function: Callable[..., Any], *args: Any) -> Pending:
        """Arguments may be `Pending`, or lists with `Pending` items."""
        key = self._key(function.__name__)
        self._tasks[key] = Task(key, function, *map(self._argument, args))
        return Pending(key)

    def items(self, sequence: Pending, count: int) -> list[Pending]:
        return [self.task(operator.getitem, sequence, position) for position in range(count)]

    def take(self, argument: Unread) -> Pending | Blocks:
        """The value of an argument that is a Dask array."""
        array = argument.array.rechunk(dict.fromkeys(range(1, len(argument.shape)), -1))
        self._inputs.append(array)
        keys = [(array.name, k, *[0] * (array.ndim - 1)) for k in range(array.numblocks[0])]
        starts = accumulate(array.chunks[0], initial=0)
        blocks = [
            self.task(tasks.convert, Pending(key), argument.scalar, argument.name, start)
            for key, start in zip(keys, starts, strict=False)
        ]
        sizes = list(map(np.int32, array.shape))
        if len(blocks) == 1:
            return Pending(blocks[0].key, sizes)
        return Blocks(blocks, list(array.chunks[0]), sizes)

    def peek(self, value: Any) -> Any:
        """The value itself if it has been computed already, and otherwise `value`."""
        return self._computed.get(value.key, value) if isinstance(value, Pending) else value

    def force(self, values: Sequence[Any]) -> list[Any]:
        """Compute those of `values` that are pending, now."""
        if keys := [v.key for v in map(self.peek, values) if isinstance(v, Pending)]:
            whole = self._snapshot()
            results = compute(*(Delayed(key, whole.dask, layer=whole.key) for key in keys))
            self._computed.update(zip(keys, results, strict=True))
        return list(map(self.peek, values))

    def cuts(self, array: Blocks) -> list[range]:
        """The rows in each block."""
        ends = accumulate(map(int, self.force(array.lengths)), initial=0)
        return [range(start, stop) for start, stop in pairwise(ends)]

    def rows(self, array: Blocks, cuts: list[range], wanted: range) -> Pending:
        """Some rows of an array. Only those leave the workers that hold their blocks."""
        parts = []
        for block, held in zip(array.blocks, cuts, strict=True):
            start, stop = max(wanted.start, held.start), min(wanted.stop, held.stop)
            if start < stop:
                part = slice(start - held.start, stop - held.start)
                is_all = stop - start == len(held)
                parts.append(block if is_all else self.task(operator.getitem, block, part))
        if not parts:
            return self.task(operator.getitem, array.blocks[0], slice(0))
        return parts[0] if len(parts) == 1 else self.task(np.concatenate, parts)

    def arrays(self, values: Sequence[Pending | Blocks], scalars: Sequence[Scalar]) -> list[Any]:
        """These values as Dask arrays."""
        whole = self._snapshot()
        return [self._array(whole, *pair) for pair in zip(values, scalars, strict=True)]

    def _array(self, whole: Any, value: Pending | Blocks, scalar: Scalar) -> Any:
        name = f"{self._name}-{uuid.uuid4().hex}"
        chunks: list[tuple[float, ...]] = [(self._length(size),) for size in value.sizes or ()]
        blocks = [value] if isinstance(value, Pending) else value.blocks
        if isinstance(value, Blocks):
            chunks[0] = tuple(map(self._length, value.lengths))
        keys: list[Any] = [(name, *at) for at in np.ndindex(*map(len, chunks))]
        layer = {key: Alias(key, block.key) for key, block in zip(keys, blocks, strict=True)}
        graph = HighLevelGraph.from_collections(name, layer, [whole])
        return da.Array(graph, name, tuple(chunks), meta=np.empty([0] * len(chunks), scalar.dtype))

    def _length(self, size: Any) -> float:
        size = self.peek(size)
        return math.nan if isinstance(size, Pending) else int(size)

    def _snapshot(self) -> Delayed:
        """A collection with every task so far."""
        name = f"{self._name}-{uuid.uuid4().hex}"
        return Delayed(name, HighLevelGraph.from_collections(name, dict(self._tasks), self._inputs))

    def _key(self, label: str) -> tuple[str, int]:
        return f"{self._name}-{label}-{self._token}", len(self._tasks)

    def _argument(self, value: Any) -> Any:
        value = self.peek(value)
        if isinstance(value, list):
            return List(*map(self._argument, value))
        return TaskRef(value.key) if isinstance(value, Pending) else value
