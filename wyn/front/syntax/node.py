"""The base of every tree node in the front end."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import dataclass_transform

from wyn.base.source import Span


@dataclass_transform(eq_default=False)
@dataclass(eq=False, repr=False)
class _Dataclasses:
    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` makes one, slowly
        dataclass(cls, eq=False, repr=False)


class Node(_Dataclasses):
    """A subclass is a dataclass that compares by identity, with its span as the first field."""

    span: Span


def words_in(node: Node) -> set[str]:
    """Every name and operator in a tree."""
    words, pending = set(), list[object]([node])
    while pending:
        match pending.pop():
            case str(word):
                words.add(word)
            case Node() as inner:
                pending += (value for name, value in vars(inner).items() if name != "span")
            case tuple() | list() | deque() as items:
                pending += items
    return words
