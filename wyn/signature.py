"""The types of an entry's parameters and result, and how they flatten into leaves.

A leaf is a scalar or a dense row-major array of scalars. Compiled code sees only leaves.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from wyn.scalars import BOOL, I32, Scalar

Size: TypeAlias = int | str
"""A literal size, or the name of one. Each `[]` gets a name of its own that starts with `?`."""


@dataclass(frozen=True, slots=True)
class Array:
    size: Size
    element: Type


@dataclass(frozen=True, slots=True)
class Vector:
    size: int
    scalar: Scalar


@dataclass(frozen=True, slots=True)
class Matrix:
    columns: int
    rows: int
    scalar: Scalar


@dataclass(frozen=True, slots=True)
class Tuple:
    items: tuple[Type, ...]


@dataclass(frozen=True, slots=True)
class Record:
    fields: tuple[tuple[str, Type], ...]  # sorted by name


@dataclass(frozen=True, slots=True)
class Sum:
    constructors: tuple[tuple[str, tuple[Type, ...]], ...]  # sorted by name


Type: TypeAlias = Scalar | Array | Vector | Matrix | Tuple | Record | Sum


@dataclass(frozen=True, slots=True)
class Leaf:
    scalar: Scalar
    shape: tuple[Size, ...]


def leaves(type_: Type, outer: tuple[Size, ...] = ()) -> list[Leaf]:
    """The leaves of a value, in order.

    A vector adds one axis and a matrix two. A sum is its constructor's position and then the
    payloads of every constructor. An empty tuple or record is one `bool`, so that an array of
    them has a length.
    """
    match type_:
        case Scalar():
            return [Leaf(type_, outer)]
        case Array(size, element):
            return leaves(element, (*outer, size))
        case Vector(size, scalar):
            return [Leaf(scalar, (*outer, size))]
        case Matrix(columns, rows, scalar):
            return [Leaf(scalar, (*outer, columns, rows))]
        case Tuple(items):
            parts = list(items)
        case Record(fields):
            parts = [part for _, part in fields]
        case Sum(constructors):
            parts = [I32, *(part for _, payload in constructors for part in payload)]
    return [leaf for part in parts or [BOOL] for leaf in leaves(part, outer)]


@dataclass(frozen=True, slots=True)
class Signature:
    """An entry's compiled form takes `size_names()` as `i32`s and then `parameter_leaves()`."""

    parameters: tuple[tuple[str, Type], ...]
    result: Type

    def parameter_leaves(self) -> list[Leaf]:
        return [leaf for _, type_ in self.parameters for leaf in leaves(type_)]

    def size_names(self) -> list[str]:
        """The sizes that the arguments' shapes fix, in order of first appearance."""
        sizes = (size for leaf in self.parameter_leaves() for size in leaf.shape)
        return list(dict.fromkeys(size for size in sizes if isinstance(size, str)))
