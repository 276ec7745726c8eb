"""The typing rules of lambdas, calls and operators."""

from __future__ import annotations

from dataclasses import replace

from wyn.base import messages
from wyn.base.limits import MAX_NESTING
from wyn.base.scalars import BOOL, I32
from wyn.base.source import Span
from wyn.errors import CompileError, Note
from wyn.front.syntax import ast
from wyn.front.types import core, names, newcomers
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.annotations import TypeReader, declare_generics
from wyn.front.types.context import Context, Rules
from wyn.front.types.display import show
from wyn.front.types.mentions import mention
from wyn.front.types.mismatches import count
from wyn.front.types.model import Type
from wyn.front.types.overloads import AxisMove
from wyn.front.types.patterns import PatternChecker
from wyn.front.types.scopes import COMPLEMENT, NEGATE, Space

_OPERATOR_POSITIONS = {
    **dict.fromkeys(("reduce", "reduce_comm", "scan", "segmented_scan", "segmented_reduce"), 0),
    **dict.fromkeys(("hist", "reduce_by_index", "reduce_by_index_2d"), 1),
    "tree_reduce": 0,
}
_TAKE_HINTS = ("scan_carry", "scan_carry_rev", "scan_states", "foldl")


def function(
    cx: Context,
    span: Span,
    parameters: tuple[ast.Pattern, ...],
    result: ast.TypeExpr | None,
    body: ast.Expr | None,
    *,
    generics: tuple[ast.TypeParameter, ...] = (),
    expected: t.Function | None = None,
    is_top_level: bool = False,
) -> core.Lambda:
    """A lambda, local function or definition. With no `body` it has only a signature."""
    cx.captures.append({})
    try:
        with cx.nested(repeats=True):
            declare_generics(cx, generics)
            reader = TypeReader(cx, in_signature=True, are_sizes_rigid=is_top_level)
            types = expected.parameters if expected else [cx.solver.fresh(span) for _ in parameters]
            patterns = _parameters(cx, reader, parameters, tuple(types))
            annotation = reader.read(result) if result else None
            role = f"the result of `{cx.name}`" if is_top_level else "this function's result"
            checked = core.Invalid(span, t.POISON) if body is None else cx.infer(body)
            returned = annotation or checked.type
            place = core.tail_span(checked)
            cx.solver.expect(checked.type, returned, place, role)
            if expected and not cx.solver.expect(returned, expected.result, place, role):
                returned = expected.result
    finally:
        captured = tuple(cx.captures.pop())
    consumes = tuple(k for k, pattern in enumerate(parameters) if _is_consuming(pattern))
    type_ = t.Function((*types, returned))
    return core.Lambda(span, type_, patterns, annotation, checked, captured, consumes)


def _parameters(
    cx: Context, reader: TypeReader, nodes: tuple[ast.Pattern, ...], types: tuple[Type, ...]
) -> tuple[core.Pattern, ...]:
    checker = PatternChecker(cx, reader)
    patterns = tuple(map(checker.irrefutable, nodes, types))
    for annotation in checker.annotations:
        for part in t.walk(annotation, skip=(t.Function, t.Sum, t.Abstract)):
            if isinstance(part, t.Size) and isinstance(part.source, core.Local):
                is_own = reader.are_sizes_rigid or part.source.lambda_depth == len(cx.captures)
                part.source.has_value |= is_own
    return patterns


def _is_consuming(pattern: ast.Pattern) -> bool:
    return isinstance(pattern, ast.TypedPattern) and isinstance(pattern.type, ast.UniqueType)


def _lambda(cx: Context, node: ast.Lambda, expected: t.Function | None = None) -> core.Expr:
    for generic in node.type_parameters:
        if not generic.is_size:
            advice = Note("make it a top-level `def`", kind="help")
            raise CompileError("a local function cannot be polymorphic", generic.span, [advice])
    parts = node.span, node.parameters, node.result, node.body
    checked = function(cx, *parts, generics=node.type_parameters, expected=expected)
    if expected is None:
        # It has one type, but each call may bring other sizes.
        assert isinstance(checked.type, t.Function)
        for part in t.walk(t.Tuple(checked.type.parameters)):
            if isinstance(part, t.Unknown):
                part.sizeless = True
                part.link = t.ANY_SIZE if part.is_size else None
    return checked


