"""Collects a `Par`'s outputs, as the body runs on one chunk of indices after another."""

from __future__ import annotations

from math import prod
from typing import Protocol

import numpy as np

from wyn.mir.interpreter import values
from wyn.mir.interpreter.operators import Combiner, Operand
from wyn.mir.interpreter.values import Array, Dims, Ragged, Value


class Collector(Protocol):
    def take(self, elements: Operand) -> None:
        """Accept the output's `element_atoms` for the next chunk, which is never empty."""

    def results(self) -> list[Value]: ...


class Stacker:
    def __init__(self, axis: int, layouts: list[tuple[Dims, np.dtype[np.generic]]]) -> None:
        self._axis, self._layouts = axis, layouts
        self._arrays: Operand = []
        self._filled = 0

    def take(self, elements: Operand) -> None:
        if not elements:
            return
        start, self._filled = self._filled, self._filled + elements[0].shape[self._axis]
        if start == 0 and self._filled == self._layouts[0][0][self._axis]:
            pairs = zip(elements, self._layouts, strict=True)
            self._arrays = [chunk.astype(dtype, copy=False) for chunk, (_, dtype) in pairs]
            return
        for array, chunk in zip(self.results(), elements, strict=True):
            array[values.along(self._axis, slice(start, self._filled))] = chunk

    def results(self) -> list[Value]:
        self._arrays = self._arrays or [values.allocate(*layout) for layout in self._layouts]
        return self._arrays


class Reducer:
    """Joins the chunks' totals as a binary counter carries, so that they too form a tree."""

    def __init__(self, combiner: Combiner, neutral: Operand) -> None:
        self._combiner, self._neutral = combiner, neutral
        self._totals: list[Operand] = []
        self._chunks = 0

    def take(self, elements: Operand) -> None:
        total = self._combiner.reduce(self._combiner.precise(elements))
        self._chunks += 1
        while len(self._totals) >= self._chunks.bit_count():
            total = self._combiner.combine(self._totals.pop(), total)
        self._totals.append(total)

    def results(self) -> list[Value]:
        total = self._neutral
        for following in self._totals:
            total = self._combiner.combine(total, following)
        only = values.along(self._combiner.axis, 0)
        pairs = zip(total, self._neutral, strict=True)
        return [array.astype(like.dtype, copy=False)[only] for array, like in pairs]


class Scanner:
    def __init__(self, combiner: Combiner, neutral: Operand, stacker: Stacker) -> None:
        self._combiner, self._before, self._stacker = combiner, neutral, stacker

    def take(self, elements: Operand) -> None:
        combiner = self._combiner
        scanned = combiner.combine(self._before, combiner.scan(combiner.precise(elements)))
        self._before = combiner.cut(scanned, -1, None)
        self._stacker.take(scanned)

    def results(self) -> list[Value]:
        return self._stacker.results()


class Filterer:
    """`stacker` collects the values and then the flags."""

    def __init__(self, batch: Dims, stacker: Stacker) -> None:
        self._batch, self._stacker = batch, stacker

    def take(self, elements: Operand) -> None:
        self._stacker.take(elements)

    def results(self) -> list[Value]:
        *arrays, keep = self._stacker.results()
        counts = np.count_nonzero(keep, axis=-1).reshape(-1) if self._batch else None
        return [self._by_lane(array[keep], counts) for array in arrays]

    def _by_lane(self, kept: Array, counts: Array | None) -> Value:
        if counts is None:
            return kept
        if (counts == counts[0]).all():
            return kept.reshape((*self._batch, counts[0], *kept.shape[1:]))
        pieces = np.split(kept, np.cumsum(counts)[:-1])
        return Ragged(np.fromiter(pieces, object, len(pieces)).reshape(self._batch))


class Scatterer:
    """Overwrites `destinations`. `dims` are the batch's axes and then those that are indexed."""

    def __init__(
        self, batch: Dims, dims: Dims, destinations: Operand, combiner: Combiner | None
    ) -> None:
        self._batch, self._dims, self._combiner = batch, dims, combiner
        self._destinations = destinations

    def take(self, elements: Operand) -> None:
        count, depth = len(self._destinations), len(self._batch)
        items, indices = elements[:count], elements[count:]
        inside = np.ones(indices[0].shape, bool)
        for index, size in zip(indices, self._dims[depth:], strict=True):
            inside &= (index >= 0) & (index < size)
        if not inside.any():
            return
        lanes = np.nonzero(inside)[:depth] if depth else ()
        keys = np.ravel_multi_index((*lanes, *(index[inside] for index in indices)), self._dims)
        items = [item[inside] for item in items]
        bins = [
            array.reshape((prod(self._dims), *array.shape[len(self._dims) :]))
            for array in self._destinations
        ]
        if self._combiner is not None:
            self._combiner.add_into(bins, keys, items)
            return
        for array, item in zip(bins, items, strict=True):
            array[keys] = item  # of equal keys the last wins, in every destination

    def results(self) -> list[Value]:
        return self._destinations
