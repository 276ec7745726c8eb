"""The values of the MIR: scalars, and regular arrays of scalars."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from wyn.base.scalars import BOOL, I32, Scalar

if TYPE_CHECKING:
    from wyn.mir.nodes import Statement


@dataclass(frozen=True, slots=True, eq=False)
class Type:
    """Made only by `type_of`, so that one structure is one object."""

    scalar: Scalar
    rank: int

    def __str__(self) -> str:
        return "[]" * self.rank + str(self.scalar)


@cache
def type_of(scalar: Scalar, rank: int) -> Type:
    return Type(scalar, rank)


@dataclass(slots=True, eq=False, repr=False)
class Var:
    """A variable, compared by identity. Its sizes are `i32` atoms in scope wherever it is."""

    scalar: Scalar
    shape: Shape = ()
    name: str = ""  # the user's name for it, if any
    depth: int = 0  # how many blocks enclose its binding
    definition: Statement | None = None  # None for a parameter
    is_natural: bool = False  # known not to be negative
    below: Atom | None = None  # for an iteration's index, the number of iterations

    @property
    def type(self) -> Type:
        return type_of(self.scalar, len(self.shape))

    def __repr__(self) -> str:
        return f"<{self.name or 'var'}@{id(self) & 0xFFFFFF:x}: {self.type}>"


class Const:
    """A scalar constant. `const` makes equal constants identical."""

    __slots__ = ("__weakref__", "is_natural", "scalar", "value")
    shape: Shape = ()
    depth = 0

    def __init__(self, scalar: Scalar, value: Any) -> None:
        self.scalar = scalar
        self.value = value  # a Python bool, int or float that `scalar` holds exactly
        self.is_natural = scalar.is_integer and value >= 0

    @property
    def type(self) -> Type:
        return type_of(self.scalar, 0)

    def __repr__(self) -> str:
        return str(self.value).lower() if self.scalar is BOOL else f"{self.value}{self.scalar}"


Atom: TypeAlias = Var | Const
Shape: TypeAlias = tuple[Atom, ...]

_constants: WeakValueDictionary[tuple[Scalar, object], Const] = WeakValueDictionary()


def const(scalar: Scalar, value: Any) -> Const:
    """The constant nearest to `value`; integers wrap."""
    key: object
    if scalar.is_float:
        with np.errstate(over="ignore"):
            value = float(scalar.dtype.type(value))
        value = math.nan if math.isnan(value) else value  # whose sign would otherwise be chance
        key = value.hex()  # tells the zeros apart, and makes NaN equal to itself
    elif scalar is BOOL:
        key = value = bool(value)
    else:
        bias = 1 << (scalar.bits - 1) if scalar.is_signed else 0
        key = value = (int(value) + bias) % (1 << scalar.bits) - bias
    return _constants.get((scalar, key)) or _constants.setdefault(
        (scalar, key), Const(scalar, value)
    )


@cache
def unwritten(scalar: Scalar) -> Const:
    """A zero that no result depends on, so that an array of them need not be filled."""
    return Const(scalar, const(scalar, 0).value)


@lru_cache(maxsize=4096)
def i32(value: int) -> Const:
    return const(I32, value)


def static_size(shape: Shape) -> int | None:
    """The number of elements, if every size is a constant."""
    total = 1
    for size in shape:
        if not isinstance(size, Const):
            return None
        total *= size.value
    return total


TRUE, FALSE = const(BOOL, True), const(BOOL, False)
ZERO, ONE = i32(0), i32(1)
