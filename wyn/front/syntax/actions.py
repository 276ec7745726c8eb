"""What the parser builds for each rule of the grammar, given the rule's span and its parts."""

from __future__ import annotations

from collections import deque
from typing import Any, TypeAlias

from wyn.base.limits import MAX_NESTING
from wyn.base.source import Span
from wyn.errors import CompileError
from wyn.front.syntax import ast, precedence
from wyn.front.syntax.lexer import Token
from wyn.front.syntax.numbers import read_number

Attributes: TypeAlias = tuple[ast.Attribute, ...]
Generics: TypeAlias = tuple[ast.TypeParameter, ...]
Parameters: TypeAlias = tuple[ast.Parameter, ...]
Exprs: TypeAlias = tuple[ast.Expr, ...]

GRAPHICS_WORDS = frozenset(
    (
        *("vertex", "fragment", "location", "render_target", "texture", "texture2d", "sampler"),
        *("storage_image", "texture_sample", "texture_load", "rasterize_triangles", "shade"),
    )
)


def no_graphics(word: str, span: Span) -> CompileError:
    return CompileError(f"`{word}` belongs to graphics stages, which are out of scope", span)


def too_deep(span: Span) -> CompileError:
    return CompileError(f"this nests more than {MAX_NESTING} levels deep", span)


def items(_: Span, *parts: Any) -> tuple[Any, ...]:
    return parts


def _word(token: Token) -> str:
    """A token's text without its sigil."""
    return token.text.lstrip(".#")


# Declarations


def _definition(keyword: str, span: Span, marks: Attributes, name: Token, *rest: Any) -> Any:
    return ast.Definition(name.span(span.source), keyword, marks, name.text, *rest)


def function(span: Span, *parts: Any) -> Any:
    return _definition("def", span, *parts)


def constant(span: Span, marks: Attributes, name: Token, generics: Generics, *rest: Any) -> Any:
    return _definition("def", span, marks, name, generics, None, *rest)


def entry(span: Span, *parts: Any) -> Any:
    return _definition("entry", span, *parts)


def constant_entry(
    span: Span, marks: Attributes, name: Token, generics: Generics, *rest: Any
) -> Any:
    return _definition("entry", span, marks, name, generics, (), *rest)


def extern(span: Span, *parts: Any) -> Any:
    return _definition("extern", span, *parts, None)


def function_specification(span: Span, *parts: Any) -> Any:
    return _definition("sig", span, (), *parts, None)


def value_specification(span: Span, name: Token, generics: Generics, type_: ast.TypeExpr) -> Any:
    return _definition("sig", span, (), name, generics, None, type_, None)


def type_declaration(
    span: Span, name: Token, generics: Generics, type_: ast.TypeExpr | None = None
) -> ast.Node:
    return ast.TypeDeclaration(name.span(span.source), name.text, generics, type_)


def signature_declaration(span: Span, name: Token, body: ast.SignatureExpr) -> ast.Node:
    return ast.SignatureDeclaration(span, name.text, body)


def module_declaration(
    span: Span,
    name: Token,
    parameters: tuple[ast.ModuleSpecification, ...],
    sealing: ast.SignatureExpr | None,
    body: ast.ModuleExpr,
) -> ast.Node:
    place = name.span(span.source)
    module = body if sealing is None else ast.Sealed(place, body, sealing)
    return ast.ModuleDeclaration(place, name.text, parameters, module)


def open_import(span: Span, file: Token) -> ast.Node:
    return ast.Open(span, import_(span, file))


def attribute(span: Span, name: Token, *arguments: ast.Node) -> ast.Node:
    if name.text in GRAPHICS_WORDS:
        raise no_graphics(name.text, span)
    return ast.Attribute(span, name.text, arguments)


def type_parameter(span: Span, name: Token) -> ast.Node:
    return ast.TypeParameter(span, name.text, is_size=False)


def size_parameter(span: Span, name: Token) -> ast.Node:
    return ast.TypeParameter(span, name.text, is_size=True)


open_, local, parameter = ast.Open, ast.Local, ast.Parameter

# Modules


def path(span: Span, *names: Token) -> ast.Node:
    return ast.Path(span, tuple(map(_word, names)))


def structure(span: Span, *declarations: ast.Declaration) -> ast.Node:
    return ast.Structure(span, declarations)


def import_(span: Span, file: Token) -> ast.Import:
    return ast.Import(span, file.text[1:-1])


def application(span: Span, functor: ast.ModuleExpr, *arguments: ast.ModuleExpr) -> ast.Node:
    if isinstance(functor, ast.Application):
        return ast.Application(span, functor.functor, functor.arguments + arguments)
    return ast.Application(span, functor, arguments)


def module_specification(span: Span, name: Token, body: ast.SignatureExpr) -> ast.Node:
    return ast.ModuleSpecification(span, name.text, body)


