"""Groups a flat chain of operands and infix operators."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from wyn.base.source import Span
from wyn.errors import CompileError, Note
from wyn.front.syntax import ast
from wyn.front.syntax.lexer import Token

_LOOSEST_FIRST = (
    "`",
    "|>",
    ".. ... ..< ..>",
    "||",
    "&&",
    "== != < <= > >= = !",
    "& ^ |",
    "<< >> >>>",
    "+ - ++",
    "* / % // %% @",
    "**",
)
_LEVELS = {symbol: level for level, row in enumerate(_LOOSEST_FIRST) for symbol in row.split()}


@lru_cache(maxsize=256)
def level_of(operator: str) -> int:
    """That of the longest built-in operator that it starts with."""
    return next(_LEVELS[operator[:n]] for n in (3, 2, 1) if operator[:n] in _LEVELS)


def group(parts: Sequence[Any]) -> ast.Expr:
    """The expression for operands that alternate with operator tokens."""
    operands: list[ast.Expr] = [parts[0]]
    operators: list[Token] = []

    def reduce_to(level: int) -> None:
        while operators and level_of(operators[-1].text) >= level:
            right = operands.pop()
            span = ast.join(operands[-1].span, right.span)
            operands[-1] = apply(span, operators.pop(), operands[-1], right)

    for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
        reduce_to(level_of(operator.text))
        operators.append(operator)
        operands.append(operand)
    reduce_to(0)
    return operands[0]


def function_named(span: Span, operator: Token) -> ast.Expr:
    """The function that an operator, or a name in backticks, stands for."""
    first, *members = operator.text.strip("`").split(".")
    function: ast.Expr = ast.Name(span, first)
    for member in members:
        function = ast.Field(span, function, member)
    return function


def apply(span: Span, operator: Token, left: ast.Expr, right: ast.Expr) -> ast.Expr:
    symbol, place = operator.text, operator.span(span.source)
    if operator.kind == "BACKTICKS":
        return ast.Call(span, function_named(place, operator), (left, right))
    if symbol == "|>":
        if isinstance(right, ast.Call):
            return ast.Call(right.span, right.function, (*right.arguments, left))
        return ast.Call(right.span, right, (left,))
    if symbol == "..":
        return ast.Slice(span, left, right)
    if symbol[0] == ".":
        if isinstance(left, ast.Slice) and left.start is not None:
            return ast.Range(span, symbol, left.start, left.stop, right)
        return ast.Range(span, symbol, left, None, right)
    if symbol == "**" and _is_negated(left):
        advice = Note("write `(-x) ** y` or `-(x ** y)`", kind="help")
        raise CompileError("a minus sign before `**` needs parentheses", span, [advice])
    return ast.Binary(span, ast.Name(place, symbol), left, right)


def _is_negated(operand: ast.Expr) -> bool:
    if isinstance(operand, ast.Number):
        return repr(operand.value).startswith("-")  # true of -0.0 too
    return isinstance(operand, ast.Unary) and operand.operator == "-"
