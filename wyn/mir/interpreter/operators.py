"""Reduces, scans and fills histograms with an associative operator, keeping operands in order.

An operand is a list of arrays, one for each value. They all have the axes of the batch around the
`Par`, then one axis along which to combine, and then their own.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from wyn.mir.folding import prim_of
from wyn.mir.interpreter import values
from wyn.mir.interpreter.environment import Environment, Routine
from wyn.mir.interpreter.values import Array, Dims
from wyn.mir.nodes import Operator

Operand: TypeAlias = list[Array]

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def ufuncs_of(operator: Operator) -> list[np.ufunc] | None:
    """For each value, the NumPy function that combines it, if the operator does nothing else."""
    body, count = operator.body, len(operator.neutral)
    found = []
    for position, result in enumerate(body.results):
        prim = prim_of(result)
        if prim is None or prim.name not in _UFUNCS:
            return None
        if set(prim.args) != set(body.params[position::count]):
            return None
        found.append(_UFUNCS[prim.name])
    return None if body.can_fail else found


class Combiner:
    """Any operator. It runs on many pairs at once, in a tree."""

    def __init__(self, routine: Routine, env: Environment, batch: Dims) -> None:
        self._routine, self._env, self._batch = routine, env, batch
        self.axis = len(batch)

    def cut(self, operand: Operand, start: int, stop: int | None, step: int = 1) -> Operand:
        return [array[values.along(self.axis, slice(start, stop, step))] for array in operand]

    def precise(self, operand: Operand) -> Operand:
        """The operand in the types in which to accumulate."""
        return operand

    def combine(self, left: Operand, right: Operand) -> Operand:
        """`left` may have length 1, to stand before each element of `right`."""
        return self._apply(self._env.widened(self._routine.block.free), left, right)

    def _apply(self, env: Environment, left: Operand, right: Operand) -> Operand:
        results = self._routine.run(env, [*left, *right])
        pairs = zip(results, right, strict=True)
        return [values.broadcast(values.dense(result), like.shape) for result, like in pairs]

    def reduce(self, operand: Operand) -> Operand:
        """The total of one or more elements, as an operand of length 1."""
        length = operand[0].shape[self.axis]
        if length == 1:
            return operand
        pairs = self.combine(self.cut(operand, 0, -1, 2), self.cut(operand, 1, None, 2))
        if length % 2:
            last = self.cut(operand, -1, None)
            pairs = [np.concatenate(both, self.axis) for both in zip(pairs, last, strict=True)]
        return self.reduce(pairs)

    def scan(self, operand: Operand) -> Operand:
        """Scanning the pairs gives the odd positions, from which the even ones follow."""
        length = operand[0].shape[self.axis]
        if length == 1:
            return operand
        odd = self.scan(self.combine(self.cut(operand, 0, -1, 2), self.cut(operand, 1, None, 2)))
        scanned = [values.copied(array) for array in operand]
        _assign(self.cut(scanned, 1, None, 2), odd)
        if length > 2:
            even = self.combine(self.cut(odd, 0, (length - 1) // 2), self.cut(operand, 2, None, 2))
            _assign(self.cut(scanned, 2, None, 2), even)
        return scanned

    def add_into(self, bins: list[Array], keys: Array, items: list[Array]) -> None:
        """Combine each item into its bin. The bins of all lanes lie along one axis."""
        order = np.argsort(keys, kind="stable")
        keys, items = keys[order], [item[order] for item in items]
        while len(firsts := _first_of_each_pair(keys)):
            left, right = ([item[at] for item in items] for at in (firsts, firsts + 1))
            env = self._owners(keys[firsts], len(bins[0]))
            for item, combined in zip(items, self._apply(env, left, right), strict=True):
                item[firsts] = combined
            keys, items = np.delete(keys, firsts + 1), [np.delete(i, firsts + 1, 0) for i in items]
        totals = self._apply(self._owners(keys, len(bins[0])), [b[keys] for b in bins], items)
        for array, total in zip(bins, totals, strict=True):
            array[keys] = total

    def _owners(self, keys: Array, bin_count: int) -> Environment:
        """What the operator captures, in the lane that owns each bin."""
        free = self._routine.block.free
        if not self._batch:
            return self._env.widened(free)
        owners = keys // (bin_count // np.prod(self._batch))
        return self._env.restricted(free, np.unravel_index(owners, self._batch))


def _assign(targets: Operand, sources: Operand) -> None:
    for target, source in zip(targets, sources, strict=True):
        target[...] = source


def _first_of_each_pair(keys: Array) -> Array:
    """Where disjoint pairs of equal neighbours start, in sorted keys."""
    place_in_run = np.arange(len(keys)) - np.searchsorted(keys, keys)
    return np.flatnonzero((place_in_run[:-1] % 2 == 0) & (keys[:-1] == keys[1:]))


class UfuncCombiner(Combiner):
    """An operator that NumPy has. It adds floats in double precision, since it may add in a row."""

    def __init__(
        self, routine: Routine, env: Environment, batch: Dims, ufuncs: list[np.ufunc]
    ) -> None:
        super().__init__(routine, env, batch)
        self._ufuncs = ufuncs

    def _each(self, *operands: Operand) -> Any:
        return zip(self._ufuncs, *operands, strict=True)

    def precise(self, operand: Operand) -> Operand:
        return [
            a.astype(np.float64, order="C") if f is np.add and a.dtype.kind == "f" else a
            for f, a in self._each(operand)
        ]

    def combine(self, left: Operand, right: Operand) -> Operand:
        return [f(a, b) for f, a, b in self._each(left, right)]

    def reduce(self, operand: Operand) -> Operand:
        return [f.reduce(a, self.axis, a.dtype, keepdims=True) for f, a in self._each(operand)]

    def scan(self, operand: Operand) -> Operand:
        return [f.accumulate(a, self.axis, a.dtype) for f, a in self._each(operand)]

    def add_into(self, bins: list[Array], keys: Array, items: list[Array]) -> None:
        for f, array, item in self._each(bins, items):
            f.at(array, keys, item.astype(array.dtype, copy=False))
