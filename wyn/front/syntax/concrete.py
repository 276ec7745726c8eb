"""The concrete syntax tree, which keeps every token, for tools that rewrite source."""

from __future__ import annotations

from dataclasses import dataclass

from wyn.base.source import Span
from wyn.front.syntax.lexer import Token


@dataclass(slots=True, eq=False)
class Tree:
    """One use of a rule. Its `kind` is the rule's action or, if it has none, its symbol."""

    kind: str
    parts: tuple[Tree | Token, ...]


def tree(kind: str, _: Span, *parts: Tree | Token) -> Tree:
    return Tree(kind, parts)
