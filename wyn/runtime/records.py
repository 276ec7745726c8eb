"""The Python values that stand for records, or for the columns of many."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from wyn.errors import ArgumentError
from wyn.runtime.unread import is_dask_array


class Columns(dict[str, Any]):
    """Some of a data frame's columns. Unlike a dict, it may have more than a record needs."""


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    """The fields of a mapping, named tuple, dataclass, structured array or data frame."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple | list):
        return value._asdict() if hasattr(value, "_asdict") else None
    if isinstance(value, np.ndarray | np.generic) or is_dask_array(value):
        return {name: value[name] for name in names} if (names := value.dtype.names) else None
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "collect_schema") and not hasattr(type(value), "height"):
        raise ArgumentError("a lazy data frame has no values yet: call its `collect()` first")
    # Arrow has `column_names`; pandas and Polars have `columns`.
    attribute = next((x for x in ("column_names", "columns") if hasattr(type(value), x)), None)
    return None if attribute is None else _columns(value, list(getattr(value, attribute)))


def _columns(frame: Any, names: list[Any]) -> Columns:
    """A dot in a name nests, as in a CSV file."""
    columns = Columns()
    for name in names:
        *path, last = str(name).split(".")
        inner: Any = columns
        for step in path:
            inner = inner.setdefault(step, Columns()) if isinstance(inner, Columns) else None
        if names.count(name) > 1:
            raise ArgumentError(f"the data frame has two columns named `{name}`")
        if isinstance(inner, Columns):  # or else it is `x.1` beside `x`, which is no field of that
            inner[last] = frame[name]
    return columns
