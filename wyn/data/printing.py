"""Prints values as Wyn literals or as JSON. Both read back without loss."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wyn.base.scalars import BOOL, F32, Scalar
from wyn.base.signature import Array, Matrix, Record, Sum, Tuple, Type, Vector, leaves
from wyn.data.columns import Leaves, is_plainly_empty, members, outer_axis, split

_CHUNK = 1 << 16  # numbers turned into text at a time
_ELIDE_ABOVE = 1000
_EDGE = 3

# The one f32 whose shortest spelling, read by way of an f64, rounds to its neighbour.
_TWICE_ROUNDED = np.float32(7.0385307e-26)


class Notation(Enum):
    WYN = auto()
    JSON = auto()
    CSV = auto()


def format_value(
    type_: Type, arrays: Leaves, notation: Notation = Notation.WYN, *, elide: bool = False
) -> Iterator[str]:
    """The text, in pieces. With `elide`, a long value shows only the ends of its arrays."""
    elide = elide and sum(array.size for array in arrays) > _ELIDE_ABOVE
    printer = _Printer(notation, elide)
    if isinstance(type_, Array) and len(arrays[0]) and not elide:
        for number, rows in enumerate(chunks(arrays)):
            yield ("[" if number == 0 else ", ") + ", ".join(printer.each(type_.element, rows))
        yield "]"
    else:
        yield from printer.each(type_, [array[None] for array in arrays])


def chunks(arrays: Leaves) -> Iterator[Leaves]:
    """Runs of rows that are small enough to hold as text."""
    step = max(_CHUNK // max(sum(math.prod(array.shape[1:]) for array in arrays), 1), 1)
    for start in range(0, len(arrays[0]), step):
        yield [array[start : start + step] for array in arrays]


def format_scalars(scalar: Scalar, values: NDArray[Any], notation: Notation) -> list[str]:
    if scalar is BOOL:
        return [("false", "true")[value] for value in values.tolist()]
    if scalar.is_integer:
        return list(map(str, values.tolist()))
    texts: list[str] = values.astype(str).tolist()
    if scalar is F32:
        for position in np.flatnonzero(np.abs(values) == _TWICE_ROUNDED):
            texts[position] = f"{values[position]:.7e}"
    for position in np.flatnonzero(~np.isfinite(values)):
        texts[position] = _not_finite(scalar, texts[position], notation)
    return texts


def _not_finite(scalar: Scalar, text: str, notation: Notation) -> str:
    match notation:
        case Notation.WYN:
            return text.replace("inf", f"{scalar}.inf").replace("nan", f"{scalar}.nan")
        case Notation.JSON:  # which has no such numbers
            return '"' + text.replace("inf", "Infinity").replace("nan", "NaN") + '"'
        case Notation.CSV:
            return text


@dataclass(frozen=True, slots=True)
class _Printer:
    notation: Notation
    elide: bool
    uniform: bool = False  # whether all the elements of an array are known to be equal

    def each(self, type_: Type, arrays: Leaves) -> list[str]:
        """One text for each row of `arrays`."""
        match type_:
            case Scalar():
                return format_scalars(type_, arrays[0], self.notation)
            case Array():
                return self._arrays(type_, arrays)
            case Vector() | Matrix():
                texts = self._arrays(type_, arrays)
                if self.notation is Notation.JSON:
                    return texts
                return ["@" + text.replace("@", "") for text in texts]
            case Tuple() | Record():
                return self._products(type_, arrays)
            case Sum():
                return self._sums(type_, arrays)

    def _arrays(self, type_: Array | Vector | Matrix, arrays: Leaves) -> list[str]:
        _, element = outer_axis(type_)
        count, length = arrays[0].shape[:2]
        if length == 0:
            return [self._empty(element, arrays)] * count
        if self.uniform and isinstance(type_, Array):
            firsts = self.each(element, [array[:, 0] for array in arrays])
            return [f"replicate({length}, {first})" for first in firsts]
        if elided := self.elide and length > 2 * _EDGE + 1:
            arrays, length = [array[:, range(-_EDGE, _EDGE)] for array in arrays], 2 * _EDGE
        texts = self.each(element, [a.reshape(count * length, *a.shape[2:]) for a in arrays])
        rows = (texts[start : start + length] for start in range(0, len(texts), length))
        if elided:
            rows = ([*row[_EDGE:], "...", *row[:_EDGE]] for row in rows)
        return ["[" + ", ".join(row) + "]" for row in rows]

    def _empty(self, element: Type, arrays: Leaves) -> str:
        """`[]`, unless that would lose an inner size that the type does not give."""
        parts = zip(leaves(element, (0, 0)), (array[:0] for array in arrays), strict=True)
        if self.notation is Notation.JSON or all(is_plainly_empty(*part) for part in parts):
            return "[]"
        zeros = [np.broadcast_to(array.dtype.type(), (1, *array.shape[2:])) for array in arrays]
        return f"replicate(0, {replace(self, uniform=True).each(element, zeros)[0]})"

    def _products(self, type_: Tuple | Record, arrays: Leaves) -> list[str]:
        rows = self._members([member for _, member in members(type_)], arrays, len(arrays[0]))
        is_json = self.notation is Notation.JSON
        if isinstance(type_, Tuple):
            template = "[%s]" if is_json else "(%s)"
            return [template % ", ".join(row) for row in rows]
        fields = (f'"{name}": %s' if is_json else f"{name} = %s" for name, _ in type_.fields)
        template = "{" + ", ".join(fields) + "}"
        return [template % row for row in rows]

    def _members(
        self, types: Sequence[Type], arrays: Leaves, count: int
    ) -> Iterator[tuple[str, ...]]:
        columns = map(self.each, types, split(types, arrays))
        return zip(*columns, strict=True) if types else repeat((), count)

    def _sums(self, type_: Sum, arrays: Leaves) -> list[str]:
        tags, remaining = arrays[0], arrays[1:]
        texts = [""] * len(tags)
        for number, (tag, types) in enumerate(type_.constructors):
            width = sum(map(len, split(types, remaining)))
            chosen = np.flatnonzero(tags == number)
            rows = self._members(types, [array[chosen] for array in remaining[:width]], len(chosen))
            for position, row in zip(chosen.tolist(), rows, strict=True):
                texts[position] = self._constructor(tag, ", ".join(row))
            remaining = remaining[width:]
        return texts

    def _constructor(self, tag: str, payload: str) -> str:
        if self.notation is Notation.JSON:
            return f'{{"tag": "{tag}", "payload": [{payload}]}}'
        return f"#{tag}({payload})" if payload else f"#{tag}"
