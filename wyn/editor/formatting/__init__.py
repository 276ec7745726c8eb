"""The formatter. It changes only white space, and the optional comma at the end of a list."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from wyn.base.source import Source
from wyn.base.stack import on_deep_stack
from wyn.editor.formatting.comments import Comments
from wyn.editor.formatting.documents import render
from wyn.editor.formatting.layout import lay_out
from wyn.errors import InternalError
from wyn.front.syntax import parse_program
from wyn.front.syntax.concrete import Tree
from wyn.front.syntax.lexer import Token
from wyn.front.syntax.parser import parse_concrete

__all__ = ["format_source"]

_MOST_ROUNDS = 8


@on_deep_stack
def format_source(source: Source) -> str:
    """Raises the syntax errors, if there are any."""
    parse_program(source)
    original = None
    # A comment may move past a comma or bracket, and from there affect the layout differently.
    for _ in range(_MOST_ROUNDS):
        tree = _simplified(parse_concrete(source))
        tokens = list(_tokens(tree))
        comments = Comments(source.text, tokens)
        content = _without_final_commas(tokens), sorted(comments.texts)
        if content != (original := original or content):
            break
        text = render(lay_out(tree, comments))
        if text == source.text:
            return text
        source = Source(source.name, text)
    raise InternalError(f"internal error: {source.name} cannot be formatted without changing it")


def _simplified(tree: Tree) -> Tree:
    """Without empty rules, and without chains of one operand."""
    parts: list[Tree | Token] = []
    for part in tree.parts:
        if isinstance(part, Token):
            parts.append(part)
        elif (inner := _simplified(part)).parts:
            parts += inner.parts if inner.kind == "chain" and len(inner.parts) == 1 else [inner]
    return Tree(tree.kind, tuple(parts))


def _tokens(tree: Tree) -> Iterator[Token]:
    pending: list[Tree | Token] = [tree]
    while pending:
        if isinstance(part := pending.pop(), Token):
            yield part
        else:
            pending += reversed(part.parts)


def _without_final_commas(tokens: list[Token]) -> list[tuple[str, str]]:
    pairs = pairwise([*((token.kind, token.text) for token in tokens), ("", "")])
    return [each for each, (after, _) in pairs if each[0] != "," or after not in (*")]}>",)]
