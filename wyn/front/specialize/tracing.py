"""What specialization does differently for debugging: it keeps traces, and folds no NaN away."""

from __future__ import annotations

from itertools import product
from math import isfinite

from wyn.base import messages
from wyn.base.scalars import Scalar
from wyn.front.specialize import values as v
from wyn.front.specialize.values import Group, Value
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.nodes import Check, Prim
from wyn.mir.values import FALSE, ONE, TRUE, ZERO, Atom, Const, Var, const, i32


class DebugBuilder(Builder):
    """Leaves the user's `1.0 / 0.0` as an operation, for the NaN finder to see."""

    def prim(self, name: str, *args: Atom, to: Scalar | None = None) -> Atom:
        result = super().prim(name, *args, to=to)
        if isinstance(result, Const) and result not in args and not isfinite(result.value):
            return self.emit(Prim(name, args), [Var(result.scalar)])[0]
        return result


def trace(b: Builder, label: str, value: Value) -> Value:
    """Gives `value`. Only a `DebugBuilder` gets any code."""
    if isinstance(b, DebugBuilder):
        args: list[Atom] = []
        text = f"{messages.TRACE}{messages.verbatim(label)} = {_written(b, value, args)}"
        b.emit(Check(FALSE, text, tuple(args)), [])
    return value


def _written(b: Builder, value: Value, args: list[Atom]) -> str:
    """A value as part of a message, whose arguments are added to `args`."""
    if isinstance(value, Var | Const):
        args += _sample(b, value)
        return messages.array_placeholder(len(value.shape))
    if not isinstance(value, Group):
        return "<function>"
    if value.kind is t.Tuple and len(value.items) == 1 and value.items[0] is FALSE:
        return "()"
    parts = [_written(b, item, args) for item in value.items]
    if value.kind is t.Record:
        return "{" + ", ".join(map("{} = {}".format, value.labels, parts)) + "}"
    if value.kind is t.Sum and not v.shape_of(value):
        cases = zip(value.labels, parts[1:], strict=True)
        return messages.choice([f"#{name}{text.removesuffix('()')}" for name, text in cases])
    return ("@[{}]" if issubclass(value.kind, t.Linear) else "({})").format(", ".join(parts))


def _sample(b: Builder, leaf: Atom) -> list[Atom]:
    """The arguments of `array_placeholder`."""
    rank = len(leaf.shape)
    if not rank:
        return [leaf]
    corner = list(product(range(messages.shown_per_axis(rank)), repeat=rank))

    def element(at: tuple[int, ...]) -> Atom:
        pairs = zip(at, leaf.shape, strict=True)
        return b.index(leaf, *(b.prim("min", i32(k), b.sub(size, ONE)) for k, size in pairs))

    has_elements: Atom = TRUE
    for size in leaf.shape:
        has_elements = b.prim("and", has_elements, b.prim("lt", ZERO, size))
    blanks = [const(leaf.scalar, 0)] * len(corner)
    return [*leaf.shape, *b.if_(has_elements, lambda: list(map(element, corner)), lambda: blanks)]
