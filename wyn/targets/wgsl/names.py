"""The one source of identifiers in a shader."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9]+")


@lru_cache(maxsize=4096)
def _stem(hint: str) -> str:
    stem = _NOT_IN_A_NAME.sub("_", hint).strip("_")[:40] or "t"
    return f"x{stem}" if stem[0].isdigit() or stem.startswith("wyn") else stem


class Names:
    """Every name ends in `_` and a number, as no keyword or built-in of WGSL does."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: dict[str, int] = {}

    def fresh(self, hint: str) -> str:
        stem = _stem(hint)
        while True:
            count = self._counts[stem] = self._counts.get(stem, 0) + 1
            if (name := f"{stem}_{count}") not in self._taken:
                return name
