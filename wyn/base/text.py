"""The text of programs, shaders and plans."""

from __future__ import annotations

import json


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, as JSON allows them. Anything else is a `UnicodeDecodeError`."""
    return with_plain_breaks(data.decode(json.detect_encoding(data)))


def with_plain_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
