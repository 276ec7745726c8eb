"""What an operation asks of a type."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from wyn.base.scalars import BOOL, F32, I32, Scalar
from wyn.front.types.model import Type, Unknown

KINDS = {
    "scalar": "biuf",
    "number": "iuf",
    "integer": "iu",
    "bits": "biu",
    "float": "f",
    "floats": "f",  # or a vector of them
    "key": "biuf",  # or a tuple of keys
}
_NOUNS = {
    "biuf": "a number or a `bool`",
    "iuf": "a number",
    "iu": "an integer",
    "f": "a float",
    "biu": "an integer or a `bool`",
}
_FLOAT_OVERFLOW = {16: 2**16 - 2**4, 32: 2**128 - 2**103, 64: 2**1024 - 2**970}


@dataclass(frozen=True, slots=True)
class Operation:
    """The type must have an operation. An abstract type has it if its module does, by `name`."""

    name: str
    kinds: str  # of the scalars that have it, by their first letters
    on_vectors: bool = False
    on_matrices: bool = False
    on_arrays: bool = False  # only if also `on_vectors`
    on_tuples: bool = False
    is_literal: bool = False

    @property
    def noun(self) -> str:
        return _NOUNS[self.kinds] + ", or a tuple of those" * self.on_tuples


@dataclass(frozen=True, slots=True)
class Holds:
    """A literal of the type has this value."""

    value: int | float


@dataclass(frozen=True, slots=True)
class Data:
    """The type holds no function."""

    reason: str


@dataclass(frozen=True, slots=True)
class Tree:
    """Every float in the type has the type `leaf`."""

    leaf: Type
    only_arrays: bool = False  # it is `leaf`, or arrays of that
    prefers_floats: bool = False  # a number in it that is left open is a `leaf`, not an integer


Need = Operation | Holds | Data | Tree

INTEGER_LITERAL = Operation("i32", "iuf", is_literal=True)
DECIMAL_LITERAL = Operation("f32", "f", is_literal=True)
COMPONENT = Operation("a vector", "biuf")
MATRIX_COMPONENT = Operation("a matrix", "f")
INDEX = Operation("an index", "iu")
IN_ARRAY = Data("an array cannot hold functions")
IN_SUM = Data("a constructor cannot hold functions")


def kinds_of(needs: Iterable[Need]) -> set[str] | None:
    """The kinds of scalar that meet every need, or None if no operation is among them."""
    kinds = [set(need.kinds) for need in needs if isinstance(need, Operation)]
    return set.intersection(*kinds) if kinds else None


def only_scalars(needs: Iterable[Need]) -> bool:
    return any(isinstance(need, Operation) and not need.on_vectors for need in needs)


def may_be_array(type_: Type) -> bool:
    """Whether a resolved type is still unknown, and nothing asked of it rules an array out."""
    if not isinstance(type_, Unknown) or type_.constructors is not None:
        return False
    operations = (need for need in type_.needs if isinstance(need, Operation))
    return all(need.on_vectors and need.on_arrays for need in operations)


def default_for(needs: Iterable[Need]) -> Scalar | None:
    """The type that a numeric type left open becomes."""
    kinds = kinds_of(needs)
    if kinds is None:
        return None
    if {need.name for need in needs if isinstance(need, Operation)} == {"!"}:
        return BOOL
    return I32 if "i" in kinds else F32


def integer_range(scalar: Scalar) -> range:
    lowest = -(1 << (scalar.bits - 1)) if scalar.is_signed else 0
    return range(lowest, lowest + (1 << scalar.bits))


def fits(value: int | float, scalar: Scalar) -> bool:
    if scalar.is_float:
        return abs(value) < _FLOAT_OVERFLOW[scalar.bits]
    return isinstance(value, int) and value in integer_range(scalar)
