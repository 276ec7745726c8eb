"""Reads the prompt's input at a terminal, with history, highlighting and completion."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document as Typed
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer

from wyn import settings
from wyn.editor.highlighting import WynLexer
from wyn.editor.language.completion import suggestions
from wyn.editor.language.document import Document
from wyn.editor.session import Session, cell_of, is_unfinished


def typed_inputs(session: Session, commands: Sequence[str]) -> Iterator[str]:
    """Until Ctrl-D. Ctrl-C drops what has been typed."""
    keys = KeyBindings()
    keys.add("enter")(_enter)
    prompt: PromptSession[str] = PromptSession(
        "wyn> ",
        multiline=True,
        prompt_continuation="...  ",
        history=_history(),
        lexer=PygmentsLexer(WynLexer),
        completer=NameCompleter(session, commands),
        complete_while_typing=False,
        key_bindings=keys,
    )
    while True:
        try:
            yield prompt.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _enter(event: KeyPressEvent) -> None:
    """An unfinished input gets another line, unless its last is blank."""
    buffer = event.current_buffer
    if is_unfinished(buffer.text) and buffer.document.lines[-1].strip():
        buffer.newline()
    else:
        buffer.validate_and_handle()


def _history() -> History:
    if (directory := settings.cache_directory()) is None:
        return InMemoryHistory()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileHistory(directory / "history.txt")


class NameCompleter(Completer):
    def __init__(self, session: Session, commands: Sequence[str]) -> None:
        self._session, self._commands = session, commands
        self._document = Document(Path("prompt.wyn").absolute())

    def get_completions(self, typed: Typed, event: CompleteEvent) -> Iterator[Completion]:
        text = typed.text_before_cursor
        if text.startswith(":load "):
            yield from PathCompleter(expanduser=True).get_completions(Typed(text[6:]), event)
            return
        is_command = re.fullmatch(r":\w*", text)
        begun = text if is_command else re.split(r"[^\w']", text)[-1]
        names = self._commands if is_command else self._names(re.sub(r"^:\w+", "", text))
        yield from (Completion(name, -len(begun)) for name in names if name.startswith(begun))

    def _names(self, text: str) -> list[str]:
        """The editor's suggestions, at the end of a file that holds the whole session."""
        last = f"def it = {text}" if cell_of("", text or "_").is_expression else text
        whole = "\n".join([*(cell.text for cell in self._session.cells), last])
        self._document.update(re.sub(r"(?m)^(\s*)entry\b", r"\1def", whole))
        lines = self._document.text.split("\n")
        return [each.name for each in suggestions(self._document, len(lines), len(lines[-1]) + 1)]
