"""Options that several commands share."""

from __future__ import annotations

from argparse import ArgumentError, ArgumentParser
from collections.abc import Iterable
from pathlib import Path

from wyn.errors import CompileError


def wrong_call(message: str) -> ArgumentError:
    """An error that prints the command's usage and gives exit status 2."""
    return ArgumentError(None, message)


def add_entry_option(parser: ArgumentParser, default: str = "main, or the only one") -> None:
    parser.add_argument("-e", "--entry", help=f"the entry (default: {default})")


def add_link_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--link",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.wgsl",
        help="WGSL with the bodies of externs; may be repeated",
    )


def choose_entry(file: Path, entries: Iterable[str], wanted: str | None) -> str:
    names = list(entries)
    default = names[0] if len(names) == 1 else "main"
    if (name := default if wanted is None else wanted) in names:
        return name
    if not names:
        raise CompileError(f"{file} has no entry")
    problem = "has several entries" if wanted is None else f"has no entry `{wanted}`"
    raise wrong_call(f"{file} {problem}; choose one with -e: {', '.join(names)}")
