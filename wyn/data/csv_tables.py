"""Tells a table's values from the headings, row names and totals around them.

Nothing that might be a value is dropped. Where the file leaves that open, an option settles it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Literal

from wyn.base.source import Source
from wyn.data.csv_cells import MISSING, is_value, might_be_value
from wyn.data.csv_rows import NO_SEPARATOR, Row, find_separator, read_rows
from wyn.data.fitting import Place
from wyn.errors import ArgumentError, Note

_UNIT = r"\s*(\(.*\)|\[\D*\])$"


@dataclass(frozen=True, slots=True)
class CsvOptions:
    """Each is the command line's option of the same name. None leaves it to the file."""

    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    header: int | None = None
    footer: int | None = None
    index: Literal["drop", "keep"] | None = None
    empty_rows: Literal["drop", "keep"] | None = None
    missing: Sequence[str] = ()


def heading_key(heading: str) -> str:
    """A heading without regard to case, what joins its words, or a unit in brackets."""
    return re.sub(rf"^# ?|{_UNIT}|[\s_-]|\.(?!\d)", "", heading).casefold()


class Table:
    """`keys` are the headings to look for, if the columns are to be found by name."""

    def __init__(
        self, source: Source, options: CsvOptions, keys: Set[str], takes_one_column: bool
    ) -> None:
        self.file, self.options = source.name, options
        self.separator = options.separator or find_separator(source)
        rows = read_rows(source, self.separator)
        if not rows:
            raise ArgumentError(f"{self.file} is empty")
        if takes_one_column and self.separator in ", " and not options.separator:
            whole_lines = read_rows(source, NO_SEPARATOR)
            if self._is_one_column(rows, whole_lines):
                self.separator, rows = NO_SEPARATOR, whole_lines
        rows = rows[: max(len(rows) - (options.footer or 0), 0)]
        start = self._start(rows, keys)
        above = [row for row in rows[:start] if row.width]
        self.header = above[-1] if above and (keys or not above[-1].is_comment) else None
        self.headings = self.header.cells[: self.header.width] if self.header else []
        # Under a header, a row of full width is data, whatever its first cell says.
        full = len(self.headings) if keys and len(self.headings) > 1 else None
        self._keep_values(rows[start:], full)
        if not self.rows and not keys and len(above) > 1:
            raise ArgumentError(f"{self.file} has no row of numbers")
        if self._has_unheaded_row_names():
            self.headings.insert(0, "")

    def cells(self, column: int) -> list[str]:
        if short := next((row for row in self.rows if len(row.cells) <= column), None):
            raise self.doubt(
                short, f"ends before column {column + 1}", "write a missing value as `NA`"
            )
        return [row.cells[column] for row in self.rows]

    def place(self, column: int) -> Place:
        return lambda k: f"row {self.rows[k].line}, column {column + 1} of {self.file}"

    def doubt(self, row: Row, problem: str, remedy: str) -> ArgumentError:
        notes = [Note(remedy, kind="help")]
        return ArgumentError(f"row {row.line} of {self.file} {problem}", notes=notes)

    def value_columns(self, wanted: int | None = None) -> range:
        """Those between the empty margins, without row names."""
        shortest = min(len(row.cells) for row in self.rows)
        stop = max(*(row.width for row in self.rows), min(len(self.headings), shortest), 1)
        headings = self.headings + [""] * stop
        first = next((k for k in range(stop) if headings[k] or any(self.cells(k))), 0)
        is_unnamed = any(headings[first + 1 : stop]) and headings[first] in ("", "Unnamed: 0")
        if (choice := self.options.index) is None and is_unnamed:
            names = self.cells(first)
            is_spare = wanted == stop - first - 1 and all(map(str.isdigit, names))
            if not (is_spare or _counts_rows(names) or not any(map(is_value, names))):
                remedy = "pass --index drop if the column names the rows, or else --index keep"
                raise self.doubt(self.rows[0], f"has no heading over column {first + 1}", remedy)
            choice = "drop"
        return range(first + (choice == "drop"), stop)

    def _is_one_column(self, rows: list[Row], whole_lines: list[Row]) -> bool:
        """Whether the separator stands only inside numbers and headings."""
        start = _first_values(whole_lines)
        lines = [row.cells[0] for row in whole_lines[start:] if not row.is_comment]
        if not lines or not all(is_value(line) or line in MISSING for line in lines):
            return False
        if not any(self.separator in line for line in lines):
            return True
        if self.options.decimal and self.separator == ",":
            return self.options.decimal == "comma"
        return len(lines) > 1 and any(row.width == 1 for row in rows[max(start - 1, 0) :])

    def _start(self, rows: list[Row], keys: Set[str]) -> int:
        """How many rows are titles, comments or the header."""
        if self.options.header is not None:
            return sum(row.line <= self.options.header for row in rows)
        if keys:
            matches = [len(keys & set(map(heading_key, row.cells))) for row in rows[:100]]
            return matches.index(max(matches)) + 1 if rows else 0
        start = _first_values(rows)
        if len(values := [row for row in rows[start:] if row.width and not row.is_comment]) > 1:
            # pandas numbers the columns that have no names, and heads its index with nothing.
            first, rest = values[0].cells, values[1:]
            names = [row.cells[0] for row in rest]
            if not first[0] and (_counts_rows(names) or (all(names) and _counts_rows(first[1:]))):
                if not (start and rows[start - 1].width == values[0].width):
                    return rows.index(values[0]) + 1
            elif not start and (
                all(map(str.isdigit, names))
                if not first[0]
                else len(first) > 1 and first[0] == "0" and _counts_rows(first) and _all_real(rest)
            ):
                raise self._heading_or_values(values[0])
        if start and values and _might_hold_values(rows[start - 1], rows[: start - 1], values[0]):
            raise self._heading_or_values(rows[start - 1])
        return start

    def _heading_or_values(self, row: Row) -> ArgumentError:
        remedy = f"pass --header {row.line} for headings, or --header {row.line - 1} for values"
        return self.doubt(row, f"may hold headings or values: `{_shown(row)}`", remedy)

    def _keep_values(self, rows: list[Row], full: int | None) -> None:
        lines = {row.line for row in rows}
        rows = [row for row in rows if not row.is_comment or (full and row.width >= full)]
        self.rows = [row for row in rows if row.width or len(row.cells) == 1]
        empty = [row for row in rows if not row.width and len(row.cells) > 1]
        blank = set(range(min(lines), max(lines))) - lines if lines else set()
        if all(len(row.cells) == 1 for row in rows) and any(k + 1 in lines for k in lines):
            # In one column, a spreadsheet writes an empty cell as a blank line.
            empty, blank = [Row(line, [""], 0, False) for line in sorted(blank)], set()
        if self.options.empty_rows == "keep":
            self.rows = sorted(self.rows + empty, key=lambda row: row.line)
        if self.options.empty_rows or not self.rows or not empty:
            return
        # Spreadsheets pad a table's end with empty rows, and people set its parts off with blank
        # lines. pandas does neither, and has only floats in a table that lacks a whole row.
        end = None if _all_real(self.rows) else self.rows[-1].line
        for row in empty:
            if (end is None or row.line < end) and not blank & {row.line - 1, row.line + 1}:
                remedy = "pass --empty-rows keep for missing values, or else --empty-rows drop"
                raise self.doubt(row, "is empty", remedy)

    def _has_unheaded_row_names(self) -> bool:
        """R's `write.table` gives the column of row names no heading at all."""
        if not self.header or {len(row.cells) for row in self.rows} != {len(self.headings) + 1}:
            return False
        is_quoted = self.header.is_quoted and all(row.is_quoted for row in self.rows)
        if self.options.index or (is_quoted and self.separator in " \t"):
            return self.options.index != "keep"
        is_counted = len(self.headings) > 1 and len(self.rows) > 1 and _counts_rows(self.cells(0))
        if is_counted and any(row.width > len(self.headings) for row in self.rows):
            remedy = "pass --index drop if the first column names the rows, or else --index keep"
            raise self.doubt(self.header, "has a heading too few", remedy)
        return False