def signature(span: Span, *specifications: Any) -> ast.Node:
    return ast.Signature(span, specifications)


sealed, refinement, include = ast.Sealed, ast.Refinement, ast.Include

# Types


def function_type(span: Span, left: ast.TypeExpr, right: ast.TypeExpr) -> ast.Node:
    parameters = left.items if isinstance(left, ast.TupleType) else (left,)
    if isinstance(right, ast.FunctionType):
        return ast.FunctionType(span, parameters + right.parameters, right.result)
    return ast.FunctionType(span, parameters, right)


def sum_type(span: Span, *variants: ast.Variant) -> ast.Node:
    return ast.SumType(span, variants)


def existential(span: Span, *parts: Any) -> ast.Node:
    return ast.Existential(span, tuple(size.name for size in parts[:-1]), parts[-1])


def variant(span: Span, name: Token, *payload: ast.TypeExpr) -> ast.Node:
    return ast.Variant(span, _word(name), payload)


def named_type(span: Span, name: ast.Path, *arguments: ast.TypeExpr | ast.Size) -> ast.Node:
    return ast.NamedType(span, name, arguments)


def tuple_type(span: Span, *parts: ast.TypeExpr) -> ast.Node:
    return ast.TupleType(span, parts)


def record_type(span: Span, *fields: ast.FieldType) -> ast.Node:
    return ast.RecordType(span, fields)


def size(span: Span, value: ast.Path | ast.Number | None = None) -> ast.Node:
    return ast.Size(span, value)


def field_type(span: Span, name: Token, type_: ast.TypeExpr) -> ast.Node:
    return ast.FieldType(span, name.text, type_)


array_type, unique_type = ast.ArrayType, ast.UniqueType

# Patterns


def name_pattern(span: Span, name: Token) -> ast.Pattern:
    return ast.NamePattern(name.span(span.source), name.text)


def negative_pattern(span: Span, literal: ast.Number) -> ast.Node:
    return ast.LiteralPattern(span, ast.Number(span, -literal.value, literal.suffix))


def tuple_pattern(span: Span, *parts: ast.Pattern) -> ast.Node:
    return parts[0] if len(parts) == 1 else ast.TuplePattern(span, parts)


def record_pattern(span: Span, *fields: ast.FieldPattern) -> ast.Node:
    return ast.RecordPattern(span, fields)


def constructor_pattern(span: Span, name: Token, *payload: ast.Pattern) -> ast.Node:
    return ast.ConstructorPattern(span, _word(name), payload)


def field_pattern(span: Span, name: Token, pattern: ast.Pattern | None = None) -> ast.Node:
    return ast.FieldPattern(span, name.text, pattern or name_pattern(span, name))


def typed_field_pattern(span: Span, name: Token, type_: ast.TypeExpr) -> ast.Node:
    return field_pattern(span, name, ast.TypedPattern(span, name_pattern(span, name), type_))


typed_pattern, wildcard, literal_pattern = ast.TypedPattern, ast.Wildcard, ast.LiteralPattern

# Expressions


def field_update(
    span: Span, subject: ast.Expr, names: tuple[Token, ...], assignment: Token, value: ast.Expr
) -> ast.Node:
    place = assignment.span(span.source)
    if assignment.text not in ("=", "+=", "-=", "*=", "/="):
        raise CompileError(f"expected `=`, found `{assignment.text}`", place)
    operator = None if assignment.text == "=" else ast.Name(place, assignment.text[0])
    fields = tuple(part for token in names for part in _word(token).split("."))
    return ast.FieldUpdate(span, subject, fields, operator, value)


def chain(_: Span, *parts: Any) -> Any:
    return parts[0] if len(parts) == 1 else precedence.group(parts)


def ascription(span: Span, value: ast.Expr, type_: ast.TypeExpr) -> ast.Node:
    return ast.Ascription(span, value, type_, coerces=False)


def coercion(span: Span, value: ast.Expr, type_: ast.TypeExpr) -> ast.Node:
    return ast.Ascription(span, value, type_, coerces=True)


def negation(span: Span, operand: ast.Expr) -> ast.Node:
    # An integer zero has no sign to keep, but it may yet prove to be a float.
    if isinstance(operand, ast.Number) and (operand.value or isinstance(operand.value, float)):
        return ast.Number(span, -operand.value, operand.suffix)
    return ast.Unary(span, "-", operand)


def complement(span: Span, operand: ast.Expr) -> ast.Node:
    return ast.Unary(span, "!", operand)


def let(span: Span, *parts: Any) -> ast.Node:
    *bindings, body = parts
    if not isinstance(body, ast.Let):
        return ast.Let(span, deque(bindings), body)
    body.bindings.extendleft(reversed(bindings))
    return ast.Let(span, body.bindings, body.body)


