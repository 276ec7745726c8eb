"""Runs a `#[widened]` function in `f32` where it is used at `f16`, and rounds its result once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from wyn.base.scalars import F16, F32, Scalar
from wyn.front.specialize import values as v
from wyn.front.specialize.frames import Machine
from wyn.front.specialize.values import Global, Value
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.values import Atom


def needs_widening(used: Global) -> bool:
    return used.definition.is_widened and any(F16 in t.walk(each) for each in used.types)


def apply_widened(machine: Machine, used: Global, arguments: Sequence[Value]) -> Value:
    b, name = machine.b, used.label or used.definition.name
    wide = replace(used, types=tuple(t.substitute(each, {F16: F32}) for each in used.types))
    result = machine.apply(wide, [_converted(b, each, F16, F32, name) for each in arguments])
    return _converted(b, result, F32, F16, name)


def _converted(b: Builder, value: Value, old: Scalar, new: Scalar, label: str) -> Value:
    def converted(leaf: Atom) -> Atom:
        if not leaf.shape:
            return b.convert(leaf, new)
        return b.map(leaf.shape[0], lambda i: [converted(b.index(leaf, i))], label)[0]

    return v.map_leaves(value, lambda leaf: converted(leaf) if leaf.scalar is old else leaf)
