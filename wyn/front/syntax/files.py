"""Reads source files as people save them."""

from __future__ import annotations

from pathlib import Path

from wyn.base.limits import MAX_SOURCE_BYTES
from wyn.base.source import Source
from wyn.base.text import decode
from wyn.errors import CompileError


def read_source(path: str | Path, name: str | None = None) -> Source:
    """Messages call the file `name`, or else by its path as given."""
    name = name or str(path)
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise CompileError(f"cannot read {name}: {reason.lower()}") from None
    if len(data) > MAX_SOURCE_BYTES:
        raise too_long(name)
    try:
        return Source(name, decode(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CompileError(f"cannot read {name}: line {line} is not UTF-8 text") from None


def too_long(name: str) -> CompileError:
    return CompileError(f"{name} is larger than {MAX_SOURCE_BYTES >> 20} MiB")
