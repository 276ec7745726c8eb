"""Tables in CSV.

A leaf of rank 1 is a column, named by its path; one of rank 2 is the columns `path.0`, `path.1`
and so on. Records find their columns by those names, and other types by position.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wyn.base.scalars import F64
from wyn.base.signature import Leaf, Type, leaves
from wyn.base.source import Source
from wyn.data.columns import Leaves, dotted, leaf_names
from wyn.data.csv_cells import decimal_mark, is_value, read_column
from wyn.data.csv_rows import NO_SEPARATOR, Row, find_separator, read_rows
from wyn.data.fitting import Place
from wyn.data.printing import Notation, chunks, format_scalars
from wyn.data.text import locate
from wyn.errors import ArgumentError

# Neither a mistyped number nor a mark for a missing one may pass for a heading and be dropped.
_NOT_A_HEADING = re.compile(r"[-+(.'$€£]*\d\S*( ?[%$€£])?|#?n/?a|null|none|-|\?|#\S+[!?]", re.I)
_HAS_FRACTION = re.compile(r"(^|\s)[-+<>~]?\d+[.,]\d+(\s|$)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Table:
    file: str
    rows: list[Row]
    separator: str

    def place(self, column: int) -> Place:
        return lambda k: f"row {self.rows[k].line}, column {column + 1} of {self.file}"

    def cells(self, column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in self.rows]


def table_columns(type_: Type) -> list[tuple[str, Leaf]] | None:
    """The named leaves, or None if no table holds values of this type."""
    names, parts = leaf_names(type_), leaves(type_)
    ranks = {len(leaf.shape) for leaf in parts}
    if names is None or not (ranks <= {1, 2} or ranks == {0}):
        return None
    return list(zip(names, parts, strict=True))


def read_csv(source: Source, named: list[tuple[str, Leaf]], decimal: str | None) -> Leaves:
    separator = find_separator(source)
    rows = read_rows(source, separator)
    if not rows:
        raise ArgumentError(f"{source.name} is empty")
    if separator == NO_SEPARATOR and (gap := re.search(r'(?m)^""$', source.text)):
        raise ArgumentError(f"row {locate(source, gap.start()).line} of {source.name} is empty")
    if separator == "," and len(named) == 1 and len(named[0][1].shape) <= 1:
        whole_lines = read_rows(source, NO_SEPARATOR)
        if _commas_are_decimal(rows, whole_lines, decimal):
            separator, rows = NO_SEPARATOR, whole_lines
    table = _Table(source.name, rows, separator)
    if _has_header(named):
        table, groups = _by_name(table, named)
    else:
        table, groups = _by_position(table, [leaf for _, leaf in named])
    cells = {column: table.cells(column) for group in groups for column in group}
    mark = decimal or decimal_mark(
        ((column, table.place(number)) for number, column in cells.items()),
        usual=None if separator == ";" else ".",
    )

    def read(leaf: Leaf, group: Sequence[int]) -> NDArray[Any]:
        grid = np.empty((len(table.rows), len(group)), leaf.scalar.dtype)
        for position, column in enumerate(group):
            grid[:, position] = read_column(leaf.scalar, cells[column], mark, table.place(column))
        if not leaf.shape and grid.size != 1:
            raise ArgumentError(f"{table.file} should have one row of values, not {len(grid)}")
        return grid if len(leaf.shape) == 2 else grid.reshape((-1,) * len(leaf.shape))

    return [read(leaf, group) for (_, leaf), group in zip(named, groups, strict=True)]


def load_table(source: Source) -> dict[str, NDArray[Any]]:
    """The columns of numbers by their headings, or else the whole table."""
    rows = read_rows(source, find_separator(source))
    start = _first_values(rows) if rows else 0
    if not start:
        (grid,) = read_csv(source, [("", Leaf(F64, ("?0", "?1")))], None)
        return {"": grid[:, 0] if grid.shape[1] == 1 else grid}
    named = [(name, Leaf(F64, ("?0",))) for name in rows[start - 1].cells if name]
    return dict(zip(dict(named), read_csv(source, named, None), strict=True))


def _commas_are_decimal(rows: list[Row], whole_lines: list[Row], decimal: str | None) -> bool:
    """Whether a table that should be one column, and that commas split, is one after all."""
    start = _first_values(whole_lines)
    if start == len(whole_lines) or not all(is_value(r.cells[0]) for r in whole_lines[start:]):
        return False
    if decimal is not None:
        return decimal == ","
    narrow_rows = any(len(row.cells) == 1 for row in rows[max(start - 1, 0) :])
    return narrow_rows and len(whole_lines) - start > 1


def _first_values(rows: list[Row]) -> int:
    """The first row that is not a title, a comment or a header."""
    width = Counter(len(row.cells) for row in rows[::-1]).most_common(1)[0][0]
    for position, row in enumerate(rows):
        cells = [cell for cell in row.cells if cell]
        looks_like_data = [is_value(c) or bool(_NOT_A_HEADING.fullmatch(c)) for c in cells]
        is_title = _is_comment(row) or len(row.cells) != width
        if all(looks_like_data) if is_title else any(looks_like_data):
            return position
        follows_header = position > 0 and rows[position - 1].line == row.line - 1
        if width == 1 and follows_header and not is_title and _HAS_FRACTION.search(cells[0]):
            return position
    return len(rows)


def _by_position(table: _Table, parts: list[Leaf]) -> tuple[_Table, list[Sequence[int]]]:
    start = _first_values(table.rows)
    header = table.rows[start - 1] if start and not _is_comment(table.rows[start - 1]) else None
    rows = _without_comments(table.rows[start:])
    if not rows:
        if start > 1:
            raise ArgumentError(f"{table.file} has no row of numbers")
        return _Table(table.file, [], table.separator), [[]] * len(parts)
    table = _Table(table.file, rows, table.separator)
    model = header if header and all(len(r.cells) < len(header.cells) for r in rows) else rows[0]
    _check_widths(table, model)
    columns = range(_margin(table, header), len(model.cells))
    if len(parts) == 1 and (len(parts[0].shape) == 2 or (parts[0].shape and len(rows) == 1)):
        return table, [columns]
    widths = [leaf.shape[1] if len(leaf.shape) == 2 else 1 for leaf in parts]
    fixed = sum(width for width in widths if isinstance(width, int))
    spare = len(columns) - fixed
    unknown = sum(isinstance(width, str) for width in widths)
    if unknown > 1:
        raise ArgumentError(f"the type does not say how to divide the columns of {table.file}")
    if spare < 0 or (spare > 0 and not unknown):
        hint = "; for decimal commas, pass --decimal comma" if table.separator == "," else ""
        raise ArgumentError(
            f"row {model.line} of {table.file} has {len(columns)} cells, "
            f"but the parameter takes {fixed}{hint}"
        )
    remaining = iter(columns)
    return table, [
        [next(remaining) for _ in range(width if isinstance(width, int) else spare)]
        for width in widths
    ]


def _margin(table: _Table, header: Row | None) -> int:
    """How many columns at the left are empty, or hold row numbers under no heading."""
    empty = min(len(list(takewhile(lambda cell: not cell, row.cells))) for row in table.rows)
    if header is None or len(header.cells) <= empty + 1 or header.cells[empty]:
        return 0 if header and len(header.cells) > empty > 0 and header.cells[0] else empty
    numbers = [str(k) for k in range(len(table.rows) + 1)]
    return empty + (table.cells(empty) in (numbers[:-1], numbers[1:]))


def _by_name(table: _Table, named: list[tuple[str, Leaf]]) -> tuple[_Table, list[Sequence[int]]]:
    wanted = [dotted(name, "0") if len(leaf.shape) == 2 else name for name, leaf in named]
    keys = set(map(_key, wanted))
    matches = [len(keys.intersection(map(_key, row.cells))) for row in table.rows[:100]]
    start = matches.index(max(matches))
    header = table.rows[start]

    def find(name: str) -> int | None:
        found = [k for k, cell in enumerate(header.cells) if cell == name]
        found = found or [k for k, cell in enumerate(header.cells) if _key(cell) == _key(name)]
        if len(found) > 1:
            raise ArgumentError(f"row {header.line} of {table.file} has two columns named `{name}`")
        return found[0] if found else None

    if missing := [f"`{name}`" for name in wanted if find(name) is None]:
        raise ArgumentError(
            f"{table.file} needs a header that names the column {', '.join(missing)}, "
            f"but row {header.line} has: {', '.join(header.cells)[:200]}"
        )

    def group(name: str, leaf: Leaf) -> list[int]:
        names = (dotted(name, str(k)) for k in count()) if len(leaf.shape) == 2 else [name]
        found = takewhile(lambda column: column is not None, map(find, names))
        return [column for column in found if column is not None]

    table = _Table(table.file, _without_comments(table.rows[start + 1 :], header), table.separator)
    _check_widths(table, header)
    if table.rows and any(map(_TOTAL.fullmatch, table.rows[-1].cells)):
        raise ArgumentError(f"row {table.rows[-1].line} of {table.file} is a total: remove it")
    return table, [group(name, leaf) for name, leaf in named]


def _key(heading: str) -> str:
    """A heading without regard to case, spacing or a unit in brackets."""
    return re.sub(r"^# ?|\s*(\(.*\)|\[\D*\])$|[\s_-]", "", heading).casefold()


def _without_comments(rows: list[Row], header: Row | None = None) -> list[Row]:
    """Under a header, a row of full width is data, whatever its first cell says."""
    width = len(header.cells) if header and len(header.cells) > 1 else math.inf
    return [row for row in rows if len(row.cells) >= width or not _is_comment(row)]


def _is_comment(row: Row) -> bool:
    return row.cells[0].partition(" ")[0] == "#"


def _check_widths(table: _Table, model: Row) -> None:
    for row in table.rows:
        if len(row.cells) > len(model.cells):
            raise ArgumentError(
                f"row {row.line} of {table.file} has {len(row.cells)} cells, "
                f"but row {model.line} has {len(model.cells)}"
            )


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
