"""Runs an entry, and prints its result as a Wyn literal."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import IO, cast, get_args

from wyn.api.program import Entry
from wyn.cli.calls import add_call_options, counting_units, load_entry, read_arguments
from wyn.cli.options import wrong_call
from wyn.data.columns import Leaves, from_result
from wyn.data.files import OUTPUT_SUFFIXES, writer_for
from wyn.data.output import replacing
from wyn.data.printing import Notation, format_value
from wyn.driver.runner import Backend
from wyn.streaming.storage import ReleasingFile


def add_options(parser: ArgumentParser) -> None:
    add_call_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help=f"write a file: {' '.join(OUTPUT_SUFFIXES)}",
    )
    parser.add_argument(
        "--backend", choices=get_args(Backend), help="default: the fastest that is present"
    )
    parser.add_argument(
        "--debug",
        action="store_true",
        help="stop at the first NaN or infinity, and print traces; on cpu unless --backend interp",
    )


def main(options: Namespace) -> int:
    output: Path | None = options.output
    if output is not None and output.suffix.lower() not in OUTPUT_SUFFIXES:
        raise wrong_call(f"the output's name must end in one of {', '.join(OUTPUT_SUFFIXES)}")
    if output is not None and options.json and output.suffix.lower() != ".json":
        raise wrong_call(f"--json contradicts the name {output}")
    if output is not None and output.resolve() == options.file.resolve():
        raise wrong_call(f"the output would replace the program {output}")
    entry = load_entry(options, options.backend, options.debug)
    type_ = entry.signature.result
    if output is None:
        notation = Notation.JSON if options.json else Notation.WYN
        elide = sys.stdout.isatty() and not options.json
        sys.stdout.writelines(format_value(type_, _result(entry, options), notation, elide=elide))
        print()
    else:
        write = writer_for(output, type_)
        output.parent.stat()  # A missing folder should not come to light after a long run.
        result = _result(entry, options)
        with replacing(output) as file:
            write(cast("IO[bytes]", ReleasingFile(file, result)), result)
    return 0


def _result(entry: Entry, options: Namespace) -> Leaves:
    arguments = read_arguments(entry, options)
    entry = counting_units(entry)
    return from_result(entry.signature.result, entry(*arguments))
