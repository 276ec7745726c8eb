"""The typing rules of `let`, branches, loops and ascriptions."""

from __future__ import annotations

from functools import partial

from wyn.base.scalars import BOOL
from wyn.errors import CompileError, Note
from wyn.front.syntax import ast
from wyn.front.types import attributes, core
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.annotations import TypeReader
from wyn.front.types.consumption import consumed_positions
from wyn.front.types.context import Context, Rules
from wyn.front.types.exhaustive import check_exhaustive
from wyn.front.types.mismatches import too_large
from wyn.front.types.model import Type
from wyn.front.types.patterns import PatternChecker, bind_pattern
from wyn.front.types.solver import is_too_large

_IN_BRANCH = n.Data("a branch cannot give a function")
_IN_LOOP = n.Data("a loop's state cannot hold functions")
_COUNT = n.Operation("a loop's count", "iu")


def _let(cx: Context, node: ast.Let) -> core.Expr:
    bindings = []
    with cx.nested():
        for binding in node.bindings:
            value = cx.infer(binding.value)
            if is_too_large(value.type):
                raise too_large(value.span)
            pattern = bind_pattern(cx, binding.pattern, value.type)
            if isinstance(pattern, core.Bind):
                pattern.local.consumes = consumed_positions(value)
                pattern.local.value = value
            bindings.append((pattern, value))
        body = cx.infer(node.body)
    return core.Let(node.span, body.type, bindings, body)


def _joined(cx: Context, branches: list[core.Expr]) -> Type:
    """The type of one of some branches, which may differ in size."""
    type_ = branches[0].type
    cx.solver.require(type_, _IN_BRANCH, core.tail_span(branches[0]))
    for branch in branches[1:]:
        place = core.tail_span(branch)
        if not cx.solver.expect(branch.type, type_, place, "this branch", any_size=True):
            cx.solver.errors[-1].notes.insert(
                0, Note("every branch must have the first one's type")
            )
            return t.POISON
        type_ = _common_sizes(type_, branch.type)
    return type_


def _common_sizes(first: Type, second: Type) -> Type:
    first, second = t.resolve(first), t.resolve(second)
    if isinstance(first, t.Compound) and isinstance(second, t.Compound):
        parts = tuple(map(_common_sizes, first.parts, second.parts))
        return first if parts == first.parts else type(first)(parts, first.labels)
    if isinstance(first, t.Size) and isinstance(second, t.Size):
        is_same = first is second or (first.value is not None and first.value == second.value)
        return first if is_same else t.ANY_SIZE
    return t.without_sizes(first)


def _if(cx: Context, node: ast.If) -> core.Expr:
    condition = cx.check(node.condition, BOOL, "the condition")
    branches = cx.consumption.either(partial(cx.infer, b) for b in (node.then, node.otherwise))
    return core.If(node.span, _joined(cx, branches), condition, *branches)


def _match(cx: Context, node: ast.Match) -> core.Expr:
    subject = cx.infer(node.subject)

    def case(each: ast.Case) -> tuple[core.Pattern, core.Expr]:
        with cx.nested():
            pattern = PatternChecker(cx, TypeReader(cx)).check(each.pattern, subject.type)
            return pattern, cx.infer(each.body)

    cases = cx.consumption.either(partial(case, each) for each in node.cases)
    heading = ast.join(node.span, node.subject.span)
    cx.afterwards.append(lambda: check_exhaustive([p for p, _ in cases], heading, "match"))
    return core.Match(node.span, _joined(cx, [body for _, body in cases]), subject, cases)


def _loop(cx: Context, node: ast.Loop) -> core.Expr:
    hints, written = cx.take_hints(), node.form
    initial = cx.infer(node.initial or _as_expression(node.state))
    cx.solver.require(initial.type, _IN_LOOP, initial.span)
    type_ = t.without_sizes(initial.type)
    element = cx.solver.fresh(node.span)
    if isinstance(written, ast.ForCount):
        element.needs[_COUNT] = ""
        source = cx.check(written.count, element, "the count")
    elif isinstance(written, ast.ForEach):
        source = cx.check(written.array, t.array(element), "the value to loop over")
    with cx.nested(repeats=True):
        state = bind_pattern(cx, node.state, type_)
        form: core.ForCount | core.ForEach | core.While
        if isinstance(written, ast.ForCount):
            form = core.ForCount(written.span, bind_pattern(cx, written.index, element), source)
        elif isinstance(written, ast.ForEach):
            form = core.ForEach(written.span, bind_pattern(cx, written.element, element), source)
        else:
            form = core.While(written.span, cx.check(written.condition, BOOL, "the condition"))
        body = cx.infer(node.body)
    cx.solver.expect(body.type, type_, core.tail_span(body), "the loop's next state", any_size=True)
    return core.Loop(node.span, type_, state, initial, form, body, hints)


def _as_expression(pattern: ast.Pattern) -> ast.Expr:
    """The value that a loop with no `= init` starts from."""
    match pattern:
        case ast.NamePattern():
            return ast.Name(pattern.span, pattern.name)
        case ast.TypedPattern():
            return _as_expression(pattern.pattern)
        case ast.TuplePattern():
            return ast.Tuple(pattern.span, tuple(map(_as_expression, pattern.items)))
        case ast.RecordPattern():
            fields = (
                ast.FieldValue(f.span, f.name, _as_expression(f.pattern)) for f in pattern.fields
            )
            return ast.Record(pattern.span, tuple(fields))
    advice = Note("give the loop a start: `loop p = … for …`", kind="help")
    raise CompileError("this pattern names no value to start from", pattern.span, [advice])


def _hinted(cx: Context, node: ast.Hinted) -> core.Expr:
    name = node.attribute.name
    if name == "associative":
        return _vouched_for(cx, node)
    cx.hints[name] = attributes.loop_hint(node.attribute)
    body = cx.infer(node.body)
    if cx.hints.pop(name, None) is not None and not cx.solver.errors:
        message = f"`#[{name}]` must come before a `loop` or a carry scan"
        cx.report(CompileError(message, node.attribute.span))
    return body


def _vouched_for(cx: Context, node: ast.Hinted) -> core.Expr:
    """The operators of the folds in its body are not tried."""
    attributes.check_flag(node.attribute)
    before = len(cx.folds)
    body = cx.infer(node.body)
    del cx.folds[before:]
    return body


def _ascription(cx: Context, node: ast.Ascription) -> core.Expr:
    value, type_ = cx.infer(node.value), TypeReader(cx).read(node.type)
    cx.solver.expect(value.type, type_, value.span, "this value", any_size=node.coerces)
    return core.Annotated(node.span, type_, value)


RULES: Rules = {
    ast.Let: _let,
    ast.If: _if,
    ast.Match: _match,
    ast.Loop: _loop,
    ast.Hinted: _hinted,
    ast.Ascription: _ascription,
    ast.Parenthesized: lambda cx, node: cx.infer(node.inner),
}
