"""Renames a declaration and its uses, or refuses if the program might come to mean another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wyn.base.source import Source
from wyn.editor.language.document import Checked, Document, Place
from wyn.editor.language.navigation import Hit, declarations, occurrences, uses_of
from wyn.editor.language.words import NAME, Word
from wyn.errors import Error
from wyn.front.syntax.concrete import Tree
from wyn.front.syntax.lexer import KEYWORDS, Token
from wyn.front.syntax.parser import parse_concrete
from wyn.front.types.library import library_directory


class Edit(NamedTuple):
    place: Place
    text: str


def declared_by_the_user(document: Document, hit: Hit | None) -> set[Place]:
    declared = set(declarations(document, hit)) if hit and NAME.match(hit.word.text) else set()
    if not declared:
        raise Error("only a variable, function, type or module can be renamed")
    if any(place.path.is_relative_to(library_directory()) for place in declared):
        raise Error("the library's names cannot be renamed")
    return declared


def rename(documents: Sequence[Document], old: str, new: str, declared: set[Place]) -> list[Edit]:
    """`documents` are those that may use the name."""
    if not NAME.fullmatch(new) or new in KEYWORDS or new == "_":
        raise Error(f"`{new}` is not a name")
    edits: list[Edit] = []
    for document in documents:
        if found := occurrences(document, old, declared):
            _refuse_unread_uses(document, old)
            edits += [Edit(place, _spelled(hit, new)) for place, hit in found.items()]
    touched = [d for d in documents if any(edit.place.path == d.path for edit in edits)]
    texts = {document.path: _edited(document.path, document.text, edits) for document in touched}
    for document in touched:
        trial = Document(document.path, texts.get)
        trial.update(texts[document.path])
        if _shape(trial, (old, new)) != _shape(document, (old, new)):
            raise Error(f"renaming `{old}` to `{new}` would change what {document.path.name} means")
    return edits


def _refuse_unread_uses(document: Document, name: str) -> None:
    for checked in document.checked:
        words = (word for word in checked.piece.words if word.text == name)
        if checked.errors and not all(word in checked.uses for word in words):
            line = checked.piece.excerpt.line + checked.piece.shift
            raise Error(f"first correct the declaration at {document.path.name}:{line}")
        if checked.piece.syntax_errors and name in checked.piece.names:
            raise Error(f"first correct the syntax error in {document.path.name}")


def _spelled(hit: Hit, new: str) -> str:
    """`{x}` is short for `{x = x}`, and the field keeps its name."""
    return f"{hit.word.text} = {new}" if hit.word in set(_bare_fields(hit.checked)) else new


def _bare_fields(checked: Checked) -> Iterator[Word]:
    excerpt = checked.piece.excerpt
    pending: list[Tree | Token] = [parse_concrete(Source("", excerpt.text))]
    while pending:
        if isinstance(tree := pending.pop(), Tree):
            pending += tree.parts
            is_bare = tree.kind in ("field_value", "field_pattern") and len(tree.parts) == 1
            if is_bare or tree.kind == "typed_field_pattern":
                name = tree.parts[0]
                assert isinstance(name, Token)
                yield Word(name.line + excerpt.line - 1, name.column, name.text)


def _edited(path: Path, text: str, edits: list[Edit]) -> str:
    lines = text.split("\n")
    for (own, number, column, length), new in sorted(edits, reverse=True):
        if own == path:
            line = lines[number - 1]
            lines[number - 1] = line[: column - 1] + new + line[column - 1 + length :]
    return "\n".join(lines)


def _shape(document: Document, names: tuple[str, str]) -> tuple[int, list[list[int]]]:
    """The number of errors, and which uses of two names share a declaration."""
    numbers: dict[Place, int] = {}
    hits = (Hit(c, word) for c in document.checked for word in c.piece.words if word.text in names)
    bound = (declarations(document, hit) for hit in hits if uses_of(document, hit))
    shared = [[numbers.setdefault(place, len(numbers)) for place in each] for each in bound if each]
    return sum(len(checked.errors) for checked in document.checked), shared
