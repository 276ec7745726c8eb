"""Tables in CSV.

A leaf of rank 1 is a column, named by its path; one of rank 2 is the columns `path.0`, `path.1`
and so on. Records find their columns by those names, and other types by position.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, product, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wyn.base.scalars import BOOL, F64, I64, U64
from wyn.base.signature import Leaf, Type, leaves
from wyn.base.source import Source
from wyn.data.columns import Leaves, dotted, leaf_names
from wyn.data.csv_cells import decimal_mark, is_value, read_column
from wyn.data.csv_tables import CsvOptions, Table, heading_key
from wyn.data.fitting import Place
from wyn.data.printing import Notation, chunks, format_scalars
from wyn.errors import ArgumentError

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|(?P<mean>mean|average)):?", re.IGNORECASE)
_SPLIT_WRONGLY = "if its cells are split wrongly, pass --decimal comma or --separator CHAR"


def table_columns(type_: Type) -> list[tuple[str, Leaf]] | None:
    """The named leaves, or None if no table holds values of this type."""
    names, parts = leaf_names(type_), leaves(type_)
    ranks = {len(leaf.shape) for leaf in parts}
    if names is None or not (ranks <= {1, 2} or ranks == {0}):
        return None
    return list(zip(names, parts, strict=True))


def read_csv(source: Source, named: list[tuple[str, Leaf]], options: CsvOptions) -> Leaves:
    parts = [leaf for _, leaf in named]
    wanted = [dotted(name, "0") if len(leaf.shape) == 2 else name for name, leaf in named]
    keys = set(map(heading_key, wanted)) if _has_header(named) else set()
    table = Table(source, options, keys, len(parts) == 1 and len(parts[0].shape) <= 1)
    groups = _by_name(table, named, wanted) if keys else _by_position(table, parts)
    cells, mark = _cells(table, [column for group in groups for column in group])

    def read(leaf: Leaf, group: Sequence[int]) -> NDArray[Any]:
        grid = np.empty((len(table.rows), len(group)), leaf.scalar.dtype)
        for position, column in enumerate(group):
            grid[:, position] = read_column(leaf.scalar, cells[column], mark, _place(table, column))
        _refuse_total(table, grid.T)
        if not leaf.shape and grid.size != 1:
            raise ArgumentError(f"{table.file} should have one row of values, not {len(grid)}")
        return grid if len(leaf.shape) == 2 else grid.reshape((-1,) * len(leaf.shape))

    return list(map(read, parts, groups))


def load_table(source: Source, options: CsvOptions) -> dict[str, NDArray[Any]]:
    """With no type to go by: the columns by their headings, or else one array."""
    table = Table(source, options, set(), is_flat=True)
    numbers = table.value_columns() if table.rows else range(len(table.headings))
    cells, mark = _cells(table, numbers)
    names = table.headings[numbers.start :]
    has_names = len(set(names) - {""}) == len(names) == len(numbers) and names[:1] != ["0"]

    def read(column: int) -> NDArray[Any]:
        texts, place = cells[column], _place(table, column)
        if has_names and texts and not any(map(is_value, texts)) and any(texts):
            return np.array(texts)
        if texts and all(text.lstrip("-").isalnum() for text in texts):
            for scalar in [BOOL] if texts[0].isalpha() else [I64, U64]:
                with suppress(ArgumentError):
                    return read_column(scalar, texts, mark, place)
        return read_column(F64, texts, mark, place)

    if not (columns := list(map(read, numbers))):
        return {"": np.empty(0)}
    _refuse_total(table, [column for column in columns if column.dtype.kind != "U"])
    if has_names:
        return dict(zip(names, columns, strict=True))
    return {"": columns[0] if len(columns) == 1 else np.stack(columns, axis=1)}


def _cells(table: Table, columns: Sequence[int]) -> tuple[dict[int, list[str]], str]:
    """The text of these columns, and their decimal mark."""
    cells = {column: table.cells(column) for column in columns}
    if missing := set(table.options.missing):
        cells = {k: ["" if cell in missing else cell for cell in cells[k]] for k in cells}
    if table.options.decimal:
        return cells, "," if table.options.decimal == "comma" else "."
    placed = ((texts, _place(table, column)) for column, texts in cells.items())
    return cells, decimal_mark(placed, usual=None if table.separator == ";" else ".")


def _place(table: Table, column: int) -> Place:
    return lambda k: f"row {table.rows[k].line}, column {column + 1} of {table.file}"


def _refuse_total(table: Table, columns: Iterable[NDArray[Any]]) -> None:
    """A last row is a total if it says so, and its number bears that out or its label is alone."""
    if table.options.footer is not None or len(table.rows) < 2:
        return
    *rows, last = table.rows
    for label, column in product(filter(None, map(_SUMMARY.fullmatch, last.cells)), columns):
        total = np.nansum(column[:-1], dtype=float) / (len(rows) if label["mean"] else 1)
        is_alone = label[0][0].isupper() and not any(label[0] in row.cells for row in rows)
        is_borne_out = column.dtype != bool and np.isclose(column[-1], total, 1e-3)
        if is_borne_out or (is_alone and not label["mean"]):
            remedy = "pass --footer 1 to leave it out, or --footer 0 to read it"
            raise table.error(last, "is a total", remedy)


def _by_position(table: Table, parts: list[Leaf]) -> list[Sequence[int]]:
    if not table.rows:
        return [[]] * len(parts)
    widths = [leaf.shape[1] if len(leaf.shape) == 2 else 1 for leaf in parts]
    fixed = sum(width for width in widths if isinstance(width, int))
    unknown = sum(isinstance(width, str) for width in widths)
    columns = table.value_columns(None if unknown else fixed)
    if len(parts) == 1 and len(parts[0].shape) == 2:
        return [columns]
    is_one_row = len(parts) == 1 and parts[0].shape and len(table.rows) == 1
    # Under one heading, `1,5` is more likely one number than two.
    if is_one_row and not (len(table.headings) == 1 and len(columns) == 2):
        return [columns]
    if unknown > 1:
        raise ArgumentError(f"the type does not say how to divide the columns of {table.file}")
    if (spare := len(columns) - fixed) < 0 or (spare > 0 and not unknown):
        widest = max(table.rows, key=lambda row: row.width)
        problem = f"has {len(columns)} cells, but the parameter takes {fixed}"
        raise table.error(widest, problem, _SPLIT_WRONGLY)
    remaining = iter(columns)
    return [
        [next(remaining) for _ in range(width if isinstance(width, int) else spare)]
        for width in widths
    ]


def _by_name(table: Table, named: list[tuple[str, Leaf]], wanted: list[str]) -> list[Sequence[int]]:
    line = table.header.line

    def find(name: str) -> int | None:
        key = heading_key(name)
        found = [k for k, cell in enumerate(table.headings) if cell == name]
        found = found or [k for k, cell in enumerate(table.headings) if heading_key(cell) == key]
        if len(found) > 1:
            raise ArgumentError(f"row {line} of {table.file} has two columns named `{name}`")
        return found[0] if found else None

    if missing := [f"`{name}`" for name in wanted if find(name) is None]:
        raise ArgumentError(
            f"{table.file} needs a header that names the column {', '.join(missing)}, "
            f"but row {line} has: {', '.join(table.headings)[:200]}"
        )
    if wide := next((row for row in table.rows if row.width > len(table.headings)), None):
        problem = f"has {wide.width} cells, but row {line} has {len(table.headings)}"
        raise table.error(wide, problem, _SPLIT_WRONGLY)
    if table.separator == " " and table.rows:  # Spaces do not show which cell a row lacks.
        table.cells(len(table.headings) - 1)

    def group(name: str, leaf: Leaf) -> list[int]:
        names = (dotted(name, str(k)) for k in count()) if len(leaf.shape) == 2 else [name]
        found = takewhile(lambda column: column is not None, map(find, names))
        return [column for column in found if column is not None]

    return [group(name, leaf) for name, leaf in named]


def format_csv(named: list[tuple[str, Leaf]], arrays: Leaves) -> Iterator[str]:
    arrays = [np.atleast_1d(array) for array in arrays]
    if len(lengths := {len(array) for array in arrays}) > 1:
        found = " and ".join(map(str, sorted(lengths)))
        raise ArgumentError(f"the columns of a table have one length, but the result has {found}")
    if _has_header(named):
        headings = (
            name if array.ndim == 1 else ",".join(f"{name}.{k}" for k in range(array.shape[1]))
            for (name, _), array in zip(named, arrays, strict=True)
        )
        yield ",".join(headings) + "\n"
    elif not arrays[0].size:  # A file with nothing in it is refused as a failed export.
        yield "# empty\n"
    for rows in chunks(arrays):
        columns = [
            format_scalars(leaf.scalar, column, Notation.CSV)
            for (_, leaf), array in zip(named, rows, strict=True)
            for column in np.atleast_2d(array.T)
        ]
        yield "".join(",".join(row) + "\n" for row in zip(*columns, strict=True))


def _has_header(named: list[tuple[str, Leaf]]) -> bool:
    """Whether any leaf lies in a record."""
    return any(re.search(r"[^\d.]", name) for name, _ in named)
