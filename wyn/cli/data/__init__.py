"""Moved to `wyn.data`."""
