"""What may be typed at the cursor, and the signature of the call that it is in."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from wyn.editor.language.descriptions import Description, Heading, describe, heading
from wyn.editor.language.document import Checked, Document
from wyn.editor.language.navigation import uses_of, word_at
from wyn.editor.language.words import NAME
from wyn.front.syntax.lexer import KEYWORDS
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.display import show
from wyn.front.types.scopes import EntryName, Lazy, Module, Space

_BEFORE_CURSOR = re.compile(rf"(?:(?<!\.)(?P<dot>\.))?(?P<begun>{NAME.pattern})?$")
_MODULE_PATH = re.compile(rf"(?<![\w'.])(?:{NAME.pattern}\.)*{NAME.pattern}$")
_KINDS = {Space.VALUE: "function", Space.TYPE: "type", Space.MODULE: "module"}


class Suggestion(NamedTuple):
    """The library is checked only as it is used, so a `meaning` may still be `Lazy`."""

    name: str
    kind: str
    meaning: Any = None

    def describe(self, document: Document) -> Description:
        if self.kind in ("field", "keyword"):
            return Description(self.meaning or self.name)
        meaning = self.meaning.force() if isinstance(self.meaning, Lazy) else self.meaning
        return describe(document, meaning, self.name)


class CallHelp(NamedTuple):
    heading: Heading
    documentation: str
    argument: int


def suggestions(document: Document, line: int, column: int) -> list[Suggestion]:
    """Nearest first. The editor picks those that match what has been typed."""
    before = "".join(document.text.split("\n")[line - 1 : line])[: column - 1]
    found, checked = _BEFORE_CURSOR.search(before), document.at(line)
    if found is None or "--" in before or before.count('"') % 2:
        return []
    scope = document.scope_of(checked)
    if found["dot"]:
        fields = checked and _fields(checked, line - checked.piece.shift, found.start() + 1)
        module = _module_named(scope, before[: found.start()])
        return fields or (_members(module) if module else [])
    nearby = _declared_before(checked, line, found.start() + 1) if checked else []
    members = [each for level in scope.chain() for each in _members(level)]
    every = [*nearby, *members, *(Suggestion(word, "keyword") for word in sorted(KEYWORDS))]
    distinct: dict[str, Suggestion] = {}
    for each in every:
        distinct.setdefault(each.name, each)
    return list(distinct.values())


def _members(module: Module) -> list[Suggestion]:
    return [
        Suggestion(name, _KINDS.get(space, "module type"), meaning)
        for (space, name), meaning in module.members.items()
        if NAME.fullmatch(name) and not isinstance(meaning, EntryName)
    ]


def _module_named(scope: Module, text: str) -> Module | None:
    """The module whose path `text` ends with."""
    path = _MODULE_PATH.search(text)
    found: object = scope if path else None
    for name in path[0].split(".") if path else ():
        found = found.find(Space.MODULE, name) if isinstance(found, Module) else None
    return found if isinstance(found, Module) else None


def _fields(checked: Checked, line: int, column: int) -> list[Suggestion]:
    """Those of the expression that ends at a column."""
    for span, meaning, _, _ in checked.mentions:
        is_here = span.source is checked.piece.source and span.end_line == line
        if is_here and span.end_column == column and isinstance(meaning, core.Expr):
            match type_ := t.resolve(meaning.type):
                case t.Record():
                    pairs = list(zip(type_.labels, type_.parts, strict=True))
                case t.Vector((int(size), element)):
                    pairs = [(name, element) for name in "xyzw"[:size]]
                case _:
                    continue
            return [Suggestion(name, "field", f"{name}: {show(part)}") for name, part in pairs]
    return []


def _declared_before(checked: Checked, line: int, column: int) -> list[Suggestion]:
    """The variables of the definition at the cursor, and the earlier members of its module."""
    cursor, found = (line - checked.piece.shift, column), list[Suggestion]()
    is_own = True
    for word, uses in sorted(checked.uses.items(), reverse=True):
        for meaning, _, declares in uses if word[:2] < cursor else ():
            if declares and isinstance(meaning, core.Local):
                found += [Suggestion(word.text, "variable", meaning)] * is_own
            elif declares:
                found += [Suggestion(word.text, "function", meaning)] * (not is_own)
                is_own = False
    return [each for each in found if not isinstance(each.meaning, Module)]


@dataclass(slots=True)
class _Bracket:
    callee: tuple[int, int] | None  # where the function's name ends
    commas: int = 0
    is_in_lambda_parameters: bool = False


def call_help(document: Document, line: int, column: int) -> CallHelp | None:
    if (checked := document.at(line)) is None:
        return None
    for bracket in reversed(_open_brackets(checked, (line - checked.piece.shift, column))):
        if bracket.callee is None:
            continue
        hit = word_at(document, bracket.callee[0] + checked.piece.shift, bracket.callee[1])
        for meaning, _, declares in uses_of(document, hit) if hit else ():
            if hit and not declares and isinstance(meaning, core.Definition | core.Local):
                documentation = describe(document, meaning, hit.word.text).documentation
                return CallHelp(heading(meaning, hit.word.text), documentation, bracket.commas)
    return None


def _open_brackets(checked: Checked, cursor: tuple[int, int]) -> list[_Bracket]:
    brackets, tokens = [_Bracket(None)], checked.piece.tokens
    for before, token in pairwise(tokens):
        if (token.line, token.column) >= cursor:
            break
        innermost = brackets[-1]
        if token.kind[-1] in "([{":
            is_call = token.kind == "(" and before.kind in ("NAME", "FIELD")
            end = before.line, before.column + len(before.text)
            brackets.append(_Bracket(end if is_call else None))
        elif token.kind in (")", "]", "}") and len(brackets) > 1:
            brackets.pop()
        elif token.text == "|":
            innermost.is_in_lambda_parameters = before.kind in ("(", ",")
        elif token.kind == "," and not innermost.is_in_lambda_parameters:
            innermost.commas += 1
    return brackets
