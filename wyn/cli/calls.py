"""The entry and the arguments that a command line names."""

from __future__ import annotations

import copy
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from wyn.api.program import Definition, Entry, load, load_compiled
from wyn.base.signature import Signature, Type, format_signature, format_type
from wyn.base.source import Source
from wyn.cli.options import add_entry_option, add_link_option, choose_entry, wrong_call
from wyn.data.columns import Leaves, to_argument, with_counted_units
from wyn.data.csv_tables import CsvOptions
from wyn.data.files import INPUT_SUFFIXES, read_file
from wyn.data.fitting import fit
from wyn.data.literals import parse_value
from wyn.data.python_values import from_parsed, read_untyped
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
    add("--empty", choices=["drop", "keep"], help="keep empty rows and margins as missing values")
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


def load_entry(options: Namespace, backend: Backend | None, debug: bool = False) -> Entry:
    """A `def` becomes an entry at the types that its arguments show."""
    if options.file.suffix.lower() != ".json":
        program = load(options.file, backend, options.link, debug=debug)
    elif backend not in (None, "gpu") or options.link or debug:
        option = "--link" if options.link else "--debug" if debug else f"--backend {backend}"
        raise wrong_call(f"{option} needs the source, not a compiled program")
    else:
        program = load_compiled(options.file)
    # With no entry to choose from, the program's own error has the better advice.
    name = options.entry or ""
    chosen = getattr(program, name, None) if list(program) or not name else program[name]
    if not isinstance(chosen, Definition):
        entry: Entry = program[choose_entry(options.file, program, options.entry)]
        return entry
    _check_count(options, len(chosen.parameters), f"{chosen.name}({', '.join(chosen.parameters)})")
    pairs = zip(options.arguments, chosen.parameters, strict=True)
    return chosen.entry(*(_read_untyped(word, name, options) for word, name in pairs))


def read_arguments(entry: Entry, options: Namespace) -> list[Any]:
    parameters, words = entry.signature.parameters, options.arguments
    _check_count(options, len(parameters), entry.name + format_signature(entry.signature))
    values = []
    for (name, type_), word in zip(parameters, words, strict=True):
        try:
            values.append(to_argument(with_counted_units(type_), _read(word, name, type_, options)))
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


def _check_count(options: Namespace, count: int, usage: str) -> None:
    if (given := len(options.arguments)) != count:
        taken = f"{count} argument{'s' * (count != 1)}"
        raise wrong_call(f"the entry takes {taken}, not {given}: {usage}")
    if options.arguments.count("-") > 1:
        raise wrong_call("only one argument can come from standard input")


def _read(word: str, name: str, type_: Type, options: Namespace) -> Leaves:
    if word.lower().endswith(INPUT_SUFFIXES):
        return read_file(Path(word), type_, name, _table_options(options))
    return fit(type_, _parsed(word, name, options), name)


def _read_untyped(word: str, name: str, options: Namespace) -> Any:
    if word.lower().endswith(INPUT_SUFFIXES):
        return read_untyped(Path(word), _table_options(options), as_arrays=False)
    return from_parsed(_parsed(word, name, options), as_arrays=False)


def _table_options(options: Namespace) -> CsvOptions:
    return CsvOptions(**{field.name: getattr(options, field.name) for field in fields(CsvOptions)})


def _parsed(word: str, name: str, options: Namespace) -> Any:
    if word == "-":
        if "piped" not in options:  # It can be read only once.
            options.piped = parse_value(decode("<stdin>", sys.stdin.buffer.read()))
        return options.piped
    try:
        return parse_value(Source(f"<{name}>", word.strip()))
    except ArgumentError:
        if not os.path.exists(word):
            raise
        known = ", ".join(INPUT_SUFFIXES)
        raise ArgumentError(f"cannot read {word}: a data file's name ends in {known}") from None
