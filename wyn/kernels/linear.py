"""`i32` values kept as linear forms, so that addresses show their alignment and neighbours."""

from __future__ import annotations

from math import gcd
from typing import NamedTuple, TypeAlias

from wyn.kernels.ir import Temp
from wyn.mir.values import Const, i32

Terms: TypeAlias = tuple[tuple[Temp, int], ...]
"""Temporaries with their coefficients, outermost first."""


class Linear(NamedTuple):
    terms: Terms
    offset: int


Value: TypeAlias = Temp | Const | Linear

_BIAS = 1 << 31


def _wrapped(number: int) -> int:
    return ((number + _BIAS) & 0xFFFFFFFF) - _BIAS


def split(value: Value) -> tuple[Terms, int]:
    if isinstance(value, Linear):
        return value
    return (((value, 1),), 0) if isinstance(value, Temp) else ((), value.value)


def join(terms: Terms, offset: int) -> Value:
    if not terms:
        return i32(offset)
    if offset == 0 and len(terms) == 1 and terms[0][1] == 1:
        return terms[0][0]
    return Linear(terms, _wrapped(offset))


def add(a: Value, b: Value) -> Value:
    if isinstance(a, Const) and isinstance(b, Const):
        return i32(a.value + b.value)
    (left, first), (right, second) = split(a), split(b)
    if not (left and right):
        return join(left or right, first + second)
    merged = dict(left)
    for temp, coefficient in right:
        merged[temp] = _wrapped(merged.get(temp, 0) + coefficient)
    ordered = sorted(merged.items(), key=lambda term: (term[0].scope.depth, term[0].number))
    return join(tuple(term for term in ordered if term[1]), first + second)


def shift(value: Value, by: int) -> Value:
    terms, offset = split(value)
    return join(terms, offset + by)


def scale(value: Value, by: int) -> Value:
    if isinstance(value, Const):
        return i32(value.value * by)
    terms, offset = split(value)
    scaled = [(temp, product) for temp, c in terms if (product := _wrapped(c * by))]
    return join(tuple(scaled), offset * by)


def common_factor(terms: Terms) -> int:
    """What divides every coefficient; 0 if there are none."""
    return gcd(*[coefficient for _, coefficient in terms])


def divided(terms: Terms, by: int) -> Terms:
    return tuple([(temp, coefficient // by) for temp, coefficient in terms])


def is_aligned(value: Value) -> bool:
    """Whether it is evidently a multiple of four."""
    terms, offset = split(value)
    return not (offset % 4 or common_factor(terms) % 4)
