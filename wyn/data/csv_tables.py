"""Tells a table's values from the headings and row names around them.

Nothing that might be a value is dropped silently. A doubt names the option that settles it: in a
warning where one reading is far likelier, and otherwise in an error.
"""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import dropwhile, pairwise
from statistics import mode
from typing import Literal

from wyn.base.source import Source
from wyn.data.csv_cells import clean, is_value, might_be_value
from wyn.errors import ArgumentError, DataWarning, Note

_WHOLE_LINES = "\x1f"  # a separator that no text holds
_DECLARED = re.compile(r'"?sep=(.)"?(?=\n)', re.I)  # as Excel reads it
_READING = re.compile(r"\b\d+[.,]\d|^\d+ \(|^(trace|err(or)?|fail(ed)?|unknown|over|under)\b", re.I)
_EMPTY = "pass --empty keep for missing values, or else --empty drop"
_INDEX = "pass --index drop if the first column names the rows, or else --index keep"


@dataclass(frozen=True, slots=True)
class CsvOptions:
    """Each is the command line's option of the same name. None leaves it to the file."""

    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    header: int | None = None
    footer: int | None = None
    index: Literal["drop", "keep"] | None = None
    empty: Literal["drop", "keep"] | None = None
    missing: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]  # A blank line has none.
    width: int  # up to the last cell that is not empty
    is_comment: bool = False


