"""The names in a piece of source, and what the checker took each to be."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from wyn.base.source import Span
from wyn.front.syntax.lexer import Token
from wyn.front.types import core
from wyn.front.types.mentions import Mention
from wyn.front.types.model import Type

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_']*")
_OPERATORS = ("OPERATOR", "-", "!", "*", "<", ">", "|", "_SUM_BAR", "@[")


class Word(NamedTuple):
    """A name or an operator."""

    line: int
    column: int
    text: str

    @property
    def end(self) -> int:
        return self.column + len(self.text)


class Use(NamedTuple):
    """`meaning` is a `Local`, or a member of a module. A value has the `type` of this use."""

    meaning: object
    type: Type | None
    declares: bool = False


def words_of(tokens: Iterable[Token]) -> list[Word]:
    words = []
    for token in tokens:
        if token.kind == "NAME" or token.kind in _OPERATORS:
            words.append(Word(token.line, token.column, token.text.rstrip("[")))
        elif token.kind in ("FIELD", "BACKTICKS"):
            found = NAME.finditer(token.text)
            words += [Word(token.line, token.column + each.start(), each[0]) for each in found]
    return words


def uses_in(words: Sequence[Word], mentions: Iterable[Mention]) -> dict[Word, list[Use]]:
    """A word has several in a functor, and as a loop's state that starts from its outer value."""
    uses: dict[Word, list[Use]] = {}
    for span, meaning, name, declares in mentions:
        type_ = meaning.type if isinstance(meaning, core.Expr | core.Local) else None
        match meaning:
            case core.Variable(local=named) | core.Reference(definition=named):
                span, meaning, name = meaning.span, named, named.name
            case core.Field():
                span, name = meaning.span, meaning.name
            case core.Expr():
                continue
        if found := _spelling(words, span, name):
            uses.setdefault(found[0 if declares else -1], []).append(Use(meaning, type_, declares))
    return uses


def declared_word(span: Span, name: str) -> Word:
    """Where a declaration has its name, or else where it starts."""
    line = _lines(span.source.text)[span.line - 1]
    found = re.compile(rf"(?<![\w']){re.escape(name)}(?![\w'])").search(line, span.column - 1)
    return Word(span.line, found.start() + 1, name) if found else Word(span.line, span.column, "")


@lru_cache(maxsize=64)
def _lines(text: str) -> list[str]:
    return text.split("\n")


def _spelling(words: Sequence[Word], span: Span, name: str) -> list[Word]:
    start = bisect_left(words, (span.line, span.column))
    stop = bisect_left(words, (span.end_line, span.end_column), start)
    return [word for word in words[start:stop] if word.text == name]