def _first_values(rows: list[Row]) -> int:
    """The first row that is not a title, a comment or a header."""
    widths = Counter(row.width for row in rows[::-1] if row.width)
    usual = max(widths, key=widths.__getitem__, default=0)
    for position, row in enumerate(rows):
        verdicts = [might_be_value(cell) for cell in row.cells if cell]
        is_title = row.is_comment or row.width != usual
        if not row.width:  # Right under a header, it may be a row of missing values.
            above = rows[position - 1] if position else None
            is_headed = above and above.line == row.line - 1 and above.width == len(row.cells)
            if is_headed or (not above and len(row.cells) == 1):
                return position
        elif all(verdicts) if is_title else any(verdicts):
            return position
    return len(rows)


def _might_hold_values(header: Row, above: list[Row], first: Row) -> bool:
    if header.is_comment or header.line != first.line - 1 or len(header.cells) < len(first.cells):
        return False
    if len(first.cells) > 1 or not above or above[-1].line != header.line - 1:
        return len(header.cells) == len(first.cells) and any(map(might_be_value, header.cells))
    # In one column, a word under a heading is a heading only if that was a title.
    follows_heading = re.fullmatch(rf"[^\s#]+({_UNIT})?", _shown(above[-1]))
    has_unit = re.search(_UNIT, _shown(header))
    return bool((follows_heading and not has_unit) or re.search(r"\d[.,]\d", _shown(header)))


def _counts_rows(cells: list[str]) -> bool:
    numbers = [str(k) for k in range(len(cells) + 1)]
    return cells in (numbers[:-1], numbers[1:])


def _all_real(rows: list[Row]) -> bool:
    """Whether no number is written as an integer."""
    return not any(cell.lstrip("-").isdigit() for row in rows for cell in row.cells)


def _shown(row: Row) -> str:
    return " ".join(row.cells)[:60]
