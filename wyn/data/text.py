"""The text of data files."""

from __future__ import annotations

from wyn.base.source import Source
from wyn.base.text import with_plain_breaks
from wyn.errors import ArgumentError, Location

# Numbers are ASCII in every 8-bit encoding, so one of those stands for all.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_END_OF_FILE = b"\x1a"  # as DOS tools mark it


def decode(name: str, data: bytes) -> Source:
    import chardet

    data = data.removesuffix(_END_OF_FILE)
    encoding = chardet.detect(data, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None or "\0" in (text := data.decode(encoding, "replace")):
        raise ArgumentError(f"{name} holds binary data, not text")
    return Source(name, with_plain_breaks(text))


def locate(source: Source, start: int, length: int = 1) -> Location:
    """The place of the character at offset `start`."""
    line = source.text.count("\n", 0, start) + 1
    column = start - source.text.rfind("\n", 0, start)
    return Location(source.name, line, column, length, source.line(line))
