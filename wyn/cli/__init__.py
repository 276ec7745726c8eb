"""The `wync` command. Each of its commands is a module in `commands`, imported when called."""

from __future__ import annotations

import argparse
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

import wyn
from wyn.base.extras import MissingExtraError
from wyn.errors import Error, InternalError, Note, printing_warnings

_COMMANDS = {
    "run": "run an entry and print or save its result",
    "check": "type-check files",
    "compile": "write a program's shader and host plan",
    "explain": "show how each array operator is fused and run",
    "test": "run the examples in comments, and compare goldens",
    "bench": "time an entry, kernel by kernel",
    "fmt": "format files",
    "repl": "evaluate Wyn at a prompt",
    "lsp": "serve an editor over the Language Server Protocol",
    "devices": "list the adapters",
}
_NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf|nan|f(16|32|64)\.)", re.IGNORECASE)

# What a shell reports for a process that these signals end.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and gives its exit status. No exception gets past this."""
    if argv is None:  # The process is ours, and nearly all that a compile makes stays live.
        gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with printing_warnings():
            status = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except Exception as error:
        if os.environ.get("WYN_TRACEBACK"):
            raise
        print(_as_error(error), file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1


def _dispatch(argv: Sequence[str]) -> int:
    try:
        name = _top_parser().parse_args(argv[:1]).command
        command = import_module(f"wyn.cli.commands.{name}")
        parser = argparse.ArgumentParser(prog=f"wync {name}", description=command.__doc__)
        command.add_options(parser)
        # With a space in front, argparse cannot take a negative number for an option.
        words = [f" {word}" if _NEGATIVE_NUMBER.match(word) else word for word in argv[1:]]
        options = parser.parse_intermixed_args(words)
        try:
            return int(command.main(options))
        except argparse.ArgumentError as error:
            parser.error(str(error))
    except SystemExit as stop:
        return int(stop.code or 0)


def _top_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="wync", description="The Wyn compiler.")
    parser.add_argument("--version", action="version", version=f"wync {wyn.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _as_error(error: Exception) -> Error:
    match error:
        case Error():
            return error
        case MissingExtraError():
            return Error(str(error))
        case MemoryError():
            return Error("there is not enough memory for this")
        case OSError(strerror=str(reason)):
            return Error(f"{error.filename}: {reason}" if error.filename else reason)
    advice = "this is a fault in wync, not in your program; WYN_TRACEBACK=1 shows where"
    return InternalError(f"internal error: {type(error).__name__}: {error}", notes=[Note(advice)])


def _discard_output() -> None:
    """Keeps Python from complaining at exit about what it cannot flush."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