def _argument(cx: Context, node: ast.Expr, expected: Type, role: str) -> core.Expr:
    """A lambda learns its parameters' types before its body is checked."""
    inner, wanted = node, t.resolve(expected)
    while isinstance(inner, ast.Parenthesized):
        inner = inner.inner
    is_function = isinstance(wanted, t.Function)
    if isinstance(inner, ast.Lambda) and is_function:
        assert isinstance(wanted, t.Function)
        if len(inner.parameters) == len(wanted.parameters):
            return _lambda(cx, inner, wanted)
    return cx.check(node, expected, role)


def _call(cx: Context, node: ast.Call) -> core.Expr:
    special = _library_function(cx, node.function)
    if special is not None and special.name in _SPECIAL_FORMS:
        fewest_arguments, rule = _SPECIAL_FORMS[special.name]
        if len(node.arguments) >= fewest_arguments:
            mention(node.function.span, special, special.name)
            return rule(cx, node, special)
    callee = cx.infer(node.function)
    name = callee.definition.name if isinstance(callee, core.Reference) else ""
    hints = cx.take_hints() if core.library_name(callee) in _TAKE_HINTS else {}
    title = f"`{callee.local.name if isinstance(callee, core.Variable) else name}`"
    type_ = _callable_type(cx, node, callee, title if title != "``" else "this function")
    if _is_componentwise(callee) and type_.result is not t.POISON:
        operands = [cx.infer(each) for each in node.arguments]
        return apply_operator(cx, callee, node.span, *operands)
    arguments: dict[int, core.Expr] = {}
    # Data comes first, since it tells the functions beside it their parameters' types.
    is_late = [isinstance(t.resolve(each), t.Function) for each in type_.parameters]
    for k in sorted(range(len(is_late)), key=is_late.__getitem__):
        role = f"argument {k + 1}" + (f" of {title}" if title != "``" else "")
        before = len(cx.solver.errors)
        arguments[k] = _argument(cx, node.arguments[k], type_.parts[k], role)
        if len(cx.solver.errors) > before:
            cx.solver.errors[-1].notes += newcomers.for_wrong_argument(callee, k, arguments[k])
    ordered = tuple(arguments[k] for k in range(len(arguments)))
    call = core.Call(node.span, type_.result, callee, ordered, hints)
    if type_.result is not t.POISON:
        cx.consumption.call(call, cx.repeat_depth)
        if (at := _OPERATOR_POSITIONS.get(core.library_name(callee))) is not None:
            cx.folds.append(core.Fold(name, node.span, *ordered[at : at + 2]))
    return call


def _callable_type(cx: Context, node: ast.Call, callee: core.Expr, title: str) -> t.Function:
    type_, given = t.resolve(callee.type), len(node.arguments)
    if isinstance(type_, t.Function) and len(type_.parameters) == given:
        return type_
    if isinstance(type_, t.Unknown):
        guess = t.Function(tuple(cx.solver.fresh(node.span) for _ in range(given + 1)))
        if cx.solver.expect(type_, t.without_sizes(guess), callee.span, "the function called here"):
            return guess
    elif isinstance(type_, t.Function):
        wanted = len(type_.parameters)
        notes = [Note(f"its type is `{show(type_)}`")]
        if advice := newcomers.for_argument_count(core.library_name(callee), given):
            notes += advice
        elif given < wanted:
            notes.append(Note("write `_` for an argument that comes later", kind="help"))
        message = f"{title} takes {count(wanted, 'argument')}, not {given}"
        cx.report(CompileError(message, node.span, notes))
    elif type_ is not t.POISON:
        message = f"a value of type `{show(type_)}` is not a function, so it cannot be called"
        cx.report(CompileError(message, callee.span))
    return t.Function((t.POISON,) * (given + 1))


def _library_function(cx: Context, node: ast.Expr) -> core.Definition | None:
    """The intrinsic that a name stands for, unless the user has shadowed it."""
    if not isinstance(node, ast.Name) or node.name in cx.locals:
        return None
    found = cx.scope.find(Space.VALUE, node.name)
    return found if isinstance(found, core.Definition) and found.is_intrinsic else None


def _move_axis(cx: Context, node: ast.Call, definition: core.Definition) -> core.Expr:
    axis, *rest = node.arguments
    if len(rest) != 1:
        raise CompileError(f"`move_axis` takes 2 arguments, not {len(node.arguments)}", node.span)
    if not (isinstance(axis, ast.Number) and axis.value in range(MAX_NESTING)):
        raise CompileError("the axis must be a literal, counted from 0", axis.span)
    arguments = cx.check(axis, I32, "the axis"), cx.infer(rest[0])
    result = cx.solver.fresh(node.span)
    cx.solver.constrain(AxisMove(node.span, int(axis.value), arguments[1].type, result))
    callee = core.Reference(node.function.span, t.POISON, definition, ())
    return core.Call(node.span, result, callee, arguments)


