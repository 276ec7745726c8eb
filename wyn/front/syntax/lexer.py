"""Splits source text into tokens."""

from __future__ import annotations

import re
from dataclasses import dataclass

from wyn.base.source import Source, Span

KEYWORDS = frozenset(
    (
        *("case", "def", "do", "else", "entry", "extern", "false", "for", "functor", "if"),
        *("import", "in", "include", "let", "local", "loop", "match", "module", "open", "sig"),
        *("then", "true", "type", "while", "with"),
    )
)
END = "$END"

_NAME = r"[A-Za-z_][A-Za-z0-9_']*"
_TOKEN = re.compile(
    rf"""[ \t\r\f\ufeff]*(?:
      (?P<newline>\n)
    | (?P<comment>--[^\n]*)
    | (?P<lifted>type[~^])
    | (?P<NAME>{_NAME})
    | (?P<punctuation>[()\[\]{{}},;]|\#\[|@\[|:>?|\?\?\?|\?|\.\.[.<>]?)
    | (?P<OPERATOR>@|(?:[+*/%=!><&^|]|-(?!-))+)
    | (?P<NUMBER>0[xXbB]\w*|(?:[0-9][0-9_]*(?:\.[0-9][0-9_]*)?|\.[0-9][0-9_]*)
                           (?:[eE][+-]?[0-9]+)?\w*)
    | (?P<FIELD>\.{_NAME})
    | (?P<CONSTRUCTOR>\#{_NAME})
    | (?P<STRING>"[^"\n]*")
    | (?P<BACKTICKS>`{_NAME}(?:\.{_NAME})*`)
    | (?P<other>.|\Z)
    )""",
    re.VERBOSE | re.ASCII,
)
_POSITION = re.compile(r"\.[0-9]+")
_POSITION_SECTION = re.compile(r"\.[0-9]+(?:\.[A-Za-z0-9_']+)*\s*\)")
_BEFORE_CONSTRUCTOR = re.compile(r"(?:\s|--[^\n]*\n)*#[A-Za-z_]")
_NO_BAR = r'(?>--[^\n]*|"[^"\n]*"|[^|()])'
_BAR_SECTION = re.compile(rf"(?:{_NO_BAR}|\({_NO_BAR}*\))*\)")
_OWN_KIND = frozenset(("=", "->", "-", "!", "*", "<", ">", "|", "["))
ENDS_OPERAND = frozenset(("NAME", "FIELD", "NUMBER", "CONSTRUCTOR", ")", "]", "}"))


@dataclass(slots=True)
class Token:
    """`kind` is the grammar's name for it: the text itself, for keywords and punctuation."""

    kind: str
    text: str
    line: int
    column: int

    def span(self, source: Source) -> Span:
        return Span(source, self.line, self.column, self.line, self.column + len(self.text))

    def split(self) -> tuple[Token, Token]:
        """An operator's first symbol and the rest, for the `>>` that closes two type arguments."""
        cut = 2 if self.text.startswith("->") and self.text != "->" else 1
        first, rest = self.text[:cut], self.text[cut:]
        return (
            Token(_operator_kind(first), first, self.line, self.column),
            Token(_operator_kind(rest), rest, self.line, self.column + cut),
        )


def _operator_kind(text: str) -> str:
    return text if text in _OWN_KIND else "OPERATOR"


def tokenize(text: str, line: int = 1) -> list[Token]:
    """The tokens of `text`, which starts on `line`. A stray character is a token of its own."""
    tokens: list[Token] = []
    position = line_start = 0
    while True:
        found = _TOKEN.match(text, position)
        assert found is not None and found.lastgroup is not None
        kind, position = found.lastgroup, found.end()
        word = found[kind]
        start = position - len(word)
        if kind == "NAME":
            if word in KEYWORDS or word == "_":
                kind = word
        elif kind == "punctuation":
            kind = word
        elif kind == "newline":
            line, line_start = line + 1, position
            continue
        elif kind == "comment":
            continue
        elif kind == "OPERATOR":
            kind = _bar_kind(text, position, tokens) if word == "|" else _operator_kind(word)
        elif kind == "NUMBER":
            if word[0] == "." and _is_position(text, start, tokens):
                kind, word = "FIELD", _POSITION.findall(word)[0]
                position = start + len(word)
        elif kind == "lifted":
            kind = "type"
        elif not word:
            last = tokens[-1] if tokens else Token(END, "", 1, 1)
            return [*tokens, Token(END, "", last.line, last.column + len(last.text))]
        elif word == ".":
            kind = word
        tokens.append(Token(kind, word, line, start - line_start + 1))


def _bar_kind(text: str, position: int, before: list[Token]) -> str:
    """A `|` separates constructors, starts a section such as `(| 1)`, or is a plain bar."""
    if _BEFORE_CONSTRUCTOR.match(text, position):
        return "_SUM_BAR"
    if before and before[-1].kind == "(" and _BAR_SECTION.match(text, position):
        return "OPERATOR"
    return "|"


def _is_position(text: str, start: int, before: list[Token]) -> bool:
    """Whether the `.1` at `start` is a field, as in `t.1` and `(.1)`, and not a number."""
    previous, earlier, *_ = [token.kind for token in before[:-3:-1]] + ["", ""]
    if previous == "(" and _POSITION_SECTION.match(text, start):
        is_operand = earlier in ("OPERATOR", "*", "-", "<", ">") and before[-2].text != "|>"
        return not (is_operand or earlier in ENDS_OPERAND)
    return previous in ENDS_OPERAND or previous == "with"
