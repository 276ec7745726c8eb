"""Text files as people save them."""

from __future__ import annotations

import codecs

from wyn.base.source import Source
from wyn.errors import ArgumentError, Location

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(name: str, data: bytes) -> Source:
    """The text of a data file, with `\\n` for every line break."""
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)
    if encoding is None and 0 in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding is not None:
            raise ArgumentError(f"{name} is cut short or damaged: {error}") from None
        # Numbers are ASCII in every 8-bit encoding, so a wrong guess only garbles headings.
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise ArgumentError(f"{name} holds binary data, not text")
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a"))


def locate(source: Source, start: int, length: int = 1) -> Location:
    """The place of the character at offset `start`."""
    line = source.text.count("\n", 0, start) + 1
    column = start - source.text.rfind("\n", 0, start)
    return Location(source.name, line, column, length, source.line(line))
