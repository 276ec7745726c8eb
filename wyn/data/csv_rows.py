"""Splits the text of a table into rows of cells, finding its separator."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass

from wyn.base.source import Source
from wyn.data.csv_cells import clean, is_value
from wyn.errors import ArgumentError

# A comma may be a decimal mark and a space may be padding, so the others are tried first.
_SEPARATORS = "\t;|, "
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLE_LINES = 200
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]  # up to the last that is not empty


def find_separator(source: Source) -> str:
    """The first separator that sets values apart, in half of the lines or in the last."""
    if declared := _DECLARED.match(source.text):
        return declared[1]
    sample = source.text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    lines = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in sample]
    lines = [line for line in lines if re.search(r"\w", line) and not line.startswith("#")]
    for separator in _SEPARATORS:
        splits = [_sets_values_apart(separator, line) for line in lines]
        if any(splits) and (splits[-1] or 2 * sum(splits) >= len(splits)):
            return separator
    # A header may have no rows under it.
    return next((s for s in _SEPARATORS.strip(" ") if lines and s in lines[-1]), NO_SEPARATOR)


def _sets_values_apart(separator: str, line: str) -> bool:
    values = [is_value(cell) for cell in map(clean, line.split(separator)) if cell]
    return separator in line and (all(values) if separator == " " else any(values))


def read_rows(source: Source, separator: str) -> list[Row]:
    """The rows that are not blank."""
    text = source.text
    if declared := _DECLARED.match(text):
        text = text[declared.end() - 1 :]
    tidy = str.strip if text.isascii() else clean
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    unbalanced = text.count('"') % 2
    rows: list[Row] = []
    line = 1
    try:
        for raw in reader:
            if unbalanced and any("\n" in cell for cell in raw):
                raise csv.Error("a quotation mark is never closed")
            cells = list(map(tidy, raw))
            while cells and not cells[-1]:
                cells.pop()
            if separator == " " and cells[:1] == ["#"]:  # The mark is no column of its own.
                cells[:2] = [" ".join(cells[:2])]
            if cells:
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ArgumentError(f"row {line} of {source.name}: {error}") from None
    return rows
