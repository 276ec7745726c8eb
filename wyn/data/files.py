"""Chooses a file's format by its suffix."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import IO, TypeAlias, TypeVar

from wyn.base.scalars import Scalar
from wyn.base.signature import Leaf, Type, leaves
from wyn.base.source import Source
from wyn.data import array_files, csv_files
from wyn.data.columns import Leaves, leaf_names, outer_rank
from wyn.data.csv_tables import CsvOptions
from wyn.data.fitting import fit
from wyn.data.literals import parse_value
from wyn.data.printing import Notation, format_value
from wyn.data.text import decode
from wyn.errors import ArgumentError

T = TypeVar("T")
Writer: TypeAlias = Callable[[IO[bytes], Leaves], None]

OUTPUT_SUFFIXES = (".npy", ".npz", ".safetensors", ".json", ".csv", ".png", ".txt")
INPUT_SUFFIXES = (*OUTPUT_SUFFIXES, ".tsv")

_COMPOSITE_LITERAL = re.compile(r"\s*([\[({@]|--|//|/\*|replicate\b|#\w+(\(|\s*\Z))")


def read_file(path: Path, type_: Type, name: str, options: CsvOptions) -> Leaves:
    """The value of the parameter `name`. Arrays may still need converting to its scalar types."""
    match path.suffix.lower():
        case ".npy" | ".npz" | ".safetensors":
            return array_files.read_arrays(path, type_, _held(leaf_names(type_), path, name))
        case ".csv" | ".tsv":
            named = _held(csv_files.table_columns(type_), path, name)
            return csv_files.read_csv(read_text(path), named, options)
        case ".png":
            from wyn.data.png_files import read_png

            return [read_png(path, _held(_picture(type_), path, name))]
    source = read_text(path)
    columns = None if isinstance(type_, Scalar) else csv_files.table_columns(type_)
    if columns and is_table(path, source):
        return csv_files.read_csv(source, columns, options)
    data = parse_value(source)
    try:
        return fit(type_, data, name)
    except ArgumentError as error:
        raise ArgumentError(f"in {path}, {error.message}") from None


def is_table(path: Path, source: Source) -> bool:
    """Whether a `.txt` file holds rows of numbers, as `numpy.savetxt` writes, and no literal."""
    return path.suffix.lower() == ".txt" and not _COMPOSITE_LITERAL.match(source.text)


def read_text(path: Path) -> Source:
    return decode(str(path), path.read_bytes())


def writer_for(path: Path, type_: Type, name: str = "the result") -> Writer:
    """Refuses now, before anything runs, if the format cannot hold a result of this type."""
    match suffix := path.suffix.lower():
        case ".npy" | ".npz" | ".safetensors":
            names = _held(leaf_names(type_), path, name)

            def write(file: IO[bytes], arrays: Leaves) -> None:
                named = dict(zip(names, arrays, strict=True))
                if suffix == ".npz":
                    array_files.write_npz(file, named)
                elif suffix == ".safetensors":
                    array_files.write_safetensors(file, named)
                else:
                    array_files.write_npy(file, named, outer_rank(type_))

            return write
        case ".csv":
            columns = _held(csv_files.table_columns(type_), path, name)
            return lambda file, arrays: _write_text(file, csv_files.format_csv(columns, arrays))
        case ".png":
            from wyn.data.png_files import write_png

            _held(_picture(type_), path, name)
            return lambda file, arrays: write_png(file, arrays[0])
    notation = Notation.JSON if suffix == ".json" else Notation.WYN
    return lambda file, arrays: _write_text(
        file, chain(format_value(type_, arrays, notation), "\n")
    )


def _write_text(file: IO[bytes], pieces: Iterable[str]) -> None:
    file.writelines(piece.encode() for piece in pieces)


def _picture(type_: Type) -> Leaf | None:
    parts = leaves(type_)
    return parts[0] if leaf_names(type_) == [""] and len(parts[0].shape) in (2, 3) else None


def _held(layout: T | None, path: Path, name: str) -> T:
    if layout is not None:
        return layout
    suffix = path.suffix.lower()
    holds = {
        ".png": "[height][width] of numbers, or of 1 to 4 channels",
        ".csv": "rows of numbers, tuples or records",
        ".tsv": "rows of numbers, tuples or records",
    }.get(suffix, "no sum types and no empty tuples")
    raise ArgumentError(f"{path} cannot hold {name}: a {suffix} file holds {holds}; use .json")
