"""Source text in which every generated expression is marked, so that it can be swapped for another.

A marked expression is `«simplest¦text»`. Two with the same `simplest` have the same type.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

_MARK = re.compile(r"«([^¦]*)¦|»")


@dataclass(frozen=True, slots=True)
class Marked:
    start: int
    stop: int
    simplest: str


def mark(simplest: str, text: str) -> str:
    return f"«{simplest}¦{text}»"


def unmarked(text: str) -> str:
    return _MARK.sub("", text)


def expressions(text: str) -> list[Marked]:
    """In order of where they start."""
    found, opened = [], []
    for match in _MARK.finditer(text):
        if match[1] is not None:
            opened.append(match)
        else:
            opening = opened.pop()
            found.append(Marked(opening.start(), match.end(), opening[1]))
    return sorted(found, key=lambda expression: expression.start)


def replacements(text: str, target: Marked) -> Iterator[str]:
    """`text`, with `target` replaced by each shorter expression of its type, shortest first."""
    whole = text[target.start : target.stop]
    inner = [whole[e.start : e.stop] for e in expressions(whole) if e.simplest == target.simplest]
    candidates = dict.fromkeys([mark(target.simplest, target.simplest), *inner])
    for candidate in sorted(candidates, key=lambda each: len(unmarked(each))):
        if len(unmarked(candidate)) < len(unmarked(whole)):
            yield text[: target.start] + candidate + text[target.stop :]
