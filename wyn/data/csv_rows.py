"""Splits the text of a table into rows of cells."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass

from wyn.base.source import Source
from wyn.data.csv_cells import clean
from wyn.errors import ArgumentError

NO_SEPARATOR = "\x1f"
_DECLARED = re.compile(r'"?sep=(.)"?(?=\n)', re.IGNORECASE)  # as Excel reads it
_SAMPLE = re.compile(r"(?:.{0,2000}\n){1,60}|.{0,2000}")
_COMMENTS = re.compile(r"^#( .*)?\n", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]
    width: int  # up to the last cell that is not empty
    is_quoted: bool  # at its start

    @property
    def is_comment(self) -> bool:
        return self.cells[0].partition(" ")[0] == "#"


def find_separator(source: Source) -> str:
    import clevercsv

    if declared := _DECLARED.match(source.text):
        return declared[1]
    # The library expects a bare table, so titles, comments and padding are left out.
    head = _SAMPLE.findall(_COMMENTS.sub("", source.text[:200_000] + "\n"))[0]
    table = max(head.split("\n\n"), key=lambda paragraph: sum(map(str.isdigit, paragraph)))
    sample = re.sub(r" *([,;|\t]) +", r"\1", head[head.index(table) :])
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=",;\t| ")
    return (dialect and dialect.delimiter) or NO_SEPARATOR


def read_rows(source: Source, separator: str) -> list[Row]:
    """A blank line is no row, but a line of empty cells is one."""
    text = _DECLARED.sub("", source.text, 1) if _DECLARED.match(source.text) else source.text
    tidy, lines = str.strip if text.isascii() else clean, text.split("\n")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    unbalanced = text.count('"') % 2
    rows: list[Row] = []
    line = 1
    try:
        for raw in reader:
            if unbalanced and any("\n" in cell for cell in raw):
                raise csv.Error("a quotation mark is never closed")
            if separator == " " and lines[line - 1].endswith(" "):
                raw.pop()
            if separator == " " and raw[:1] == ["#"]:  # The mark is no column of its own.
                raw[:2] = [" ".join(raw[:2])]
            cells, is_quoted = list(map(tidy, raw)), lines[line - 1].startswith('"')
            width = len(cells)
            while width and not cells[width - 1]:
                width -= 1
            if width or is_quoted or len(cells) > 1:
                rows.append(Row(line, cells, width, is_quoted))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ArgumentError(f"row {line} of {source.name}: {error}") from None
    return rows
