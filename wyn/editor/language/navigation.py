"""From a name to its declaration, and back to all its uses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from wyn.base.source import Source, Span
from wyn.editor.language.document import Checked, Document, Place, library_declarations
from wyn.editor.language.words import Use, Word, declared_word
from wyn.front.syntax import ast
from wyn.front.types import core
from wyn.front.types.library import library_directory
from wyn.front.types.scopes import Module, Space


class Hit(NamedTuple):
    """A word, with the lines of its piece."""

    checked: Checked
    word: Word


class Symbol(NamedTuple):
    name: str
    kind: str
    place: Place
    members: list[Symbol]


def word_at(document: Document, line: int, column: int) -> Hit | None:
    """The cursor may be just past its end. A name wins over an operator that touches it."""
    if (checked := document.at(line)) is None:
        return None
    line -= checked.piece.shift
    near = [w for w in checked.piece.words if w.line == line and w.column <= column <= w.end]
    near.sort(key=lambda word: (word in checked.uses, word.text[0].isalpha(), column < word.end))
    return Hit(checked, near[-1]) if near else None


def uses_of(document: Document, hit: Hit) -> list[Use]:
    """The checker has no word for type parameters, special forms or what an error cut short."""
    checked, word = hit
    if word in checked.uses:
        return checked.uses[word]
    tokens = checked.piece.tokens
    k = next((k for k, t in enumerate(tokens) if (t.line, t.column) == word[:2]), None)
    if k is None:
        return []
    before = [p for p in _type_parameters(checked.piece.declarations) if p.name == word.text]
    if before := [p for p in before if (p.span.line, p.span.column) <= word[:2]]:
        return [Use(before[-1], None, declares=before[-1].span.column == word.column)]
    is_called = any(token.kind == "(" for token in tokens[k + 1 : k + 2])
    if is_called or tokens[k].text in ("&&", "||"):
        found = document.scope_of(checked).find(Space.VALUE, word.text)
        return [Use(found, None)] if isinstance(found, core.Definition) else []
    return []


def _type_parameters(node: object) -> Iterator[ast.TypeParameter]:
    match node:
        case ast.TypeParameter(is_size=False):
            yield node
        case ast.Expr() | ast.TypeExpr():
            return
        case ast.Node() | tuple():
            for part in node if isinstance(node, tuple) else vars(node).values():
                yield from _type_parameters(part)


def declaration_span(document: Document, meaning: object, name: str) -> Span | None:
    if isinstance(meaning, core.Local | core.Definition | ast.TypeParameter):
        return meaning.span
    if (id(meaning), name) in library_declarations:
        return library_declarations[id(meaning), name]
    for checked in document.checked:
        for each in checked.mentions:
            if each.declares and each.meaning is meaning and each.name == name:
                return each.span
    path = library_directory() / f"{name}.wyn"
    if isinstance(meaning, Module) and path.is_file():
        return Span(Source(str(path), path.read_text(encoding="utf-8")), 1, 1, 1, 1)
    return None


def declarations(document: Document, hit: Hit) -> list[Place]:
    name = hit.word.text
    spans = (declaration_span(document, use.meaning, name) for use in uses_of(document, hit))
    places = (document.place(span.source, declared_word(span, name)) for span in spans if span)
    return list(dict.fromkeys(places))


def occurrences(document: Document, name: str, declared: set[Place]) -> dict[Place, Hit]:
    """The words that mean any of `declared`, which grows by what shares a word with those."""
    hits = [Hit(c, word) for c in document.checked for word in c.piece.words if word.text == name]
    meanings = [(hit, set(declarations(document, hit))) for hit in hits]
    while grown := [each for _, each in meanings if each & declared and each - declared]:
        declared.update(*grown)
    return {
        document.place(hit.checked.piece.source, hit.word): hit
        for hit, places in meanings
        if places & declared
    }


def symbols(document: Document) -> list[Symbol]:
    nodes = (node for checked in document.checked for node in checked.piece.declarations)
    return [symbol for node in nodes for symbol in _symbols(document, node)]


def _symbols(document: Document, node: Any) -> list[Symbol]:
    members: list[Symbol] = []
    match node:
        case ast.Local(declaration=inner) | ast.Sealed(module=inner):
            return _symbols(document, inner)
        case ast.Structure(declarations=parts) | ast.Signature(specifications=parts):
            return [symbol for part in parts for symbol in _symbols(document, part)]
        case ast.Definition():
            kind = "constant" if node.parameters is None else "function"
        case ast.TypeDeclaration():
            kind = "type"
        case ast.ModuleDeclaration():
            kind, members = "module", _symbols(document, node.module)
        case ast.SignatureDeclaration():
            kind, members = "module type", _symbols(document, node.signature)
        case _:
            return []
    place = document.place(node.span.source, declared_word(node.span, node.name))
    return [Symbol(node.name, kind, place, members)]
