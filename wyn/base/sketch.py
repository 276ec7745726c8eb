"""What a host's value shows of its type, where no signature says what that must be."""

from __future__ import annotations

from enum import Enum
from typing import Any, NamedTuple

from wyn.base.scalars import Scalar


class Kind(Enum):
    INTEGER = "integer"  # a number with no width of its own, like a literal
    DECIMAL = "decimal"
    ARRAY = "array"  # Its parts are the different sketches of its rows.
    TUPLE = "tuple"
    RECORD = "record"
    VARIANT = "variant"  # Its one label is the tag, and its one part the payload, a tuple.


class Sketch(NamedTuple):
    kind: Kind | Scalar
    parts: tuple[Sketch, ...] = ()
    labels: tuple[str, ...] = ()

    def rows(self) -> list[Sketch]:
        """The sketches of its rows, if it is an array, or a tuple or record of columns."""
        if self.kind not in (Kind.TUPLE, Kind.RECORD):
            return list(self.parts) if self.kind is Kind.ARRAY else []
        columns = [part.rows() for part in self.parts]
        if not all(columns):
            return []
        most = max(map(len, columns), default=0)
        return [self._replace(parts=tuple(c[k % len(c)] for c in columns)) for k in range(most)]

    def with_decimals(self) -> Sketch:
        """Each integer that has no width of its own becomes a decimal."""
        kind = Kind.DECIMAL if self.kind is Kind.INTEGER else self.kind
        return Sketch(kind, tuple(part.with_decimals() for part in self.parts), self.labels)

    def to_data(self) -> list[Any]:
        return [self.kind.value, [part.to_data() for part in self.parts], self.labels]

    @staticmethod
    def from_data(data: list[Any]) -> Sketch:
        kind, parts, labels = data
        return Sketch(_KINDS[kind], tuple(map(Sketch.from_data, parts)), tuple(labels))


_KINDS: dict[str, Kind | Scalar] = {x.value: x for x in Kind} | {x.value: x for x in Scalar}
