"""Reads from a Python value what it shows of its type."""

from __future__ import annotations

from typing import Any

import numpy as np

from wyn.base.scalars import BOOL
from wyn.base.sketch import Kind, Sketch
from wyn.runtime.arrays import SCALARS
from wyn.runtime.records import fields_of
from wyn.runtime.variant import Variant

_NUMBERS = {bool: Sketch(BOOL), int: Sketch(Kind.INTEGER), float: Sketch(Kind.DECIMAL)}


def sketch(value: Any) -> Sketch:
    """What is no number counts as a decimal, so that binding it will name its place."""
    if type(value) in _NUMBERS:
        return _NUMBERS[type(value)]
    if isinstance(value, Variant):
        return Sketch(Kind.VARIANT, (sketch(value.payload),), (str(value.tag),))
    if (fields := fields_of(value)) is not None:
        return Sketch(Kind.RECORD, tuple(map(sketch, fields.values())), tuple(map(str, fields)))
    if isinstance(value, tuple):
        return Sketch(Kind.TUPLE, tuple(map(sketch, value)))
    if isinstance(value, list | range):
        rows = dict.fromkeys(map(sketch, value))
        if _NUMBERS[float] in rows:
            rows.pop(_NUMBERS[int], None)
        return Sketch(Kind.ARRAY, tuple(rows))
    if hasattr(value, "detach"):  # A PyTorch tensor may be one that NumPy cannot read.
        value = np.broadcast_to(np.zeros((), str(value.dtype).removeprefix("torch.")), value.shape)
    array = value if isinstance(getattr(value, "dtype", None), np.dtype) else np.asarray(value)
    if array.dtype == object and array.ndim:
        return sketch(list(array))
    found = Sketch(SCALARS.get(array.dtype.newbyteorder("="), Kind.DECIMAL))
    for _ in array.shape:
        found = Sketch(Kind.ARRAY, (found,))
    return found
