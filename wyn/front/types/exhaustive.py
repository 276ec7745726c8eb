"""Finds a value that no pattern matches, by Maranget's search over a matrix of patterns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeAlias

from wyn.base.limits import MAX_MATCH_STEPS
from wyn.base.source import Span
from wyn.errors import CompileError, Note
from wyn.front.types import core
from wyn.front.types import model as t

_Row: TypeAlias = tuple[core.Pattern | None, ...]  # None matches anything


@dataclass(frozen=True, slots=True)
class _Head:
    """One way to build a value, written with a `{}` for each of its parts."""

    key: object
    template: str
    arity: int


def check_exhaustive(patterns: Sequence[core.Pattern], span: Span, noun: str) -> None:
    missing = _Search(span).missing([(pattern,) for pattern in patterns], 1)
    if missing is not None:
        advice = "add a case for it" if noun == "match" else "use `match`"
        message = f"this {noun} does not cover `{missing[0]}`"
        raise CompileError(message, span, [Note(advice, kind="help")])


def _bare(pattern: core.Pattern | None) -> core.Pattern | None:
    while isinstance(pattern, core.Checked):
        pattern = pattern.pattern
    return None if isinstance(pattern, core.Bind | core.Ignore) else pattern


def _split(pattern: core.Pattern) -> tuple[object, _Row]:
    match pattern:
        case core.Tagged():
            return pattern.name, pattern.payload.items
        case core.Equal():
            return pattern.constant.value, ()
    assert isinstance(pattern, core.Unpack)
    return None, pattern.items


def _blanks(arity: int) -> str:
    return f"({', '.join(['{}'] * arity)})"


def _heads(sample: core.Pattern, seen: set[object]) -> list[_Head]:
    """Every way to build a value of the sample's type or, for numbers, one that is not `seen`."""
    if isinstance(sample, core.Unpack):
        fields = ", ".join(f"{label} = {{}}" for label in sample.labels)
        template = "{{" + fields + "}}" if fields else _blanks(len(sample.items))
        return [_Head(None, template, len(sample.items))]
    if isinstance(sample, core.Equal):
        if isinstance(sample.constant.value, bool):
            return [_Head(False, "false", 0), _Head(True, "true", 0)]
        number = next(k for k in count() if k not in seen)
        return [_Head(number, str(number), 0)]
    assert isinstance(sample, core.Tagged)
    type_ = t.resolve(sample.type)
    assert isinstance(type_, t.Sum)
    arities = [len(p.parts) for p in map(t.resolve, type_.parts) if isinstance(p, t.Tuple)]
    return [
        _Head(name, f"#{name}{_blanks(arity) if arity else ''}", arity)
        for name, arity in zip(type_.labels, arities, strict=True)
    ]


@dataclass(slots=True)
class _Search:
    span: Span
    steps: int = 0

    def missing(self, rows: list[_Row], width: int) -> list[str] | None:
        """Values, one for each column, that no row matches."""
        self.steps += len(rows) + 1
        if self.steps > MAX_MATCH_STEPS:
            raise CompileError("this match is too intricate to check: split it up", self.span)
        if not rows:
            return ["_"] * width
        if any(all(_bare(pattern) is None for pattern in row) for row in rows):
            return None
        by_head: dict[object, list[_Row]] = {}
        others: list[_Row] = []
        sample = None
        for row in rows:
            if (first := _bare(row[0])) is None:
                others.append(row[1:])
            else:
                sample, (key, parts) = first, _split(first)
                by_head.setdefault(key, []).append(parts + row[1:])
        heads = [_Head(None, "_", 0)] if sample is None else _heads(sample, set(by_head))
        for head in [head for head in heads if head.key not in by_head][:1] or heads:
            padded = [(None,) * head.arity + row for row in others]
            found = self.missing(by_head.get(head.key, []) + padded, head.arity + width - 1)
            if found is not None:
                return [head.template.format(*found[: head.arity]), *found[head.arity :]]
        return None
