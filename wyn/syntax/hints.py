"""Words for a syntax error, with advice for habits from other languages."""

from __future__ import annotations

import re

from wyn.errors import CompileError, Note
from wyn.source import Source
from wyn.syntax.lexer import END, ENDS_OPERAND, KEYWORDS, Token

_LAMBDA = "a lambda is written `|x| x + 1`"
_COMMENT = "a comment starts with `--`"
_HABITS = {
    "lambda": _LAMBDA,
    "fn": "a function is declared as `def f(x: i32) i32 = x + 1`",
    "return": "there is no `return`: a function's body is its result",
    "elif": "write `else if`",
    "and": "write `&&` for `and`",
    "or": "write `||` for `or`",
    "not": "write `!` for `not`",
    "val": "a signature lists a value as `sig name: type`",
}
_STRAYS = {
    "\\": _LAMBDA,
    "#": _COMMENT,
    "//": _COMMENT,
    "/*": _COMMENT,
    ";": "there are no semicolons: chain steps with `let x = … in …`",
    '"': "this string is not closed on its line",
    "~": "`!` complements an integer",
    "@": "a vector is written `@[x, y, z]`, and a matrix product `linalg.matmul(a, b)`",
    "=>": "write `->` after the pattern of a `case`, and a lambda as `|x| x + 1`",
}
_WANTED = (
    ("if", "an expression"),
    ("simple_pattern:", "a pattern"),
    ("simple_type:", "a type"),
)
_OPENERS = {")": "(", "]": "[", "}": "{"}


def syntax_error(
    source: Source, token: Token, previous: Token, following: Token, expected: set[str]
) -> CompileError:
    """The error for finding `token` where only the grammar symbols `expected` may stand."""
    found = "the end of the file" if token.kind == END else _quoted(token)
    wanted = _wanted(expected)
    message = f"expected {wanted}, found {found}" if wanted else f"unexpected {found}"
    if token.kind == END and not wanted:
        message = "the file ends too soon"
    advice = _advice(source, token, previous, following, expected)
    return CompileError(message, token.span(source), [Note(advice, kind="help")] if advice else [])


def _quoted(token: Token) -> str:
    if token.text.isascii() and token.text.isprintable():
        return f"`{token.text}`"
    return f"character U+{ord(token.text[0]):04X}"


def _wanted(expected: set[str]) -> str | None:
    if {"def", "entry", "module"} <= expected and not expected & {"(", "OPERATOR", "with"}:
        return "a declaration"
    for symbol, description in _WANTED:
        if symbol in expected:
            return description
    tokens = sorted(s for s in expected if s in KEYWORDS or s == "NAME" or not re.search(r"\w", s))
    if not 0 < len(tokens) <= 4:
        return None
    return " or ".join("a name" if token == "NAME" else f"`{token}`" for token in tokens)


def _advice(
    source: Source, token: Token, previous: Token, following: Token, expected: set[str]
) -> str | None:
    line = source.line(token.line)
    if token.text in _STRAYS:
        return _STRAYS[token.text]
    if token.kind == "CONSTRUCTOR" and previous.line < token.line:
        return _COMMENT
    if previous.text == "//" and line.lstrip().startswith("//"):
        return _COMMENT
    for word in (previous.text, token.text):
        if word in _HABITS:
            return _HABITS[word]
    if re.search(r"\[[^\[\](){}]*:[^\[\](){}]*\]", line) and {":", "]"} & {
        token.text,
        previous.text,
    }:
        return "a slice is written `a[i..j]`"
    if previous.kind == "." and line[: previous.column - 1][-1:].isdigit():
        return "a decimal needs a digit after its point, as in `1.0`"
    if token.kind in (":", "->") and previous.kind == ")" and "simple_type:" in expected:
        return "the result type follows the parameters directly: `def f(x: i32) i32 = …`"
    if token.kind in KEYWORDS and "NAME" in expected and following.kind in ("=", ":", ",", ")"):
        return f"`{token.text}` is a keyword, so it cannot be a name"
    if token.kind == "let" and "def" in expected:
        return "a constant is declared with `def`"
    if token.kind == "for":
        return "a loop is written `loop x = start for i < n do …`; `map(f, xs)` builds an array"
    if token.kind == "=" and previous.kind in ENDS_OPERAND:
        return "`==` compares, `let x = … in …` binds, and `a with [i] = v` updates"
    if token.kind == "if" and previous.kind in ENDS_OPERAND:
        return "a choice is written `if c then a else b`"
    if token.kind in ("NAME", "NUMBER") and previous.kind == "NAME" and previous.line == token.line:
        return f"arguments go in parentheses: `{previous.text}({token.text})`"
    if "else" in expected and "then" not in expected:
        return "every `if` needs an `else`"
    if "in" in expected and "let" in expected and "then" not in expected:
        return "the last `let` needs `in` before the result"
    return None