def _require(cx: Context, node: ast.Call, _: core.Definition) -> core.Expr:
    condition, message, *shown = node.arguments
    assert isinstance(message, ast.String)
    arguments = tuple(cx.check(each, I32, "this value") for each in shown)
    checked = cx.check(condition, BOOL, "the condition")
    return core.Require(node.span, t.UNIT, checked, message.value, arguments)


def _assert(cx: Context, node: ast.Call, _: core.Definition) -> core.Expr:
    """The condition is tested first, so that its message is shown and not a fault of the value."""
    condition, value, text, *rest = node.arguments
    if rest or not isinstance(text, ast.String):
        raise CompileError('expected `assert(condition, value, "message")`', node.span)
    message = messages.verbatim(f"the assertion failed: {text.value}")
    check = core.Require(node.span, t.UNIT, cx.check(condition, BOOL, "the condition"), message, ())
    body = cx.infer(value)
    return core.Let(node.span, body.type, [(core.Ignore(node.span), check)], body)


def _trace(cx: Context, node: ast.Call, _: core.Definition) -> core.Expr:
    match node.arguments:
        case ast.String(value=label), traced:
            value = cx.infer(traced)
            return core.Trace(node.span, value.type, label, value)
    advice = Note("the trace of a matrix is `linalg.trace(m)`", kind="help")
    notes = [advice] if len(node.arguments) == 1 else []
    raise CompileError('expected `trace("label", value)`', node.span, notes)


# Calls that no function's type describes, each with the fewest arguments that make it such a call.
_SPECIAL_FORMS = {
    "move_axis": (2, _move_axis),
    "require": (2, _require),
    "assert": (3, _assert),
    "trace": (0, _trace),
}


def _is_componentwise(function: core.Expr) -> bool:
    return isinstance(function, core.Reference) and function.definition.is_componentwise


def _free_literals(operands: tuple[core.Expr, ...]) -> None:
    """A literal has no shape, so its type parameter may be an array only if it is broadcast."""
    literals = [each.type for each in operands if isinstance(each, core.Constant)]
    for type_ in literals if len(literals) < len(operands) else ():
        if isinstance(type_, t.Unknown):
            type_.needs = {
                replace(need, on_arrays=True): ""
                for need in type_.needs
                if isinstance(need, n.Operation)
            }


def apply_operator(cx: Context, operator: core.Expr, span: Span, *operands: core.Expr) -> core.Call:
    """A call whose operands are checked already."""
    name = operator.definition.name if isinstance(operator, core.Reference) else "the operator"
    type_ = t.resolve(operator.type)
    if not (isinstance(type_, t.Function) and len(type_.parameters) == len(operands)):
        type_ = t.Function(tuple(cx.solver.fresh(span) for _ in range(len(operands) + 1)))
        cx.solver.expect(operator.type, type_, operator.span, "this operator")
    if _is_componentwise(operator):
        _free_literals(operands)
    for k, (operand, parameter) in enumerate(zip(operands, type_.parameters, strict=True)):
        is_named = name.isidentifier() and name != "neg"
        role = f"argument {k + 1} of `{name}`" if is_named else f"this operand of `{name}`"
        cx.solver.expect(operand.type, parameter, core.tail_span(operand), role)
    call = core.Call(span, type_.result, operator, operands)
    if not cx.solver.errors:
        cx.consumption.call(call, cx.repeat_depth)
    return call


def _binary(cx: Context, node: ast.Binary) -> core.Expr:
    symbol = node.operator.name
    if symbol in ("&&", "||") and _library_function(cx, node.operator):
        role = f"this operand of `{symbol}`"
        left, right = cx.check(node.left, BOOL, role), cx.check(node.right, BOOL, role)
        decided = core.Constant(node.span, BOOL, symbol == "||")
        branches = (right, decided) if symbol == "&&" else (decided, right)
        return core.If(node.span, BOOL, left, *branches)
    left, right = cx.infer(node.left), cx.infer(node.right)
    return apply_operator(cx, cx.infer(node.operator), node.span, left, right)


def _unary(cx: Context, node: ast.Unary) -> core.Expr:
    definition = names.built_in(cx, NEGATE if node.operator == "-" else COMPLEMENT)
    operand = cx.infer(node.operand)
    return apply_operator(cx, names.reference(cx, definition, node.span), node.span, operand)


RULES: Rules = {
    ast.Name: names.variable,
    ast.Lambda: _lambda,
    ast.Call: _call,
    ast.Binary: _binary,
    ast.Unary: _unary,
}
