"""Finds the comments and blank lines between tokens, and hands each out once."""

from __future__ import annotations

from collections.abc import Sequence

from wyn.editor.formatting.documents import BLANK, HARD, Doc, Remark
from wyn.front.syntax.lexer import Token

_SPACE = " \t\r\f\ufeff"


class Comments:
    """One on a line of its own belongs to the next token, and any other to the token before it."""

    def __init__(self, text: str, tokens: Sequence[Token]) -> None:
        lines = text.split("\n")
        last_on = {token.line: token for token in tokens}
        first_on = {token.line: token for token in reversed(tokens)}
        self.texts: list[str] = []
        self._above: dict[int, list[Doc]] = {}
        self._after: dict[int, Remark] = {}
        self._follows_blank: set[int] = set()
        waiting: list[Doc] = []
        is_apart = False
        for number, line in enumerate(lines, 1):
            last = last_on.get(number)
            comment = line[last.column - 1 + len(last.text) if last else 0 :].strip(_SPACE)
            self.texts += [comment] * bool(comment)
            if last is not None:
                first = id(first_on[number])
                self._above[first] = [HARD, *waiting] if waiting else []
                if is_apart:
                    self._follows_blank.add(first)
                if comment:
                    self._after[id(last)] = Remark(comment)
                waiting, is_apart = [], False
            elif comment:
                waiting += [comment, HARD]
            elif waiting:
                waiting[-1] = BLANK
            else:
                is_apart = True
        self.at_end: list[Doc] = [BLANK if is_apart else HARD, *waiting]

    def above(self, token: Token) -> list[Doc]:
        return self._above.pop(id(token), [])

    def after(self, token: Token) -> list[Doc]:
        return [remark] if (remark := self._after.pop(id(token), None)) else []

    def break_before(self, token: Token) -> Doc:
        """A line break, with a blank line if the author left any above the token's comments."""
        return BLANK if id(token) in self._follows_blank else HARD