def match(span: Span, subject: ast.Expr, *cases: ast.Case) -> ast.Node:
    return ast.Match(span, subject, cases)


def function_binding(
    span: Span,
    name: Token,
    generics: Generics,
    parameters: Parameters,
    result: ast.TypeExpr | None,
    body: ast.Expr,
) -> ast.Node:
    for mark in (mark for each in parameters for mark in each.attributes):
        raise CompileError("a local function's parameters take no attributes", mark.span)
    value = ast.Lambda(span, tuple(each.pattern for each in parameters), body, result, generics)
    return ast.Binding(span, name_pattern(span, name), value)


def _argument(span: Span, position: int = 0) -> ast.Name:
    """The parameter of a lambda that the parser makes. No program can write its name."""
    return ast.Name(span, f"_#{position}")


def _abstracted(span: Span, parameters: list[ast.Name], body: ast.Expr) -> ast.Expr:
    patterns = tuple(ast.NamePattern(each.span, each.name) for each in parameters)
    return ast.Lambda(span, patterns, body) if patterns else body


def call(span: Span, callee: ast.Expr, *written: ast.Expr) -> ast.Node:
    blanks = {
        k: _argument(each.span, k)
        for k, each in enumerate(written)
        if isinstance(each, ast.Placeholder)
    }
    arguments = tuple(blanks.get(k, each) for k, each in enumerate(written))
    body: ast.Expr = ast.Call(span, callee, arguments)
    if isinstance(callee, ast.Constructor) and not callee.payload:
        body = ast.Constructor(span, callee.name, arguments)
    return _abstracted(span, list(blanks.values()), body)


def right_section(span: Span, operator: Token, right: ast.Expr) -> ast.Node:
    left = _argument(span)
    return _abstracted(span, [left], precedence.apply(span, operator, left, right))


def left_section(span: Span, *parts: Any) -> ast.Node:
    right = _argument(span)
    return _abstracted(span, [right], precedence.group((*parts, right)))


def field_section(span: Span, *names: Token) -> ast.Node:
    subject = _argument(span)
    body: ast.Expr = subject
    for each in names:
        body = field(span, body, each)
    return _abstracted(span, [subject], body)


def index_section(span: Span, subscripts: Exprs) -> ast.Node:
    subject = _argument(span)
    return _abstracted(span, [subject], ast.Index(span, subject, subscripts))


def field(span: Span, subject: ast.Expr, label: Token) -> ast.Expr:
    return ast.Field(span, subject, _word(label))


def slice_from(span: Span, *parts: Any) -> ast.Node:
    return ast.Slice(span, precedence.group(parts[:-1]), None)


def slice_to(span: Span, stop: ast.Expr | None = None) -> ast.Node:
    return ast.Slice(span, None, stop)


def strided(span: Span, part: ast.Expr, step: ast.Expr) -> ast.Node:
    if not isinstance(part, ast.Slice):
        raise CompileError("only a slice has a step, as in `a[i..j; 2]`", span)
    return ast.Slice(span, part.start, part.stop, step)


def name(span: Span, token: Token) -> ast.Node:
    if token.kind == "BACKTICKS":
        return precedence.function_named(span, token)
    return ast.Name(span, token.text)


def number(span: Span, token: Token) -> ast.Node:
    return read_number(span, token.text)


def true(span: Span) -> ast.Node:
    return ast.Boolean(span, True)


def false(span: Span) -> ast.Node:
    return ast.Boolean(span, False)


def string(span: Span, token: Token) -> ast.Node:
    return ast.String(span, token.text[1:-1])


def constructor(span: Span, token: Token) -> ast.Node:
    return ast.Constructor(span, _word(token), ())


def tuple_(span: Span, *parts: ast.Expr) -> ast.Node:
    return ast.Parenthesized(span, parts[0]) if len(parts) == 1 else ast.Tuple(span, parts)


def array(span: Span, *parts: ast.Expr) -> ast.Node:
    return ast.Array(span, parts)


def vector(span: Span, *parts: ast.Expr) -> ast.Node:
    return ast.Vector(span, parts)


def record(span: Span, *fields: ast.FieldValue) -> ast.Node:
    return ast.Record(span, fields)


def field_value(span: Span, label: Token, value: ast.Expr | None = None) -> ast.Node:
    return ast.FieldValue(span, label.text, value or ast.Name(span, label.text))


update, index, if_, loop, hinted = ast.Update, ast.Index, ast.If, ast.Loop, ast.Hinted
binding, case, placeholder, hole = ast.Binding, ast.Case, ast.Placeholder, ast.Hole
for_count, for_each, while_, lambda_ = ast.ForCount, ast.ForEach, ast.While, ast.Lambda