class Table:
    """`keys` are the headings to look for, if the columns are to be found by name."""

    def __init__(self, source: Source, options: CsvOptions, keys: Set[str], is_flat: bool) -> None:
        self.file, self.options = source.name, options
        declared = _DECLARED.match(source.text)
        text = source.text[declared.end() :] if declared else source.text
        self.separator = options.separator or (declared[1] if declared else _sniff(text))
        rows = self._split(text, self.separator)
        if not rows:
            raise ArgumentError(f"{self.file} is empty")
        if is_flat and not options.separator and self._is_one_column(rows):
            self.separator, rows = _WHOLE_LINES, self._split(text, _WHOLE_LINES)
        rows = rows[: max(len(rows) - (options.footer or 0), 0)]
        self.header = self._header(rows, keys)
        is_headed = keys or not self.header.is_comment
        self.headings = self.header.cells[: self.header.width] if is_headed else []
        # Under named columns, a row of full width is data, whatever its first cell says.
        full = len(self.headings) if keys else 0
        rows = [row for row in rows if not row.is_comment or 1 < full <= row.width]
        self.rows = self._values([row for row in rows if row.line > self.header.line])
        if self._has_unheaded_row_names(text[0] == '"' and text.count('\n"') >= len(self.rows)):
            self.headings.insert(0, "")

    def cells(self, column: int) -> list[str]:
        if short := next((row for row in self.rows if len(row.cells) <= column), None):
            raise self.error(short, f"ends before column {column + 1}", "write a gap as `NA`")
        return [row.cells[column] for row in self.rows]

    def error(self, row: Row, problem: str, remedy: str) -> ArgumentError:
        notes = [Note(remedy, kind="help")]
        return ArgumentError(f"row {row.line} of {self.file} {problem}", notes=notes)

    def warn(self, row: Row, problem: str, remedy: str) -> None:
        error = self.error(row, problem, remedy)
        warnings.warn(DataWarning(error.message, notes=error.notes), stacklevel=1)

    def value_columns(self, wanted: int | None = None) -> range:
        """Those between the empty margins, without row names."""
        shortest = min(len(row.cells) for row in self.rows)
        stop = max(*(row.width for row in self.rows), min(len(self.headings), shortest), 1)
        headings = self.headings + [""] * stop
        first = next((k for k in range(stop) if headings[k] or any(self.cells(k))), 0)
        if self.options.empty == "keep":
            first, stop = 0, max(stop, shortest)
        elif stop - first < shortest and not (self.options.empty or self.headings or wanted):
            self.warn(self.rows[0], "has an empty column at its edge, which is left out", _EMPTY)
        is_unnamed = any(headings[first + 1 : stop]) and headings[first] in ("", "Unnamed: 0")
        if self.options.index or not is_unnamed:
            return range(first + (self.options.index == "drop"), stop)
        names = self.cells(first)
        is_spare = wanted == stop - first - 1 and all(map(str.isdigit, names))
        if not (is_spare or _counts(names)) and any(map(is_value, names)):
            raise self.error(self.rows[0], f"has no heading over column {first + 1}", _INDEX)
        return range(first + 1, stop)

    def _split(self, text: str, separator: str) -> list[Row]:
        text = re.sub(r"(?m)^ +| +$", "", text).rstrip("\n")
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        tidy, is_unbalanced = str.strip if text.isascii() else clean, text.count('"') % 2
        rows, line = [], 1
        try:
            for raw in reader:
                if is_unbalanced and any("\n" in cell for cell in raw):
                    raise csv.Error("a quotation mark is never closed")
                is_comment = bool(raw) and raw[0].partition(" ")[0] == "#"
                if is_comment and separator == " ":  # The mark is no column of its own.
                    raw[:2] = [" ".join(raw[:2])]
                cells, width = list(map(tidy, raw)), len(raw)
                while width and not cells[width - 1]:
                    width -= 1
                rows.append(Row(line, cells, width, is_comment))
                line = reader.line_num + 1
        except csv.Error as error:
            raise ArgumentError(f"row {line} of {self.file}: {error}") from None
        return rows

    def _is_one_column(self, rows: list[Row]) -> bool:
        """Whether the separator stands only inside headings, or is a decimal comma."""
        lines = [row.cells for row in rows[:100] if row.cells and not row.is_comment]
        numbers = [cells for cells in lines if all(map(is_value, cells))]
        if self.separator == " ":
            return all(len(cells) == 1 for cells in lines[-1:] + numbers)
        if self.separator != "," or not numbers or not all(is_value(",".join(n)) for n in numbers):
            return False
        lines = lines[max(lines.index(numbers[0]) - 1, 0) :]  # from the header on
        if self.options.decimal:
            return self.options.decimal == "comma" and (len(lines[0]) == 1 or lines[0] in numbers)
        if len(lines) == 1 and len(numbers[0]) > 1:
            remedy = "pass --decimal comma if it is one number, or else --decimal point"
            self.warn(rows[-1], "is split at its comma", remedy)
        return len(numbers) > 1 and any(len(cells) == 1 for cells in lines)

    def _header(self, rows: list[Row], keys: Set[str]) -> Row:
        """The last row above the values."""
        none, rows = Row(0, [], 0), [row for row in rows if row.width]
        if self.options.header is not None or not rows:
            return [none, *(row for row in rows if row.line <= (self.options.header or 0))][-1]
        if keys:
            return max(rows[:100], key=lambda row: len(keys & set(map(heading_key, row.cells))))
        usual = mode(row.width for row in reversed(rows))
        values = list(dropwhile(lambda row: not _holds_values(row, usual), rows))
        *_, title, header = none, none, *rows[: len(rows) - len(values)]
        if not values and title.width:
            raise ArgumentError(f"{self.file} has no row of numbers")
        if len(values) > 1 and header.width != values[0].width:
            # pandas numbers the columns that have no names, and heads its index with nothing.
            first, names = values[0].cells, [row.cells[0] for row in values[1:]]
            if not first[0] and (_counts(names) or (all(names) and _counts(first[1:]))):
                return values[0]
            is_numbered = first[0] == "0" and first[1:] and _counts(first) and _are_real(values[1:])
            if header is none and (is_numbered or (not first[0] and "".join(names).isdigit())):
                raise self.error(values[0], "may hold headings or values", _settle(values[0]))
        shown = " ".join(header.cells)[:60]
        if header.width >= usual and not header.is_comment:
            is_second = (title.line, title.width) == (header.line - 1, header.width)
            if is_second and _READING.search(shown):
                raise self.error(header, f"may hold headings or values: `{shown}`", _settle(header))
            if is_second or any(map(might_be_value, header.cells)):
                self.warn(header, f"is taken for headings: `{shown}`", _settle(header))
        return header

    def _has_unheaded_row_names(self, are_quoted: bool) -> bool:
        """R's `write.table` gives the column of row names no heading at all."""
        if not self.headings or {row.width for row in self.rows} != {len(self.headings) + 1}:
            return False
        if self.options.index or (are_quoted and self.separator in " \t"):
            return self.options.index != "keep"
        if self.headings[1:] and self.rows[1:] and _counts(self.cells(0)):
            raise self.error(self.header, "has a heading too few", _INDEX)
        return False

    def _values(self, rows: list[Row]) -> list[Row]:
        """A spreadsheet writes a gap in one column as a blank line, and pandas as `""`."""
        is_one_column = all(len(row.cells) <= 1 for row in rows)
        gaps = [row for row in rows if not row.width and len(row.cells) != 1]
        gaps = [row for row in gaps if row.cells or is_one_column]
        if self.options.empty == "keep":
            rows = [row for row in rows if row.cells or is_one_column]
            return [row if row.cells else Row(row.line, [""], 0) for row in rows]
        values = [row for row in rows if row.width or len(row.cells) == 1]
        if gaps and not self.options.empty:
            # Spreadsheets pad a table's end with empty rows. pandas lacks a row only among floats.
            end = rows[-1].line if _are_real(values) else values[-1].line
            for above, row in pairwise([self.header, *rows]):
                if above.width > 1 and row.cells[1:] and not row.width and row.line <= end:
                    raise self.error(row, "is empty", _EMPTY)
            self.warn(gaps[0], "is empty, and is left out", _EMPTY)
        return values


