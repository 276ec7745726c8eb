"""Lets an editor hear what the checker takes each name and expression to be."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from wyn.base.source import Span


class Mention(NamedTuple):
    """`meaning` is a `core.Expr`, with no name, or what `name` stands for within `span`."""

    span: Span
    meaning: object
    name: str
    declares: bool


_heard: ContextVar[list[Mention] | None] = ContextVar("mentions", default=None)


def mention(span: Span, meaning: object, name: str = "", *, declares: bool = False) -> None:
    if (heard := _heard.get()) is not None:
        heard.append(Mention(span, meaning, name, declares))


@contextmanager
def listening() -> Iterator[list[Mention]]:
    heard: list[Mention] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)
