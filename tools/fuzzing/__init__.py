"""Differential testing: random programs must give one answer however they are compiled.

`programs` writes them by the `rules`, `judge` compares their runs, and `shrinking` cuts down those
that fail. `mutation` tries the parsers on damaged text. `campaign` does all this at length.
"""
