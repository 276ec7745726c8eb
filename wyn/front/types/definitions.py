"""Checks one `def`, `entry`, `extern` or `sig`, and generalizes its type."""

from __future__ import annotations

from collections.abc import Callable

from wyn.errors import CompileError
from wyn.front.syntax import ast
from wyn.front.syntax.node import words_in
from wyn.front.types import access, control, core, functions, literals
from wyn.front.types import model as t
from wyn.front.types import needs as n
from wyn.front.types.annotations import TypeReader, declare_generics
from wyn.front.types.attributes import apply_attributes
from wyn.front.types.context import Context, Rules
from wyn.front.types.display import show
from wyn.front.types.mismatches import too_large
from wyn.front.types.scopes import Module
from wyn.front.types.solver import is_too_large

_RULES: Rules = {**literals.RULES, **functions.RULES, **access.RULES, **control.RULES}


def check_definition(
    node: ast.Definition, scope: Module, expected: Callable[[Context], t.Function] | None = None
) -> tuple[core.Definition, list[CompileError]]:
    """The definition, which is fit to check its users against even if there are errors."""
    definition = core.Definition(node.name, node.span, t.POISON)
    is_typed = all(isinstance(each.pattern, ast.TypedPattern) for each in node.parameters or ())
    if not (is_typed or node.span.source.is_library):
        definition.origin = node, scope.snapshot(words_in(node))
    cx = Context(scope, _RULES, node.name)
    errors = cx.solver.errors
    declare_generics(cx, node.type_parameters)
    try:
        apply_attributes(cx, node, definition)
    except CompileError as error:
        cx.report(error)
    body = definition.body = _body(cx, node, expected(cx) if expected else None)
    if node.parameters is not None:
        assert isinstance(body, core.Lambda)
        definition.is_function, definition.consumes = True, body.consumes
    if is_too_large(body.type):
        return definition, [too_large(node.span)]
    _finish(cx)
    _generalize(cx, definition, body.type)
    if (plain := definition.otherwise) is not None:
        definition.type_parameters[0].needs = plain.type_parameters[0].needs
    definition.folds = tuple(cx.folds)
    return definition, sorted(errors, key=lambda error: (error.line or 0, error.column or 0))


def _body(cx: Context, node: ast.Definition, expected: t.Function | None) -> core.Expr:
    if node.parameters is not None:
        patterns = tuple(parameter.pattern for parameter in node.parameters)
        return functions.function(
            cx, node.span, patterns, node.result, node.body, expected=expected, is_top_level=True
        )
    if node.result is None:
        assert node.body is not None
        return cx.infer(node.body)
    type_ = TypeReader(cx, in_signature=True, are_sizes_rigid=True).read(node.result)
    if node.body is None:
        return core.Invalid(node.span, type_)
    value = cx.check(node.body, type_, f"the value of `{node.name}`")
    return core.Annotated(core.tail_span(value), type_, value)


def _finish(cx: Context) -> None:
    """What needs every type to be known. After an error, it would only report consequences."""
    if not cx.solver.errors:
        cx.solver.finish()
    for check in [] if cx.solver.errors else cx.afterwards:
        try:
            check()
        except CompileError as error:
            cx.report(error)
    for hole in cx.holes:
        cx.report(CompileError(f"this hole has the type `{show(hole.type)}`", hole.span))


def _generalize(cx: Context, definition: core.Definition, type_: t.Type) -> None:
    parameters = list(cx.type_parameters.values())
    pending = [
        type_,
        *(need.leaf for p in parameters for need in p.needs if isinstance(need, n.Tree)),
    ]
    while pending:
        for part in t.walk(pending.pop()):
            if not isinstance(part, t.Unknown):
                continue
            if cx.solver.errors:
                part.link = t.POISON
            elif part.is_size:
                part.link = t.Size(is_parameter=True)
            else:
                parameters.append(t.Param(f"T{len(parameters) + 1}", part.needs, part.sizeless))
                part.link = parameters[-1]
                pending += [need.leaf for need in part.needs if isinstance(need, n.Tree)]
    type_ = t.resolve(type_)
    inputs = t.Tuple(type_.parameters) if isinstance(type_, t.Function) else t.UNIT
    sizes = {
        part: None for part in t.walk(inputs) if isinstance(part, t.Size) and part.is_parameter
    }

    def outside(part: t.Type) -> t.Type:
        """No caller can choose a size that only the result has."""
        is_named = isinstance(part, t.Size) and part.value is None
        return t.ANY_SIZE if is_named and part not in sizes else part

    definition.type = t.transform(type_, outside)
    definition.type_parameters, definition.size_parameters = tuple(parameters), tuple(sizes)
