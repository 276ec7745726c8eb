"""The types of which the generator can write an expression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Integer:
    name: str


@dataclass(frozen=True, slots=True)
class Named:
    name: str


@dataclass(frozen=True, slots=True)
class Product:
    """A tuple, or a record with fields `p`, `q` and `r`."""

    parts: tuple[Goal, ...]
    is_record: bool = False

    @property
    def fields(self) -> str:
        return ("pqr" if self.is_record else "012")[: len(self.parts)]

    def of(self, values: list[str], sign: str = " =") -> str:
        if not self.is_record:
            return f"({', '.join(values)})"
        pairs = zip(self.fields, values, strict=True)
        return f"{{{', '.join(f'{field}{sign} {value}' for field, value in pairs)}}}"


@dataclass(frozen=True, slots=True)
class Array:
    """`like` names an array whose length this one must have."""

    element: Goal
    like: str | None = None


Goal: TypeAlias = Integer | Named | Product | Array

I32 = Integer("i32")
INTEGERS = (I32, *map(Integer, ("u32", "u8", "i64", "i8", "i16", "u16", "u64")))
BOOL = Named("bool")
VECTOR = Named("vec3i32")
SUM = Named("shape")
REAL = Named("f32")
"""A float from -1 to 1. None ever decides a branch or an integer, so rounding errors stay small."""

_SIMPLEST = {BOOL: "true", VECTOR: "@[1i32, 2, 3]", SUM: "(#dot : shape)", REAL: "0.5f32"}


def simplest(goal: Goal) -> str:
    """A short expression, which no other goal shares."""
    match goal:
        case Integer(name):
            return f"1{name}"
        case Named():
            return _SIMPLEST[goal]
        case Product(parts):
            return goal.of(list(map(simplest, parts)))
        case Array(element, None):
            return f"[{simplest(element)}]"
        case Array(element, like):
            return f"map(|_| {simplest(element)}, {like})"


def spelled(goal: Goal) -> str:
    match goal:
        case Integer(name) | Named(name):
            return name
        case Product(parts):
            return goal.of(list(map(spelled, parts)), ":")
        case Array(element):
            return f"[]{spelled(element)}"


def rank(goal: Goal) -> int:
    """The greatest number of arrays around any part."""
    if isinstance(goal, Product):
        return max(map(rank, goal.parts))
    return 1 + rank(goal.element) if isinstance(goal, Array) else 0


def is_exact(goal: Goal) -> bool:
    if isinstance(goal, Product):
        return all(map(is_exact, goal.parts))
    return is_exact(goal.element) if isinstance(goal, Array) else goal != REAL


def satisfies(actual: Goal, goal: Goal) -> bool:
    return actual == goal or (isinstance(actual, Array) and Array(actual.element) == goal)
