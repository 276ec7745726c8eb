"""Evaluates declarations and expressions, typed at a prompt or read from a pipe."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

import wyn
from wyn.base.extras import needing
from wyn.cli.commands.explain import describe_operator
from wyn.data.columns import from_result
from wyn.data.printing import format_value
from wyn.driver.runner import Backend
from wyn.editor.session import Session, cell_of, is_unfinished, is_well_formed
from wyn.errors import Error, Note
from wyn.explain.operators import explain_operators
from wyn.front.cells import Cell
from wyn.front.syntax.files import read_source
from wyn.runtime.device import portable_target

_COMMANDS = {
    ":type": "EXPRESSION  shows its type",
    ":explain": "EXPRESSION or ENTRY  shows how each array operator is fused and run",
    ":load": "FILE  defines what the file does",
    ":help": "",
    ":quit": "",
}
_NAME = "<input>"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="files to load first")
    parser.add_argument("--backend", choices=get_args(Backend))
    parser.add_argument("--debug", action="store_true", help="as for `wync run`")


def main(options: Namespace) -> int:
    session = Session(options.backend, options.debug)
    for path in options.files:
        _load(session, path)
    inputs = _piped_inputs(sys.stdin)
    if sys.stdin.isatty():
        with needing("repl", "wync repl"):
            from wyn.editor.terminal import typed_inputs

        print(f"Wyn {wyn.__version__}. Type :help for the commands.")
        inputs = typed_inputs(session, list(_COMMANDS))
    for text in inputs:
        try:
            if not _obey(session, text):
                break
        except Error as error:
            print(error, file=sys.stderr)
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
            print("interrupted", file=sys.stderr)
        sys.stdout.flush()
    return 0


def _piped_inputs(lines: Iterable[str]) -> Iterator[str]:
    """An expression is evaluated once it is whole. A declaration waits for an unindented line."""
    text = ""
    for line in lines:
        may_go_on = line[0].isspace() or line.startswith("case ") or is_unfinished(text)
        if not (may_go_on and (is_well_formed(text + line) or is_unfinished(text + line))):
            yield text
            text = ""
        text += line
        if cell_of(_NAME, text).is_expression and not is_unfinished(text):
            yield text
            text = ""
    yield text


def _obey(session: Session, text: str) -> bool:
    """Whether to go on."""
    if not text.lstrip().startswith(":"):
        _evaluate(session, cell_of(_NAME, text))
        return True
    word, _, rest = text.strip().partition(" ")
    expression = Cell(_NAME, rest, str(Path.cwd()), is_expression=True)
    match next((name for name in _COMMANDS if name.startswith(word) and word != ":"), None):
        case ":type":
            print(session.type_of(expression)[0])
        case ":explain":
            _explain(session, expression)
        case ":load":
            _load(session, Path(rest.strip().strip('"')).expanduser())
        case ":help":
            print("Enter a declaration, an expression, or one of these:")
            print("\n".join(f"  {name} {use}".rstrip() for name, use in _COMMANDS.items()))
        case ":quit":
            return False
        case _:
            advice = Note(f"the commands are {', '.join(_COMMANDS)}", kind="help")
            raise Error(f"there is no command `{word}`", notes=[advice])
    return True


def _evaluate(session: Session, cell: Cell) -> None:
    if not cell.is_expression:
        if cell.text.strip():
            session.define(cell)
        return
    written, is_data = session.type_of(cell)
    if is_data:
        entry = session.entry_for(cell)
        type_ = entry.signature.result
        written = "".join(
            format_value(type_, from_result(type_, entry()), elide=sys.stdout.isatty())
        )
    print(written)


def _explain(session: Session, expression: Cell) -> None:
    name = expression.text.strip()
    if name not in session.entries and not session.type_of(expression)[1]:
        raise Error(f"`{name}` is a function, so give it arguments to explain it")
    entry = session.entries.get(name) or session.entry_for(expression)
    program = entry.source_unit(":explain").program()
    reports = explain_operators(program, entry.name, portable_target())
    print("\n\n".join(map(describe_operator, reports)) or "this has no array operator")


def _load(session: Session, path: Path) -> None:
    source = read_source(path)
    session.define(Cell(source.name, source.text, str(path.parent.absolute())))
