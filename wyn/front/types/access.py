"""The typing rules of fields, indices, slices and updates."""

from __future__ import annotations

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

_SLICE_ADVICE = Note(SLICE_ADVICE, kind="help")


def _field(cx: Context, node: ast.Field) -> core.Expr:
    if (definition := names.module_member(cx, node)) is not None:
        return names.reference(cx, definition, node.span)
    subject = cx.infer(node.subject)
    result = cx.solver.fresh(node.span)
    cx.solver.constrain(Projection(node.span, subject.type, result, node.name))
    return core.Field(node.span, result, subject, node.name)


def _integer(cx: Context, node: ast.Expr) -> core.Expr:
    match node:
        case ast.Ascription(type=ast.NamedType(path=ast.Path(names=(name,)))) if name in cx.locals:
            raise CompileError(f"`{name}` is not a type", node.span, [_SLICE_ADVICE])
        case ast.Range():
            raise CompileError("a range cannot be an index", node.span, [_SLICE_ADVICE])
    index = cx.infer(node)
    cx.solver.require(index.type, n.INDEX, node.span)
    return index


def _subscripts(cx: Context, nodes: tuple[ast.Expr, ...]) -> tuple[core.Subscript, ...]:
    return tuple(
        core.Slice(
            node.span,
            _integer(cx, node.start) if node.start else None,
            _integer(cx, node.stop) if node.stop else None,
        )
        if isinstance(node, ast.Slice)
        else _integer(cx, node)
        for node in nodes
    )


def _selected(cx: Context, type_: Type, subscripts: tuple[core.Subscript, ...], span: Span) -> Type:
    """The type of the part of a `type_` that the subscripts select."""
    slices = 0
    for subscript in subscripts:
        element = cx.solver.fresh(span)
        if isinstance(subscript, core.Slice):
            slices += 1
            cx.solver.expect(type_, t.array(element), span, "the value that is sliced")
        else:
            cx.solver.constrain(Indexing(span, type_, element))
        type_ = element
    for _ in range(slices):
        type_ = t.array(type_)
    return type_


def _index(cx: Context, node: ast.Index) -> core.Expr:
    subject, subscripts = cx.infer(node.subject), _subscripts(cx, node.subscripts)
    type_ = _selected(cx, subject.type, subscripts, node.span)
    return core.Index(node.span, type_, subject, subscripts)


def _update(cx: Context, node: ast.Update) -> core.Expr:
    subject, subscripts = cx.infer(node.subject), _subscripts(cx, node.subscripts)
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
