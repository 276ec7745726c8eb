"""The `%%wyn` cell magic. Only `%load_ext wyn` imports this, so IPython is there."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any, NoReturn, get_args

from wyn.driver.runner import Backend
from wyn.editor.session import Session, cell_of
from wyn.errors import Error, Note, printing_warnings


class _Options(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(message, notes=[Note(self.format_usage().strip(), kind="help")])


def install(shell: Any) -> None:
    session, options = Session(), _Options("%%wyn", add_help=False)
    options.add_argument("--backend", choices=get_args(Backend))
    options.add_argument("--debug", action="store_true")

    def wyn(line: str, text: str) -> Any:
        """Wyn declarations, whose entries become Python names, or one expression to evaluate.

        Later cells see the definitions. Options: --backend NAME, --debug.
        """
        chosen = options.parse_args(line.split())
        session.backend, session.debug = chosen.backend, chosen.debug
        # The blank line stands for `%%wyn`, so that lines are numbered as the notebook shows them.
        cell = cell_of(f"<cell {len(session.cells) + 1}>", f"\n{text}")
        with printing_warnings():
            if cell.is_expression:
                return session.entry_for(cell)()
            shell.push(session.define(cell))
        return None

    shell.register_magic_function(wyn, "cell")
