"""Saves and loads Python values. With no type to go by, the contents give the structure."""

from __future__ import annotations

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from wyn.base.scalars import Scalar
from wyn.base.signature import Array, Record, Sum, Tuple, Type
from wyn.data import array_files, csv_files
from wyn.data.columns import from_result, leaf_names
from wyn.data.csv_tables import CsvOptions
from wyn.data.files import INPUT_SUFFIXES, OUTPUT_SUFFIXES, is_table, read_text, writer_for
from wyn.data.fitting import NOT_FINITE, constructed, fit
from wyn.data.literals import Constructed, Replicated, Suffixed, parse_value
from wyn.data.output import replacing
from wyn.errors import ArgumentError
from wyn.runtime.conversion import describe
from wyn.runtime.records import fields_of
from wyn.runtime.variant import Variant

_SCALARS = {scalar.dtype: scalar for scalar in Scalar}


def save_data(path: str | os.PathLike[str], value: Any) -> None:
    """Writes arrays, or dicts and tuples of them, in the format that the suffix names.

    `wync run` takes the file as an argument. It is written whole or not at all.
    """
    path = _known(path, OUTPUT_SUFFIXES)
    type_, plain = _Typing().of(value, "value")
    if (names := leaf_names(type_)) and len(set(names)) < len(names):
        raise ArgumentError(f"two parts of the value have the path `{max(names, key=names.count)}`")
    write, arrays = writer_for(path, type_, "the value"), from_result(type_, plain)
    with replacing(path) as file:
        write(file, arrays)


def load_data(path: str | os.PathLike[str], **options: Any) -> Any:
    """Reads what `save_data` or `wync run -o` wrote, as arrays or dicts and tuples of them.

    The keywords are `wync run`'s options for tables, such as `decimal="comma"` or `header=0`.
    """
    return read_untyped(_known(path, INPUT_SUFFIXES), CsvOptions(**options), as_arrays=True)


def read_untyped(path: Path, options: CsvOptions, as_arrays: bool) -> Any:
    """`as_arrays` says what becomes of numbers that were text."""
    match path.suffix.lower():
        case ".npy" | ".npz" | ".safetensors":
            arrays = array_files.load_arrays(path)
            if list(arrays) == ["arr_0"]:
                return _tree({"": arrays["arr_0"]})
            is_plain_archive = all(key.startswith("arr_") for key in arrays)
            return _tree(array_files.with_positions(arrays) if is_plain_archive else arrays)
        case ".png":
            from wyn.data.png_files import load_picture

            return load_picture(path)
    source = read_text(path)
    is_one_word = len(source.text.split(maxsplit=1)) == 1 and "," not in source.text
    if path.suffix.lower() in (".csv", ".tsv") or (is_table(path, source) and not is_one_word):
        columns = csv_files.load_table(source, options)
        return _tree(columns if as_arrays else {k: v.tolist() for k, v in columns.items()})
    return from_parsed(parse_value(source), as_arrays)


def _known(path: str | os.PathLike[str], suffixes: tuple[str, ...]) -> Path:
    if Path(path).suffix.lower() not in suffixes:
        raise ArgumentError(f"the name {os.fspath(path)} must end in one of {', '.join(suffixes)}")
    return Path(path)


class _Typing:
    """Finds the type that holds a value without loss, and the value as `bind` takes it."""

    def __init__(self) -> None:
        self._sizes = count()

    def of(self, value: Any, place: str) -> tuple[Type, Any]:
        if isinstance(value, Variant):
            payload, items = self._parts(dict(enumerate(value.payload)), place)
            return Sum(((value.tag, tuple(payload)),)), Variant(value.tag, *items)
        if (fields := _fields(value)) is not None:
            for name in fields:
                if not isinstance(name, str) or not name:
                    raise ArgumentError(f"`{place}` has the key {name!r}, which is not a name")
            names = sorted(fields)
            types, items = self._parts({name: fields[name] for name in names}, place)
            record = Record(tuple(zip(names, types, strict=True)))
            return record, dict(zip(names, items, strict=True))
        if isinstance(value, tuple) or (isinstance(value, list) and not _is_regular(value)):
            types, items = self._parts(dict(enumerate(value)), place)
            return Tuple(tuple(types)), tuple(items)
        array = np.asanyarray(value)
        native = array.dtype.newbyteorder("=")
        if native not in _SCALARS:
            raise ArgumentError(f"`{place}` is {describe(value)} of {array.dtype}, not of numbers")
        type_: Type = _SCALARS[native]
        for _ in array.shape:
            type_ = Array(f"?{next(self._sizes)}", type_)
        return type_, array

    def _parts(self, parts: Mapping[Any, Any], place: str) -> tuple[list[Type], list[Any]]:
        typed = [self.of(part, f"{place}.{key}") for key, part in parts.items()]
        return [type_ for type_, _ in typed], [plain for _, plain in typed]


def _fields(value: Any) -> Mapping[Any, Any] | None:
    """A record's fields, or the columns of many records."""
    if not isinstance(value, list):
        return fields_of(value)
    first = _fields(value[0]) if value else None
    rows = [_fields(row) or {} for row in value] if first else []
    if not first or any(row.keys() != first.keys() for row in rows):
        return None
    columns = {name: [row[name] for row in rows] for name in first}
    return columns if all(_fields(c) or _is_regular(c) for c in columns.values()) else None


def _is_regular(items: list[Any]) -> bool:
    try:
        return np.asarray(items).dtype.kind in "biuf"
    except ValueError:
        return False


def _tree(arrays: Mapping[str, Any]) -> Any:
    """Nests arrays by their dotted paths. Keys that count from 0 make a tuple."""
    if list(arrays) == [""]:
        return arrays[""][()] if getattr(arrays[""], "shape", None) == () else arrays[""]
    groups: dict[str, dict[str, Any]] = {}
    for key, array in arrays.items():
        name, _, rest = key.partition(".")
        groups.setdefault(name, {})[rest] = array
    positions = list(map(str, range(len(groups))))
    if positions and groups.keys() == set(positions):
        return tuple(_tree(groups[position]) for position in positions)
    return {name: _tree(groups[name]) for name in sorted(groups)}


def from_parsed(item: Any, as_arrays: bool) -> Any:
    """A literal's Python value. In lists, unlike arrays, numbers leave their types open."""

    def convert(part: Any) -> Any:
        return from_parsed(part, as_arrays)

    match constructed(item) if isinstance(item, dict) else item:
        case Suffixed(number, scalar):
            return fit(scalar, number, "a number")[0][()]
        case Constructed(tag, payload):
            return Variant(tag, *map(convert, payload))
        case Replicated(length, element):
            if as_arrays and _is_regular([row := convert(element)]):
                return np.repeat(np.asarray(row)[None], length, axis=0)
            return [convert(element)] * length
        case list():
            items = item if _is_regular(item) else list(map(convert, item))
            is_array = as_arrays and _is_regular(items) and tuple not in map(type, items)
            return np.asarray(items) if is_array else items
        case tuple():
            return tuple(map(convert, item))
        case dict():
            return {name: convert(field) for name, field in item.items()}
        case str() | None:
            return NOT_FINITE.get(item, item)
    return item
