"""The language server: it translates between the protocol and the rest of this package."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from wyn.base.source import Source
from wyn.editor.formatting import format_source
from wyn.editor.language import completion, navigation, renaming
from wyn.editor.language.descriptions import Description, describe_word
from wyn.editor.language.document import Checked, Document, Place
from wyn.errors import CompileError, CompileWarning, Error, Location
from wyn.front.syntax.files import read_source
from wyn.front.types.library import library_directory

_PAUSE = 0.05  # seconds without a change, after which the file is checked unasked
_KINDS = {
    "function": (lsp.CompletionItemKind.Function, lsp.SymbolKind.Function),
    "constant": (lsp.CompletionItemKind.Constant, lsp.SymbolKind.Constant),
    "variable": (lsp.CompletionItemKind.Variable, lsp.SymbolKind.Variable),
    "field": (lsp.CompletionItemKind.Field, lsp.SymbolKind.Field),
    "type": (lsp.CompletionItemKind.Struct, lsp.SymbolKind.Struct),
    "module": (lsp.CompletionItemKind.Module, lsp.SymbolKind.Module),
    "module type": (lsp.CompletionItemKind.Interface, lsp.SymbolKind.Interface),
    "keyword": (lsp.CompletionItemKind.Keyword, lsp.SymbolKind.Key),
}

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_FEATURES: list[tuple[str, Any, Callable[..., Any]]] = []


def _handles(method: str, options: object = None) -> Callable[[_Handler], _Handler]:
    def note(handler: _Handler) -> _Handler:
        _FEATURES.append((method, options, handler))
        return handler

    return note


class Server(LanguageServer):
    def __init__(self, version: str) -> None:
        super().__init__("wync", version)
        self.documents: dict[Path, Document] = {}
        self.uris: dict[Path, str] = {}  # of the open files, as the editor spells them
        self.suggested: tuple[Document, list[completion.Suggestion]] | None = None
        self.timer: asyncio.TimerHandle | None = None
        for method, options, handler in _FEATURES:
            self.feature(method, options)(handler)

    def unsaved(self, path: Path) -> str | None:
        if path not in self.uris:
            return None
        text = self.workspace.get_text_document(self.uris[path]).source
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def text(self, path: Path) -> str:
        with suppress(CompileError):
            return read_source(path).text if (text := self.unsaved(path)) is None else text
        return ""

    def document(self, path: Path) -> Document:
        document = self.documents.setdefault(path, Document(path, self.unsaved))
        document.update(self.text(path))
        return document

    def cursor(self, params: Any) -> tuple[Document, int, int]:
        document = self.document(_path(params.text_document.uri))
        lines = [f"{line}\n" for line in document.text.split("\n")]
        at = self.workspace.position_codec.position_from_client_units(lines, params.position)
        return document, at.line + 1, at.character + 1

    def locations(self, places: list[Place]) -> list[lsp.Location]:
        lines = {path: self.text(path).split("\n") for path in {place.path for place in places}}
        units = self.workspace.position_codec.client_num_units

        def position(path: Path, line: int, column: int) -> lsp.Position:
            text = "".join(lines[path][line - 1 : line])
            return lsp.Position(line - 1, units(text[: column - 1]))

        return [
            lsp.Location(
                self.uris.get(path) or path.as_uri(),
                lsp.Range(position(path, line, column), position(path, line, column + length)),
            )
            for path, line, column, length in places
        ]

    def range(self, place: Place) -> lsp.Range:
        return self.locations([place])[0].range

    def users(self, document: Document, name: str, declared: set[Place]) -> list[Document]:
        """The files that may mention a declaration: its own, and those near it that import."""
        paths = {document.path: None, **{place.path: None for place in declared}}
        roots = [_path(folder.uri) for folder in self.workspace.folders.values()]
        roots += [Path(root)] if (root := self.workspace.root_path) else []
        nearby = [path for root in set(roots) for path in _programs_under(root)]
        for path in {*self.uris, *nearby, *document.path.parent.glob("*.wyn")}:
            if "import" in (text := self.text(path)) and name in text:
                paths[path] = None
        library = library_directory()
        return [self.document(p) for p in paths if p == document.path or library not in p.parents]

    def publish(self) -> None:
        """For every open file, since one may import another."""
        for path, uri in self.uris.items():
            document = self.document(path)
            found = [_diagnostic(self, document, *each) for each in document.problems()]
            version = self.workspace.get_text_document(uri).version
            self.text_document_publish_diagnostics(
                lsp.PublishDiagnosticsParams(uri, found, version)
            )


def _path(uri: str) -> Path:
    """A buffer that has no file yet imports from the working directory."""
    return Path(os.path.abspath(to_fs_path(uri) or uri.replace("/", "_")))


def _programs_under(root: Path) -> Iterator[Path]:
    for folder, inner, files in os.walk(root):
        inner[:] = [name for name in inner if name[0] != "." and name != "node_modules"]
        yield from (Path(folder, name) for name in files if name.endswith(".wyn"))


def _diagnostic(ls: Server, document: Document, checked: Checked, error: Error) -> lsp.Diagnostic:
    def place(at: Location) -> Place:
        return Place(Path(os.path.abspath(at.file)), at.line, at.column, at.length)

    def is_current(at: Location) -> bool:
        return ls.text(place(at).path).split("\n")[at.line - 1 : at.line] == [at.text]

    remarks = [(note.message, note.location) for note in error.notes]
    message = "\n".join([error.message, *(f"{n.kind}: {n.message}" for n in error.notes)])
    if error.location is not None and place(error.location).path == document.path:
        where = place(error.location)._replace(line=error.location.line + checked.piece.shift)
    else:  # It is in a file that this declaration imports.
        first = checked.piece.tokens[0]
        where = Place(
            document.path, first.line + checked.piece.shift, first.column, len(first.text)
        )
        remarks.append((error.message, error.location))
        message = f"{error.location}: {message}" if error.location else message
    related = [
        lsp.DiagnosticRelatedInformation(ls.locations([place(at)])[0], text)
        for text, at in remarks
        if at is not None and is_current(at)
    ]
    is_warning = isinstance(error, CompileWarning)
    severity = lsp.DiagnosticSeverity.Warning if is_warning else lsp.DiagnosticSeverity.Error
    return lsp.Diagnostic(
        ls.range(where), message, severity, source="wync", related_information=related or None
    )


def _markdown(text: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)


@_handles(lsp.TEXT_DOCUMENT_DID_OPEN)
def _open(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    ls.uris = {_path(params.text_document.uri): params.text_document.uri, **ls.uris}
    ls.publish()


@_handles(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _change(ls: Server, _: lsp.DidChangeTextDocumentParams) -> None:
    if ls.timer is not None:
        ls.timer.cancel()
    ls.timer = asyncio.get_running_loop().call_later(_PAUSE, ls.publish)


@_handles(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _close(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    ls.uris.pop(_path(uri), None)
    ls.documents.pop(_path(uri), None)
    ls.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))


@_handles(lsp.TEXT_DOCUMENT_HOVER)
def _hover(ls: Server, params: lsp.HoverParams) -> lsp.Hover | None:
    document, line, column = ls.cursor(params)
    hit = navigation.word_at(document, line, column)
    if hit is None or (found := describe_word(document, hit)) is None:
        return None
    text = f"```wyn\n{found.code}\n```\n{found.documentation}".rstrip()
    return lsp.Hover(_markdown(text), ls.range(document.place(hit.checked.piece.source, hit.word)))


@_handles(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(ls: Server, params: lsp.DefinitionParams) -> list[lsp.Location]:
    document, line, column = ls.cursor(params)
    hit = navigation.word_at(document, line, column)
    return ls.locations(navigation.declarations(document, hit)[:1] if hit else [])


@_handles(lsp.TEXT_DOCUMENT_REFERENCES)
def _references(ls: Server, params: lsp.ReferenceParams) -> list[lsp.Location]:
    document, line, column = ls.cursor(params)
    if (hit := navigation.word_at(document, line, column)) is None:
        return []
    name, declared = hit.word.text, set(navigation.declarations(document, hit))
    users = ls.users(document, name, declared)
    places = [place for each in users for place in navigation.occurrences(each, name, declared)]
    left_out = set() if params.context.include_declaration else declared
    return ls.locations([place for place in places if place not in left_out])


@_handles(lsp.TEXT_DOCUMENT_RENAME)
def _rename(ls: Server, params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    document, line, column = ls.cursor(params)
    hit = navigation.word_at(document, line, column)
    name = hit.word.text if hit else ""
    try:
        declared = renaming.declared_by_the_user(document, hit)
        edits = renaming.rename(ls.users(document, name, declared), name, params.new_name, declared)
    except Error as error:
        raise JsonRpcException(error.message, lsp.LSPErrorCodes.RequestFailed) from None
    changes: dict[str, list[lsp.TextEdit]] = {}
    for edit, at in zip(edits, ls.locations([edit.place for edit in edits]), strict=True):
        changes.setdefault(at.uri, []).append(lsp.TextEdit(at.range, edit.text))
    return lsp.WorkspaceEdit(changes)


@_handles(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(["."], resolve_provider=True))
def _complete(ls: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    document, line, column = ls.cursor(params)
    ls.suggested = document, completion.suggestions(document, line, column)
    return [
        lsp.CompletionItem(each.name, kind=_KINDS[each.kind][0], sort_text=f"{k:05}")
        for k, each in enumerate(ls.suggested[1])
    ]


@_handles(lsp.COMPLETION_ITEM_RESOLVE)
def _resolve(ls: Server, item: lsp.CompletionItem) -> lsp.CompletionItem:
    if ls.suggested is not None:
        document, suggestions = ls.suggested
        found = (each.describe(document) for each in suggestions if each.name == item.label)
        item.detail, documentation = next(found, Description(""))
        item.documentation = _markdown(documentation)
    return item


@_handles(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(["(", ","]))
def _signature(ls: Server, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    if (found := completion.call_help(*ls.cursor(params))) is None:
        return None
    parameters = [lsp.ParameterInformation(each) for each in found.heading.parameters]
    text, documentation = found.heading.text, _markdown(found.documentation)
    signature = lsp.SignatureInformation(text, documentation, parameters)
    return lsp.SignatureHelp([signature], 0, found.argument)


@_handles(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _symbols(ls: Server, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    def outline(symbols: list[navigation.Symbol]) -> list[lsp.DocumentSymbol]:
        found = []
        for symbol, at in zip(symbols, ls.locations([s.place for s in symbols]), strict=True):
            members = outline(symbol.members)
            whole = lsp.Range(at.range.start, (members[-1] if members else at).range.end)
            kind = _KINDS[symbol.kind][1]
            found.append(lsp.DocumentSymbol(symbol.name, kind, whole, at.range, children=members))
        return found

    return outline(navigation.symbols(ls.document(_path(params.text_document.uri))))


@_handles(lsp.TEXT_DOCUMENT_FORMATTING)
def _format(ls: Server, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    """A file with a syntax error stays as it is, and its diagnostics say why."""
    path = _path(params.text_document.uri)
    old = ls.text(path)
    with suppress(CompileError):
        if (new := format_source(Source(str(path), old))) != old:
            end = ls.range(Place(path, old.count("\n") + 1, 1, len(old))).end
            return [lsp.TextEdit(lsp.Range(lsp.Position(0, 0), end), new)]
    return []
