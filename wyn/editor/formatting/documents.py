"""Text with optional line breaks, and the printer that chooses among them.

A `Group` goes on one line if it fits. If not, all its own `Line`s break, and the groups inside it
decide for themselves.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from math import inf
from typing import TypeAlias

WIDTH = 100
_INDENT = 2
_OPERATOR_SYMBOLS = frozenset("+-*/%=!<>&^|")

Doc: TypeAlias = "str | Line | Remark | IfBroken | Row | Either"


@dataclass(frozen=True, slots=True)
class Line:
    """`flat` is its text where it does not break. Without one, it always does."""

    flat: str | None
    count: int = 1


LINE, SOFT, HARD, BLANK = Line(" "), Line(""), Line(None), Line(None, 2)


@dataclass(frozen=True, slots=True)
class Remark:
    """A comment after code. It ends its line at the next chance."""

    text: str


@dataclass(frozen=True, slots=True)
class IfBroken:
    text: str


class Row:
    """Documents in order. `lead` is the width before the first place where it can break."""

    __slots__ = ("can_break", "lead", "parts", "width")

    def __init__(self, *parts: Doc) -> None:
        self.parts = parts
        self.width: float = sum(map(width_of, parts))
        self.lead, self.can_break = 0, False
        for part in parts:
            lead, self.can_break = _lead_of(part)
            self.lead += lead
            if self.can_break:
                break


class Group(Row):
    __slots__ = ()


class Indent(Row):
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Either:
    """`first` if `needed` columns are left, and otherwise `second`. On one line they agree.

    If it `may_go_below`, the columns that count are those of a new, indented line.
    """

    needed: float
    first: Row
    second: Row
    may_go_below: bool = False


def width_of(doc: Doc) -> float:
    """On one line."""
    match doc:
        case str(text) | Line(str(text)):
            return len(text)
        case Row():
            return doc.width
        case Either():
            return doc.second.width
    return 0 if isinstance(doc, IfBroken) else inf


def _lead_of(doc: Doc) -> tuple[int, bool]:
    match doc:
        case str(text) | IfBroken(text):
            return len(text), False
        case Row():
            return doc.lead, doc.can_break
        case Either():
            return _lead_of(doc.second)
    return 0, isinstance(doc, Line)


def render(doc: Doc) -> str:
    page = _Page()
    pending: list[tuple[Doc, int, bool]] = [(doc, 0, True)]
    while pending:
        doc, indent, is_broken = pending.pop()
        match doc:
            case str():
                page.write(doc)
            case IfBroken(text):
                page.write(text * is_broken)
            case Remark(text):
                page.remark(text, indent)
            case Line(str(text)) if not (is_broken or page.remarks):
                page.write(text)
            case Line():
                page.end_line(doc.count, indent)
            case Either():
                taken = (
                    indent + _INDENT + _unbreakable(pending) if doc.may_go_below else page.column
                )
                has_room = not is_broken or taken + doc.needed <= WIDTH
                pending.append((doc.first if has_room else doc.second, indent, is_broken))
            case Row():
                if is_broken and isinstance(doc, Group):
                    is_broken = page.column + doc.width + _unbreakable(pending) > WIDTH
                indent += _INDENT * isinstance(doc, Indent)
                pending += [(part, indent, is_broken) for part in reversed(doc.parts)]
    page.end_line(1, 0)
    return "".join(f"{line}\n" for line in page.lines)


def _unbreakable(pending: list[tuple[Doc, int, bool]]) -> int:
    """The width of what must follow on the same line."""
    total = 0
    for doc, _, _ in reversed(pending):
        lead, can_break = _lead_of(doc)
        total += lead
        if can_break or total > WIDTH:
            break
    return total


@dataclass(slots=True)
class _Page:
    """Ending a line that is already ended adds nothing."""

    lines: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    _text: str = ""
    _indent: int = 0
    _wants_blank: bool = False

    @property
    def column(self) -> int:
        return self._indent + len(self._text)

    def write(self, text: str) -> None:
        if not self._text:
            text = text.lstrip(" ")
        elif text and _would_join(self._text[-1], text[0]):
            text = f" {text}"
        self._text += text

    def remark(self, text: str, indent: int) -> None:
        self.remarks.append(text)
        if len(self.remarks) > 1:
            self.end_line(1, indent)

    def end_line(self, count: int, indent: int) -> None:
        while self._text or self.remarks:
            if self._wants_blank and self.lines:
                self.lines.append("")
            words = filter(None, [self._text.rstrip(), *self.remarks[:1]])
            self.lines.append(" " * self._indent + "  ".join(words))
            self._text, self.remarks, self._wants_blank = "", self.remarks[1:], False
        self._indent = indent
        self._wants_blank |= count > 1


def _would_join(left: str, right: str) -> bool:
    """Whether two tokens would be read as one. The parser parts the `>>` after type arguments."""
    if left in _OPERATOR_SYMBOLS and right in _OPERATOR_SYMBOLS:
        return left + right != ">>"
    return left == "." and right in ".<>"
