"""Formats files in place. A folder stands for the .wyn files in it, and `-` for standard input."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from wyn.base.source import Source
from wyn.data.output import replacing
from wyn.editor.formatting import format_source
from wyn.errors import Error
from wyn.front.syntax.files import read_source


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument(
        "--check", action="store_true", help="change nothing, and fail if a file would change"
    )


def main(options: Namespace) -> int:
    failures = 0
    for given in options.paths:
        for path in sorted(given.rglob("*.wyn")) if given.is_dir() else [given]:
            try:
                failures += not _format(path, only_checks=options.check)
            except Error as error:
                print(error, file=sys.stderr)
                failures += 1
    return int(failures > 0)


def _format(path: Path, *, only_checks: bool) -> bool:
    """Whether it is formatted afterwards."""
    is_piped = str(path) == "-"
    source = Source("<stdin>", sys.stdin.read()) if is_piped else read_source(path)
    text = format_source(source)
    if only_checks:
        if text != source.text:
            print(f"{source.name} is not formatted", file=sys.stderr)
        return text == source.text
    if is_piped:
        sys.stdout.write(text)
    elif text != source.text:
        with replacing(path) as file:
            file.write(text.encode())
    return True
