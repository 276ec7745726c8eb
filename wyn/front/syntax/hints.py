"""Words for a syntax error, with advice for habits from other languages."""

from __future__ import annotations

import re
from dataclasses import dataclass

from wyn.base.source import Source
from wyn.errors import CompileError, Location, Note
from wyn.front.syntax.lexer import END, ENDS_OPERAND, KEYWORDS, Token

_LAMBDA = "a lambda is written `|x| x + 1`"
_COMMENT = "a comment starts with `--`"
_AXIS = (
    "there are no keyword arguments: `map(sum, m)` sums each row, and `map(sum, transpose(m))` "
    "each column"
)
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
    ";": "there are no semicolons: chain steps with `let x = … in …`",
    '"': "this string is not closed on its line",
    "~": "`!` complements an integer",
    "@": "a vector is written `@[x, y, z]`, and a matrix product `a @ b`",
    "=>": "write `->` after the pattern of a `case`, and a lambda as `|x| x + 1`",
}
_WANTED = (  # each with tokens that tell it from those after it
    ({"def", "OPERATOR"}, "an operator or a declaration"),
    ({"def"}, "a declaration"),
    ({"if"}, "an expression"),
    ({"_"}, "a pattern"),
    ({"*", "NAME"}, "a type"),
)
_MILESTONES = ("=", "->", "in", "then", "else", "do", "for", "while", "case", ",", ")", "]", "}")
_PYTHON_SLICE = re.compile(r"\[[^\[\](){}]*:[^\[\](){}]*\]")
SLICE_ADVICE = "a slice is written `a[i..j]`, which excludes `j`, or with a step `a[i..j; 2]`"


@dataclass(frozen=True, slots=True)
class Stop:
    """Where the parser stopped. `expected` has the tokens that may stand there."""

    previous: Token
    token: Token
    following: Token
    expected: set[str]
    open_bracket: Token | None


def syntax_error(source: Source, stop: Stop) -> CompileError:
    token, bracket = stop.token, stop.open_bracket
    message = f"expected {_wanted(stop.expected)}, found {_described(token)}"
    notes = []
    if advice := _habit(source.line(token.line), stop) or _slip(stop):
        notes = [Note(advice, kind="help")]
    elif bracket and stop.expected & {")", "]", "}"} and token.kind not in ("NAME", "NUMBER"):
        notes = [Note(f"this `{bracket.text}` is still open", Location.of(bracket.span(source)))]
    return CompileError(message, token.span(source), notes)


def _described(token: Token) -> str:
    if token.kind == END:
        return "the end of the file"
    if token.text.isascii() and token.text.isprintable():
        return f"`{token.text}`"
    return f"the character U+{ord(token.text[0]):04X}"


def _wanted(expected: set[str]) -> str:
    for tokens, description in _WANTED:
        if tokens <= expected:
            return description
    symbols = [symbol for symbol in _MILESTONES if symbol in expected]
    if "NAME" in expected:
        return "a name"
    if not symbols and "OPERATOR" in expected:
        return "an operator"
    symbols = symbols or sorted(expected)
    return " or ".join("a file name" if s == "STRING" else f"`{s}`" for s in symbols)


def _habit(line: str, stop: Stop) -> str | None:
    """Advice for what is right in some other language."""
    previous, token = stop.previous, stop.token
    if line.lstrip().startswith(("//", "/*")) or token.text == "#":
        return _COMMENT
    if token.kind == ".." and previous.kind == "..":
        return SLICE_ADVICE
    if token.text in _STRAYS:
        return _STRAYS[token.text]
    if token.kind == "CONSTRUCTOR" and previous.line < token.line:
        return _COMMENT
    for word in (previous.text, token.text):
        if word in _HABITS:
            return _HABITS[word]
    if ":" in (token.text, previous.text) and _PYTHON_SLICE.search(line):
        return SLICE_ADVICE
    if previous.kind == "." and line[: previous.column - 1][-1:].isdigit():
        return "a decimal needs a digit after its point, as in `1.0`"
    if token.kind in (":", "->") and previous.kind == ")" and {"*", "NAME"} <= stop.expected:
        return "the result type follows the parameters directly: `def f(x: i32) i32 = …`"
    if token.kind == "=" and previous.kind == "NAME" and _is_keyword_argument(line, stop):
        return _AXIS if previous.text in ("axis", "dim") else "arguments go by position alone"
    if token.kind == "for":
        return "a loop is written `loop x = start for i < n do …`; `map(f, xs)` builds an array"
    if token.kind == "if" and previous.kind in ENDS_OPERAND and previous.line == token.line:
        return "a choice is written `if c then a else b`"
    if token.kind in ("NAME", "NUMBER") and previous.kind == "NAME" and previous.line == token.line:
        return f"arguments go in parentheses: `{previous.text}({token.text})`"
    return None


def _is_keyword_argument(line: str, stop: Stop) -> bool:
    before = line[: stop.previous.column - 1].rstrip()
    return "," in stop.expected and ")" in stop.expected and before[-1:] in ("", ",", "(")


def _slip(stop: Stop) -> str | None:
    token, expected = stop.token, stop.expected
    is_bound = stop.following.kind in ("=", ":", ",", ")")
    if token.kind in KEYWORDS and "NAME" in expected and is_bound:
        return f"`{token.text}` is a keyword, so it cannot be a name"
    if token.kind == "let" and "def" in expected:
        return "a constant is declared with `def`"
    if token.kind == "=" and "OPERATOR" in expected:
        return "`==` compares, `let x = … in …` binds, and `a with [i] = v` updates"
    if "else" in expected:
        return "every `if` needs an `else`"
    if {"in", "let"} <= expected and "if" not in expected:
        return "the last `let` needs `in` before the result"
    return None
