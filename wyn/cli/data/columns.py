"""Moved to `wyn.data`."""

from wyn.data.columns import split

__all__ = ["split"]
