"""The typing rules of fields, indices, slices and updates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from wyn.base.scalars import BOOL
from wyn.base.source import Span
from wyn.errors import CompileError, Note
from wyn.front.syntax import ast
from wyn.front.syntax.hints import SLICE_ADVICE
from wyn.front.types import core, names
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.context import Context, Rules
from wyn.front.types.functions import apply_operator
from wyn.front.types.model import Type
from wyn.front.types.overloads import Indexing, Projection
from wyn.front.types.solver import Constraint, Solver

_SLICE_ADVICE = Note(SLICE_ADVICE, kind="help")
_MASK_ADVICE = Note("`filter(|x| x > 0, xs)` keeps the elements that pass a test", kind="help")


def _field(cx: Context, node: ast.Field) -> core.Expr:
    if (definition := names.module_member(cx, node)) is not None:
        return names.reference(cx, definition, node.span)
    subject = cx.infer(node.subject)
    result = cx.solver.fresh(node.span)
    cx.solver.constrain(Projection(node.span, subject.type, result, node.name))
    return core.Field(node.span, result, subject, node.name)


def _position(cx: Context, node: ast.Expr) -> core.Expr:
    match node:
        case ast.Ascription(type=ast.NamedType(path=ast.Path(names=(name,)))) if name in cx.locals:
            raise CompileError(f"`{name}` is not a type", node.span, [_SLICE_ADVICE])
        case ast.Slice():
            raise CompileError("a slice has one `..`", node.span, [_SLICE_ADVICE])
    return cx.infer(node)


def _integer(cx: Context, node: ast.Expr | None) -> core.Expr | None:
    if node is None:
        return None
    integer = _position(cx, node)
    cx.solver.require(integer.type, n.INDEX, node.span)
    return integer


def _subscripts(cx: Context, nodes: tuple[ast.Expr, ...]) -> tuple[core.Subscript, ...]:
    return tuple(
        core.Slice(node.span, *(_integer(cx, each) for each in (node.start, node.stop, node.step)))
        if isinstance(node, ast.Slice)
        else _position(cx, node)
        for node in nodes
    )


@dataclass(slots=True, eq=False)
class _Selection(Constraint):
    """The part of `subject` that some subscripts select.

    Arrays of indices are read side by side, as in NumPy, and their axes stand where they do.
    """

    subject: Type
    subscripts: tuple[core.Subscript, ...]
    result: Type
    rank: ClassVar[int] = -1

    def _undecided(self) -> list[Type]:
        indices = (each for each in self.subscripts if isinstance(each, core.Expr))
        return [*filter(n.may_be_array, (t.axes(each.type)[1] for each in indices))]

    def attempt(self, solver: Solver) -> list[Type]:
        if undecided := self._undecided():
            return undecided
        found: Type = t.POISON
        try:
            found = self._selected(solver)
        finally:
            solver.expect(found, self.result, self.span, "this")
        return []

    def assume(self, solver: Solver) -> None:
        solver.require(self._undecided()[0], n.INDEX, self.span)

    def _selected(self, solver: Solver) -> Type:
        type_ = self.subject
        sizes: list[Type] = []
        shared: list[Type] = []  # the shape of the arrays of indices
        shared_end = 0
        for subscript in self.subscripts:
            whole, type_ = type_, solver.fresh(self.span)
            if isinstance(subscript, core.Slice):
                solver.expect(whole, t.array(type_), self.span, "the value that is sliced")
                sizes.append(t.ANY_SIZE)
                continue
            solver.constrain(Indexing(self.span, whole, type_))
            shape, integer = t.axes(subscript.type)
            if shape and integer is BOOL:
                raise CompileError("a mask cannot be an index", subscript.span, [_MASK_ADVICE])
            solver.require(integer, n.INDEX, subscript.span)
            if shape and not shared:
                shared, sizes, shared_end = shape, sizes + shape, len(sizes + shape)
            elif shape and len(sizes) > shared_end:
                raise CompileError("a slice cannot stand between arrays of indices", self.span)
            elif shape:
                role = "this second array of indices"
                solver.expect(subscript.type, t.nested(shared, integer), subscript.span, role)
        return t.nested(sizes, type_)


def _selected(cx: Context, type_: Type, subscripts: tuple[core.Subscript, ...], span: Span) -> Type:
    result = cx.solver.fresh(span)
    cx.solver.constrain(_Selection(span, type_, subscripts, result))
    return result


def _index(cx: Context, node: ast.Index) -> core.Expr:
    subject, subscripts = cx.infer(node.subject), _subscripts(cx, node.subscripts)
    type_ = _selected(cx, subject.type, subscripts, node.span)
    return core.Index(node.span, type_, subject, subscripts)


def _update(cx: Context, node: ast.Update) -> core.Expr:
    subject, subscripts = cx.infer(node.subject), _subscripts(cx, node.subscripts)
    for index in (each for each in subscripts if isinstance(each, core.Expr)):
        if isinstance(t.resolve(index.type), t.Array):
            advice = Note("`scatter(xs, ids, values)` writes at many indices", kind="help")
            raise CompileError("an update cannot take an array of indices", index.span, [advice])
        cx.solver.require(index.type, n.INDEX, index.span)
    type_ = _selected(cx, subject.type, subscripts, node.span)
    value = cx.check(node.value, type_, "the new value")
    return core.Update(node.span, subject.type, subject, subscripts, value)


def _field_update(cx: Context, node: ast.FieldUpdate) -> core.Expr:
    subject = cx.infer(node.subject)
    type_ = subject.type
    for name in node.path:
        outer, type_ = type_, cx.solver.fresh(node.span)
        cx.solver.constrain(Projection(node.span, outer, type_, name, is_assigned=True))
    value = new = cx.infer(node.value)
    operator = cx.infer(node.operator) if node.operator else None
    if operator is not None:
        new = apply_operator(cx, operator, node.span, core.Invalid(node.span, type_), value)
    cx.solver.expect(new.type, type_, value.span, "the new value", any_size=True)
    # The new field may differ in size from the old.
    result = t.without_sizes(subject.type)
    return core.FieldUpdate(node.span, result, subject, node.path, operator, value)


RULES: Rules = {
    ast.Field: _field,
    ast.Index: _index,
    ast.Update: _update,
    ast.FieldUpdate: _field_update,
}
