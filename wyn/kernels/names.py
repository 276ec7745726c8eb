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

    def __init__(self, taken: Iterable[str] = (), outer: Names | None = None) -> None:
        """Names that are local to one function have the module's as their `outer` ones."""
        self._taken, self._outer = set(taken), outer
        self._local: set[str] = set()  # to any function, so a later global one would be hidden
        self._counts: dict[str, int] = {}

    def fresh(self, hint: str) -> str:
        stem, outer = _stem(hint), self._outer
        while True:
            count = self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}_{count}"
            if outer is not None and name not in outer._taken:
                outer._local.add(name)
                return name
            if outer is None and name not in self._taken and name not in self._local:
                self._taken.add(name)
                return name
