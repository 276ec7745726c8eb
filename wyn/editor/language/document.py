"""A file that is being edited. Only the declarations that a change reaches are checked again."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from wyn.base.source import Source, Span
from wyn.base.stack import on_deep_stack
from wyn.editor.language.excerpts import Excerpt, cut, parse_up_to
from wyn.editor.language.interfaces import carried_over
from wyn.editor.language.words import Use, Word, uses_in, words_of
from wyn.errors import CompileError, Error
from wyn.front.syntax import ast, parse_program
from wyn.front.syntax.files import read_source
from wyn.front.syntax.lexer import Token, tokenize
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.boundary import CheckedEntry
from wyn.front.types.library import library_directory, library_scope
from wyn.front.types.lookup import AlreadyReported
from wyn.front.types.mentions import Mention, listening
from wyn.front.types.modules import Checker
from wyn.front.types.scopes import Key, Module, Space
from wyn.front.warnings import find_warnings

_NAMED = re.compile(r"\b(?:def|extern)\s+([A-Za-z_][\w']*)")

library_declarations: dict[tuple[int, str], Span] = {}
"""By the identity of each meaning, and its name. The library is checked once in a process."""


class Place(NamedTuple):
    """A stretch of one line of a file, as it is now. Lines and columns count from 1."""

    path: Path
    line: int
    column: int
    length: int


@dataclass(eq=False)
class Piece:
    """A top-level declaration. Its spans are those of the text that it was parsed from."""

    source: Source
    excerpt: Excerpt
    declarations: tuple[ast.Declaration, ...]
    syntax_errors: list[CompileError]
    shift: int = 0  # how many lines it has moved down since

    @cached_property
    def tokens(self) -> list[Token]:
        return tokenize(self.excerpt.text, self.excerpt.line)[:-1]

    @cached_property
    def words(self) -> list[Word]:
        return words_of(self.tokens)

    @cached_property
    def names(self) -> list[str]:
        return list({word.text for word in self.words})


@dataclass(eq=False)
class Checked:
    """It holds while the `inputs` do: the identities of all that each of its names may mean."""

    piece: Piece
    inputs: list[object]
    members: dict[Key, Any] = field(default_factory=dict)
    entries: dict[str, CheckedEntry] = field(default_factory=dict)
    definitions: list[core.Definition] = field(default_factory=list)
    errors: list[CompileError] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    breaks_scope: bool = False
    is_doubtful: bool = False  # it has an error that follows from another, and is not shown
    warnings: list[Error] | None = None  # found only when they are asked for

    @property
    def own(self) -> dict[Key, core.Definition]:
        """The definitions that it makes itself, and does not open."""
        names = {node.name for node in self.piece.declarations if isinstance(node, ast.Definition)}
        found = {(Space.VALUE, name): self.members.get((Space.VALUE, name)) for name in names}
        return {key: each for key, each in found.items() if isinstance(each, core.Definition)}

    @cached_property
    def uses(self) -> dict[Word, list[Use]]:
        own = (each for each in self.mentions if each.span.source is self.piece.source)
        return uses_in(self.piece.words, own)


class Document:
    """`unsaved` gives the text of another file, if the editor has it open."""

    def __init__(self, path: Path, unsaved: Callable[[Path], str | None] = lambda _: None) -> None:
        self.path, self.text = path, ""
        self.checked: list[Checked] = []
        self._unsaved = unsaved
        self._imported: dict[Path, Module | None] = {}
        self._imported_texts: dict[Path, str | None] = {}
        self._shifts: dict[Source, int] = {}

    def update(self, text: str) -> None:
        if any(self._text_of(path) != old for path, old in self._imported_texts.items()):
            self.checked, self._imported, self._imported_texts = [], {}, {}
        elif text == self.text:
            return
        self._check(text)

    def problems(self) -> list[tuple[Checked, Error]]:
        """The library may do what a program may not, so only its syntax is judged."""
        if self.path.is_relative_to(library_directory()):
            return [(each, error) for each in self.checked for error in each.piece.syntax_errors]
        self._find_warnings()
        return [(c, error) for c in self.checked for error in (*c.errors, *(c.warnings or ()))]

    def at(self, line: int) -> Checked | None:
        k = bisect_right(self.checked, line, key=lambda c: c.piece.excerpt.line + c.piece.shift)
        return self.checked[k - 1] if k else None

    def scope_of(self, checked: Checked | None) -> Module:
        """What a piece can use or, with none, what the whole file declares."""
        scope = Module(parent=library_scope())
        for each in self.checked[: self.checked.index(checked) if checked else None]:
            scope.members.update(each.members)
        return scope

    def place(self, source: Source, word: Word) -> Place:
        line = word.line + self._shifts.get(source, 0)
        return Place(path_of(source), line, word.column, len(word.text))

    def lines_above(self, span: Span) -> list[str]:
        """Those of the file as it is now, nearest first."""
        text = self.text if span.source in self._shifts else span.source.text
        return text.split("\n")[: span.line + self._shifts.get(span.source, 0) - 1][::-1]

    @on_deep_stack
    def _find_warnings(self) -> None:
        """Finding them runs code, so nothing that it calls may have an error."""
        faulty: set[str] = set()
        for each in self.checked:
            if each.errors or each.is_doubtful or not faulty.isdisjoint(each.piece.names):
                faulty.update(name for _, name in each.members)
                each.warnings = None
            elif each.warnings is None:
                each.warnings = list(find_warnings(each.definitions))

    @on_deep_stack
    def _check(self, text: str) -> None:
        pieces = list(self._pieces(text))
        kept = {old for _, old in pieces}
        edited = {k: v for old in self.checked if old not in kept for k, v in old.own.items()}
        scope, entries = Module(parent=library_scope()), dict[str, CheckedEntry]()
        meanings: dict[str, tuple[int, ...]] = {}
        changed: set[str] = set()  # the names whose code is not as it was, if only in a callee
        results = []
        for piece, old in pieces:
            inputs: list[object] = [scope.is_broken, *map(meanings.get, piece.names)]
            if old is not None and old.inputs == inputs:
                checked = old
                scope.is_broken |= old.breaks_scope
                entries.update(old.entries)
            else:
                if piece.shift:  # Errors are to have the lines of today's text.
                    moved = Excerpt(piece.excerpt.line + piece.shift, piece.excerpt.text)
                    piece = self._parse(text, moved)
                checked = self._check_piece(Checked(piece, inputs), scope, entries)
                former = old.own if old else edited
                for key, new in checked.own.items():
                    checked.members[key] = carried_over(former.pop(key, None), new)
            scope.members.update(checked.members)
            if checked is not old or not changed.isdisjoint(piece.names):
                checked.warnings = None
                changed.update(name for _, name in checked.members)
            for name in checked.entries:
                meanings[name] = (*meanings.get(name, ()), 0)
            for (_, name), meaning in checked.members.items():
                meanings[name] = (*meanings.get(name, ()), id(meaning))
            results.append(checked)
        self.text, self.checked = text, results
        self._shifts = {each.piece.source: each.piece.shift for each in results}

    def _pieces(self, text: str) -> Iterator[tuple[Piece, Checked | None]]:
        """Each with what was found for the same text before."""
        earlier = {each.piece.excerpt.text: each for each in self.checked}
        pending = cut(text)[::-1]
        while pending:
            excerpt = pending.pop()
            old = earlier.pop(excerpt.text, None)
            if old is not None and not old.piece.syntax_errors:
                shift = excerpt.line - old.piece.excerpt.line
                if not (shift and old.errors):
                    old.piece.shift = shift
                    yield old.piece, old
                    continue
            piece = self._parse(text, excerpt)
            if piece.syntax_errors and pending:  # The cut may be wrong, as before `import`.
                joined = self._parse(text, Excerpt(excerpt.line, excerpt.text + pending[-1].text))
                if not joined.syntax_errors:
                    piece, _ = joined, pending.pop()
            if old is not None and old.piece.excerpt == piece.excerpt:
                yield old.piece, old
            else:
                yield piece, None

    def _parse(self, text: str, excerpt: Excerpt) -> Piece:
        source = Source(str(self.path), text)
        try:
            return Piece(source, excerpt, parse_program(source, excerpt.text, excerpt.line), [])
        except CompileError as error:
            return Piece(source, excerpt, (), [error, *error.others])

    def _check_piece(
        self, checked: Checked, scope: Module, entries: dict[str, CheckedEntry]
    ) -> Checked:
        piece, known_entries, was_broken = checked.piece, set(entries), scope.is_broken
        checker = Checker(library_scope(), imported=dict(self._imported), read=self._read)
        checker.directories[piece.source] = self.path.parent
        if piece.syntax_errors:
            piece.declarations = parse_up_to(piece.syntax_errors[0], piece.source, piece.excerpt)
        with listening() as checked.mentions:
            for node in piece.declarations:
                checked.members |= checker.add(node, scope, entries)
        for span, meaning, name, declares in checked.mentions:
            if declares and span.source.is_library and not isinstance(meaning, core.Local):
                library_declarations[id(meaning), name] = span
        if piece.syntax_errors and not piece.declarations:
            self._stand_in(checked, scope)
        shown = (error for error in checker.errors if not isinstance(error, AlreadyReported))
        distinct = {(error.location, error.message): error for error in shown}
        checked.errors = piece.syntax_errors or list(distinct.values())
        if not checked.errors:  # Otherwise the next check is to find an import's errors again.
            self._imported = checker.imported
        checked.entries = {name: entries[name] for name in entries.keys() - known_entries}
        checked.definitions = [d for d in checker.definitions if d.span.source is piece.source]
        checked.is_doubtful = bool(checker.errors)
        checked.breaks_scope = scope.is_broken and not was_broken
        return checked

    def _stand_in(self, checked: Checked, scope: Module) -> None:
        """Keeps a declaration that cannot be read from causing errors in its users."""
        piece = checked.piece
        kinds = {token.kind for token in piece.tokens}
        scope.is_broken |= not kinds.isdisjoint(("type", "module", "functor", "open", "import"))
        for word in piece.words[:1]:
            for name in _NAMED.findall(piece.excerpt.text):
                span = Span(piece.source, word.line, word.column, word.line, word.end)
                checked.members[Space.VALUE, name] = core.Definition(name, span, t.POISON)

    def _read(self, path: Path, name: str) -> Source:
        text = self._imported_texts[path] = self._text_of(path)
        return read_source(path, name) if text is None else Source(name, text)

    def _text_of(self, path: Path) -> str | None:
        try:
            text = self._unsaved(Path(os.path.normpath(path)))
            return read_source(path).text if text is None else text
        except CompileError:
            return None


def path_of(source: Source) -> Path:
    folder = library_directory().parent if source.is_library else ""
    return Path(os.path.normpath(os.path.join(folder, source.name)))
