"""Values of sum types."""

from __future__ import annotations

from typing import Any

import numpy as np


class Variant:
    """A constructor and its payload: `#circle(2.0)` is `Variant("circle", 2.0)`."""

    __module__ = "wyn"  # pickles hold only public names
    __slots__ = ("payload", "tag")
    __match_args__ = ("tag", "payload")

    def __init__(self, tag: str, *payload: Any) -> None:
        self.tag = tag
        self.payload = payload

    def __repr__(self) -> str:
        return f"Variant({', '.join(map(repr, (self.tag, *self.payload)))})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Variant):
            return NotImplemented
        return self.tag == other.tag and _equal(self.payload, other.payload)

    def __hash__(self) -> int:
        return hash(self.tag)


def _equal(a: Any, b: Any) -> bool:
    """Equality of trees whose leaves may be arrays."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_equal, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    return bool(np.array_equal(a, b))
