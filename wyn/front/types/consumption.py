"""Tracks the variables that have been passed to a `*` parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from wyn.base.source import Span
from wyn.errors import CompileError, Location, Note
from wyn.front.types import core

_T = TypeVar("_T")
_ADVICE = Note("pass `copy(…)` to keep the original", kind="help")


def consumed_positions(function: core.Expr) -> tuple[int, ...]:
    match function:
        case core.Reference():
            return function.definition.consumes
        case core.Variable():
            return function.local.consumes
        case core.Lambda():
            return function.consumes
    return ()


class Consumption:
    def __init__(self, errors: list[CompileError]) -> None:
        self._errors = errors
        self._consumed: dict[core.Local, Span] = {}

    def use(self, local: core.Local, span: Span) -> None:
        if (place := self._consumed.get(local)) is not None:
            notes = [Note("it is consumed here", Location.of(place)), _ADVICE]
            message = f"`{local.name}` is used after it was consumed"
            self._errors.append(CompileError(message, span, notes))

    def call(self, call: core.Call, repeat_depth: int) -> None:
        for position in consumed_positions(call.function):
            argument = call.arguments[position]
            if not isinstance(argument, core.Variable) or argument.local in self._consumed:
                continue
            local = argument.local
            if local.repeat_depth < repeat_depth:
                message = f"`{local.name}` is consumed in a loop or lambda, but bound outside it"
                notes = [Note("it is bound here", Location.of(local.span)), _ADVICE]
                self._errors.append(CompileError(message, argument.span, notes))
                continue
            self._consumed[local] = argument.span
            for other in call.arguments:
                is_same = isinstance(other, core.Variable) and other.local is local
                if is_same and other is not argument:
                    self.use(local, other.span)

    def either(self, branches: Iterable[Callable[[], _T]]) -> list[_T]:
        """Check branches of which only one runs."""
        results, before = [], len(self._consumed)
        in_any: dict[core.Local, Span] = {}
        for branch in branches:
            results.append(branch())
            while len(self._consumed) > before:
                in_any.update([self._consumed.popitem()])
        self._consumed.update(in_any)
        return results
