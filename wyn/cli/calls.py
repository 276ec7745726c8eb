"""The entry and the arguments that a command line names."""

from __future__ import annotations

import copy
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from wyn.api.program import Entry, load, load_compiled
from wyn.base.signature import Signature, Type, format_signature, format_type
from wyn.base.source import Source
from wyn.cli.options import add_entry_option, add_link_option, choose_entry, wrong_call
from wyn.data.columns import Leaves, to_argument, with_counted_units
from wyn.data.csv_tables import CsvOptions
from wyn.data.files import INPUT_SUFFIXES, read_file
from wyn.data.fitting import fit
from wyn.data.literals import parse_value
from wyn.data.text import decode
from wyn.driver.runner import Backend
from wyn.errors import ArgumentError, Note

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def add_call_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="NAME.wyn, or a compiled NAME.json")
    add_argument_options(parser)
    add_entry_option(parser)
    add_link_option(parser)


def add_argument_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "arguments",
        nargs="*",
        default=[],
        metavar="ARG",
        help=f"a Wyn literal, JSON, a file ({' '.join(INPUT_SUFFIXES)}), or - for standard input",
    )
    add = parser.add_argument_group("where a table leaves it in doubt").add_argument
    add("--separator", type=_separator, metavar="CHAR", help="a character, `tab` or `space`")
    add("--decimal", choices=["point", "comma"], help="the decimal mark")
    add("--header", type=_count, metavar="LINE", help="the line of the headings; 0 for none")
    add("--footer", type=_count, metavar="ROWS", help="how many rows at the end are no values")
    add("--index", choices=["drop", "keep"], help="drop a first column that names the rows")
    add("--empty-rows", choices=["drop", "keep"], help="keep them as missing values")
    add(
        "--missing",
        action="append",
        default=[],
        type=str.strip,
        metavar="TEXT",
        help="a mark for a missing float; may be repeated",
    )


def _separator(word: str) -> str:
    if len(character := _SEPARATORS.get(word, word)) != 1 or character in '"\r\n':
        raise ArgumentTypeError("give one character, `tab` or `space`")
    return character


def _count(word: str) -> int:
    if not word.isdecimal():
        raise ArgumentTypeError("give a whole number, from 0")
    return int(word)


def load_entry(options: Namespace, backend: Backend | None) -> Entry:
    if options.file.suffix.lower() != ".json":
        program = load(options.file, backend, options.link)
    elif backend not in (None, "gpu") or options.link:
        option = "--link" if options.link else f"--backend {backend}"
        raise wrong_call(f"{option} needs the source, not a compiled program")
    else:
        program = load_compiled(options.file)
    return program[choose_entry(options.file, program, options.entry)]


def read_arguments(entry: Entry, options: Namespace) -> list[Any]:
    parameters, words = entry.signature.parameters, options.arguments
    if len(words) != len(parameters):
        raise wrong_call(
            f"the entry takes {len(parameters)} argument{'s' * (len(parameters) != 1)}, "
            f"not {len(words)}: {entry.name}{format_signature(entry.signature)}"
        )
    if words.count("-") > 1:
        raise wrong_call("only one argument can come from standard input")
    tables = CsvOptions(
        **{field.name: getattr(options, field.name) for field in fields(CsvOptions)}
    )
    values = []
    for (name, type_), word in zip(parameters, words, strict=True):
        try:
            values.append(to_argument(with_counted_units(type_), _read(word, name, type_, tables)))
        except ArgumentError as error:
            error.notes.append(Note(f"the parameter is `{name}: {format_type(type_)}`"))
            raise
    return values


def counting_units(entry: Entry) -> Entry:
    """The entry that takes what `read_arguments` gives."""
    parameters = tuple((name, with_counted_units(t)) for name, t in entry.signature.parameters)
    twin = copy.copy(entry)
    twin.signature = Signature(parameters, with_counted_units(entry.signature.result))
    return twin


def _read(word: str, name: str, type_: Type, tables: CsvOptions) -> Leaves:
    if word == "-":
        return fit(type_, parse_value(decode("<stdin>", sys.stdin.buffer.read())), name)
    if word.lower().endswith(INPUT_SUFFIXES):
        return read_file(Path(word), type_, name, tables)
    try:
        data = parse_value(Source(f"<{name}>", word.strip()))
    except ArgumentError:
        if not os.path.exists(word):
            raise
        known = ", ".join(INPUT_SUFFIXES)
        raise ArgumentError(f"cannot read {word}: a data file's name ends in {known}") from None
    return fit(type_, data, name)
