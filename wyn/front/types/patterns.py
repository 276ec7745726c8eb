"""The typing rules of patterns."""

from __future__ import annotations

from dataclasses import dataclass, field

from wyn.errors import CompileError
from wyn.front.syntax import ast
from wyn.front.types import core, literals
from wyn.front.types import model as t
from wyn.front.types.annotations import TypeReader
from wyn.front.types.context import Context, check_distinct
from wyn.front.types.exhaustive import check_exhaustive
from wyn.front.types.model import Type


@dataclass(slots=True)
class PatternChecker:
    """Declares the variables of patterns that stand side by side, and so share no name."""

    cx: Context
    reader: TypeReader
    annotations: list[Type] = field(default_factory=list)
    _names: set[str] = field(default_factory=set)
    _can_fail: bool = False

    def irrefutable(self, node: ast.Pattern, type_: Type) -> core.Pattern:
        """A pattern with no other case to fall back on."""
        self._can_fail = False
        pattern = self.check(node, type_)
        if self._can_fail:
            self.cx.afterwards.append(lambda: check_exhaustive([pattern], node.span, "pattern"))
        return pattern

    def check(self, node: ast.Pattern, type_: Type) -> core.Pattern:
        cx, span = self.cx, node.span
        match node:
            case ast.NamePattern(name=name):
                is_size = name in cx.locals and not cx.locals[name].has_value
                if name in self._names or (is_size and self.reader.are_sizes_rigid):
                    cx.report(CompileError(f"`{name}` is bound twice", span))
                self._names.add(name)
                return core.Bind(span, cx.declare(name, span, type_))
            case ast.TypedPattern():
                annotation = self.reader.read(node.type)
                self.annotations.append(annotation)
                cx.solver.expect(type_, annotation, span, "the value of this pattern")
                return core.Checked(span, self.check(node.pattern, annotation), annotation)
            case ast.TuplePattern():
                parts = self._parts(node, len(node.items), type_)
                return core.Unpack(span, tuple(map(self.check, node.items, parts)))
            case ast.RecordPattern():
                return self._record(node, type_)
            case ast.ConstructorPattern():
                self._can_fail = True
                parts = tuple(cx.solver.fresh(span) for _ in node.payload)
                own = literals.open_sum(cx, node, t.Tuple(parts))
                cx.solver.expect(own, type_, span, "this pattern")
                payload = core.Unpack(span, tuple(map(self.check, node.payload, parts)))
                return core.Tagged(span, node.name, payload, own)
            case ast.LiteralPattern():
                self._can_fail = True
                constant = cx.check(node.literal, type_, "this pattern")
                assert isinstance(constant, core.Constant)
                return core.Equal(span, constant)
        return core.Ignore(span)

    def _parts(
        self, node: ast.Pattern, count: int, type_: Type, labels: tuple[str, ...] | None = None
    ) -> tuple[Type, ...]:
        parts = tuple(self.cx.solver.fresh(node.span) for _ in range(count))
        own = t.Tuple(parts) if labels is None else t.Record(parts, labels)
        agrees = self.cx.solver.expect(own, type_, node.span, "this pattern")
        return parts if agrees else (t.POISON,) * count

    def _record(self, node: ast.RecordPattern, type_: Type) -> core.Pattern:
        check_distinct(self.cx, node.fields, "field")
        labels = tuple(sorted({each.name for each in node.fields}))
        types = dict(zip(labels, self._parts(node, len(labels), type_, labels), strict=True))
        fields = {each.name: self.check(each.pattern, types[each.name]) for each in node.fields}
        return core.Unpack(node.span, tuple(fields[label] for label in labels), labels)


def bind_pattern(cx: Context, node: ast.Pattern, type_: Type) -> core.Pattern:
    return PatternChecker(cx, TypeReader(cx)).irrefutable(node, type_)
