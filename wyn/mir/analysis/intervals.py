"""Bounds an index expression over a range of an operator's indices."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from wyn.base.scalars import BOOL, I32
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Prim
from wyn.mir.values import Atom, Const, Var

_MOST_DEPTH = 40
_ARITHMETIC = frozenset(("add", "sub", "mul", "div", "mod", "min", "max", "select"))
_COMPARISONS = frozenset(("lt", "le", "eq", "ne"))


class Interval(NamedTuple):
    """Both ends are included. A `bool` is 0 or 1."""

    low: int
    high: int

    def hull(self, other: Interval) -> Interval:
        return Interval(min(self.low, other.low), max(self.high, other.high))


_ANY = Interval(-(2**31), 2**31 - 1)
_EITHER = Interval(0, 1)


def _followed(atom: Atom) -> Prim | None:
    """The primitive that defines `atom`, if intervals can pass through it."""
    prim = prim_of(atom)
    if prim is None or prim.args[-1].scalar is not I32:
        return None
    return prim if prim.name in _ARITHMETIC or prim.name in _COMPARISONS else None


class Tracer:
    """Finds what an index is computed from, in the body of the operator whose index is `index`."""

    def __init__(self, index: Var, outside: frozenset[Var]) -> None:
        self._outside = outside
        self._roots: dict[Atom, frozenset[Var] | None] = {index: frozenset([index])}

    def roots(self, atom: Atom, depth: int = 0) -> frozenset[Var] | None:
        """The index and the outside variables that bound `atom`, or None if those do not."""
        if isinstance(atom, Const):
            return frozenset()
        if atom not in self._roots:
            self._roots[atom] = self._find(atom, depth) if depth < _MOST_DEPTH else None
        return self._roots[atom]

    def _find(self, var: Var, depth: int) -> frozenset[Var] | None:
        if var in self._outside:
            return frozenset([var])
        if var.below is not None:
            return self.roots(var.below, depth + 1)
        prim = _followed(var)
        found = [self.roots(arg, depth + 1) for arg in prim.args] if prim else [None]
        if prim is None or None in found or _scatters(prim):
            return frozenset() if var.scalar is BOOL else None
        return frozenset().union(*filter(None, found))


def _scatters(prim: Prim) -> bool:
    """Whether it is the remainder of a product, which takes neighbours far apart."""
    if prim.name != "mod":
        return False
    dividend = prim_of(prim.args[0])
    terms = [dividend, *map(prim_of, dividend.args)] if dividend else []
    return any(term is not None and term.name == "mul" for term in terms)


class Intervals:
    """The values that atoms take while `index` is in `span`, given `values` from outside."""

    def __init__(self, index: Var, span: Interval, values: Mapping[Var, Any]) -> None:
        self._values = values
        self._known: dict[Atom, Interval] = {index: span}

    def of(self, atom: Atom, depth: int = 0) -> Interval:
        if isinstance(atom, Const):
            return Interval(int(atom.value), int(atom.value))
        if atom not in self._known:
            found = self._find(atom, depth) if depth <= _MOST_DEPTH else None
            if found is None or found.hull(_ANY) != _ANY:  # What overflows may be anything.
                found = _EITHER if atom.scalar is BOOL else _ANY
            self._known[atom] = found
        return self._known[atom]

    def _find(self, var: Var, depth: int) -> Interval | None:
        if var in self._values:
            return Interval(int(self._values[var]), int(self._values[var]))
        if var.below is not None:
            return Interval(0, max(self.of(var.below, depth + 1).high - 1, 0))
        prim = _followed(var)
        return _apply(prim.name, [self.of(arg, depth + 1) for arg in prim.args]) if prim else None


def _apply(name: str, args: list[Interval]) -> Interval | None:
    a, b = args[-2:]
    match name:
        case "select":
            return a.hull(b) if args[0] == _EITHER else a if args[0].low else b
        case "add":
            return Interval(a.low + b.low, a.high + b.high)
        case "sub":
            return Interval(a.low - b.high, a.high - b.low)
        case "mul":
            corners = [x * y for x in a for y in b]
            return Interval(min(corners), max(corners))
        case "min":
            return Interval(min(a.low, b.low), min(a.high, b.high))
        case "max":
            return Interval(max(a.low, b.low), max(a.high, b.high))
        case "div" if b.low > 0:
            corners = [x // y for x in a for y in b]
            return Interval(min(corners), max(corners))
        case "mod" if b.low > 0:
            wraps = b.low != b.high or a.low // b.low != a.high // b.low
            return Interval(0, b.high - 1) if wraps else Interval(a.low % b.low, a.high % b.low)
        case "lt":
            return Interval(int(a.high < b.low), int(a.low < b.high))
        case "le":
            return Interval(int(a.high <= b.low), int(a.low <= b.high))
        case "eq" | "ne":
            must, may = a.low == a.high == b.low == b.high, a.low <= b.high and b.low <= a.high
            return Interval(int(must), int(may)) if name == "eq" else Interval(1 - may, 1 - must)
    return None
