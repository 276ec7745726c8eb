"""A program that is given a piece at a time, as at a prompt or in a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wyn.base.source import Source
from wyn.front.syntax import ast, parse_program
from wyn.front.syntax.parser import parse_expression
from wyn.front.types.boundary import CheckedEntry
from wyn.front.types.modules import Checker
from wyn.front.types.scopes import Module, Space

VALUE = "it"
"""The function, of no parameters, that a cell which is an expression declares."""


class Cell(NamedTuple):
    """Plain data, so that it can be part of a cache key or a pickle."""

    name: str
    text: str
    directory: str
    is_expression: bool = False


def check_cells(checker: Checker, cells: Sequence[Cell]) -> dict[str, CheckedEntry]:
    """The last cell's entries. Each cell can call what those before it define, entries too."""
    scope = Module(parent=checker.library)
    entries: dict[str, CheckedEntry] = {}
    former_entries: list[object] = []
    for number, cell in enumerate(cells, 1):
        source = Source(cell.name, cell.text)
        checker.directories[source] = Path(cell.directory)
        for node in [_as_function(source)] if cell.is_expression else parse_program(source):
            if isinstance(node, ast.Definition) and node.keyword == "entry" and number < len(cells):
                # As in a file, an entry leaves a function of its name in reach.
                if scope.find(Space.VALUE, node.name) in (None, *former_entries):
                    former_entries += checker.add(_as_def(node), scope, None).values()
            else:
                checker.add(node, scope, entries)
    checker.scope = scope
    return entries


def _as_def(entry: ast.Definition) -> ast.Definition:
    parameters = tuple(replace(each, attributes=()) for each in entry.parameters or ())
    return replace(entry, keyword="def", attributes=(), parameters=parameters)


def _as_function(source: Source) -> ast.Definition:
    body = parse_expression(source)
    return ast.Definition(body.span, "def", (), VALUE, (), (), None, body)
