"""The state of evaluation, and what the parts of the evaluator ask of each other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from wyn.base.scalars import Scalar
from wyn.base.source import Site, Span
from wyn.front.specialize.values import Instance, Value
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.mir.builder import Builder
from wyn.mir.nodes import Hints
from wyn.mir.values import Atom

NO_HINTS = Hints()


@dataclass(slots=True)
class Frame:
    """One run of a definition or lambda."""

    instance: Instance
    values: dict[core.Local, Value] = field(default_factory=dict)
    hints: Hints = NO_HINTS  # written before the call of a prelude function, for its loop

    def site(self, span: Span) -> Site:
        return Site(span, self.instance.function, self.instance.caller)

    def concrete(self, type_: t.Type) -> t.Type:
        """A type with no parameters and no sizes. One that nothing fixed can be anything."""
        type_ = t.resolve(type_)
        return type_ if isinstance(type_, Scalar) else t.transform(type_, self._concrete_part)

    def _concrete_part(self, part: t.Type) -> t.Type:
        if isinstance(part, t.Param):
            return self.instance.types.get(part, t.UNIT)
        if isinstance(part, t.Unknown):
            return t.ANY_SIZE if part.is_size else t.UNIT
        return t.ANY_SIZE if isinstance(part, t.Size) else part


class Machine(Protocol):
    """The evaluator, as its parts see it."""

    b: Builder

    def evaluate(self, node: core.Expr, frame: Frame) -> Value: ...

    def apply(self, function: Value, arguments: Sequence[Value], hints: Hints = ...) -> Value: ...

    def first_part(self, array: Value, count: Atom) -> Value: ...


@dataclass(slots=True)
class Use:
    """One call of an intrinsic."""

    machine: Machine
    b: Builder
    types: tuple[t.Type, ...]
    label: str
    hints: Hints

    def call(self, function: Value, *arguments: Value) -> Value:
        return self.machine.apply(function, arguments)


Intrinsics: TypeAlias = dict[str, Callable[..., Value]]
"""Each takes its `Use` and then its arguments."""