def heading_key(heading: str) -> str:
    """A heading without regard to case, what joins its words, or a unit in brackets."""
    return re.sub(r"^# ?|\s*(\(.*\)|\[\D*\])$|[\s_-]|\.(?!\d)", "", heading).casefold()


def _sniff(text: str) -> str:
    """The separator. As in NumPy, spaces set the cells apart where there is none."""
    import clevercsv

    # The library is very slow on long cells, and a row of spaces and numbers is one to it.
    lines = re.findall(r"(?m)^(?!#).{1,400}", text[:1_000_000].replace(" ", ""))[:100]
    # It sees only rows with numbers: titles, headings, notes and decimal commas would mislead it.
    lines = [re.sub(r'"[^"]*"', lambda cell: re.sub(r"[,;\t|]", "", cell[0]), x) for x in lines]
    lines = [line for line in lines if re.search(r'(^|[,;\t|])"?[-+.]?\d', line)] or lines
    sample = "\n".join(lines[(len(lines) - 1) // 2 :])
    if re.search(r"\d,\d+[;\t|]|[;\t|]-?[\d.]+,\d", sample):
        sample = re.sub(r"(?<=\d),(?=\d)", ".", sample)
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=",;\t|")
    return (dialect and dialect.delimiter) or " "


def _holds_values(row: Row, usual_width: int) -> bool:
    cells = [cell for cell in row.cells if cell]
    if row.width == usual_width and not row.is_comment:
        return any(map(might_be_value, cells))
    # A title may hold a number among its words, and a row of values may end in a remark.
    return all(map(might_be_value, cells[: max(usual_width, 2)]))


def _settle(row: Row) -> str:
    return f"pass --header {row.line} for headings, or --header {row.line - 1} for values"


def _counts(cells: list[str]) -> bool:
    return any(cells == [str(k + first) for k in range(len(cells))] for first in (0, 1))


def _are_real(rows: list[Row]) -> bool:
    return not any(cell.lstrip("-").isdigit() for row in rows for cell in row.cells)
