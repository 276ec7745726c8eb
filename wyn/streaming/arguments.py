"""Binds a call's arguments without reading those that may be too large to hold."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wyn.base.scalars import Scalar
from wyn.base.signature import Array, Matrix, Record, Signature, Tuple, Type, Vector
from wyn.errors import ArgumentError
from wyn.runtime.conversion import ConversionError, HostArray, convert
from wyn.runtime.values import Arguments, bind
from wyn.streaming.limits import device_bytes

_WIDEST_SCALAR_BYTES = 8


@dataclass(frozen=True, slots=True)
class Unread:
    """An argument's rows from `first_row` on, which are converted only as they are read."""

    array: Any
    scalar: Scalar
    name: str
    first_row: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: slice) -> HostArray:
        try:
            return np.asarray(convert(self.array[rows], self.scalar))
        except ConversionError as error:
            index = list(error.index)
            if index:
                index[0] += self.first_row + (rows.start or 0)
            place = self.name + "".join(f"[{position}]" for position in index)
            raise ArgumentError(f"`{place}` {error.problem}") from None


def is_dask_array(value: object) -> bool:
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(value, module.Array)


def any_bulky(values: Iterable[Any], limit: int) -> bool:
    """Whether any of these is or holds a Dask array, or one that may need over `limit` bytes."""
    for value in values:
        if isinstance(value, np.ndarray):
            if max(value.size * _WIDEST_SCALAR_BYTES, value.nbytes) > limit:
                return True
        elif isinstance(value, tuple | dict):
            if any_bulky(value.values() if isinstance(value, dict) else value, limit):
                return True
        elif is_dask_array(value):
            return True
    return False


def bind_unread(
    signature: Signature, args: Sequence[Any], kwargs: Mapping[str, Any], limit: int
) -> Arguments:
    """Like `bind`, but each bulky array becomes an `Unread` leaf."""
    unread: dict[int, Unread] = {}

    def hide(type_: Type, value: Any, place: str) -> Any:
        """`value`, with arrays that take no memory in place of the bulky ones."""
        if not any_bulky([value], limit):
            return value
        match type_, _as_columns(value, type_):
            case Array(_, element), _:
                return hide(element, value, place)
            case Tuple(items), tuple(parts) if len(parts) == len(items):
                pairs = enumerate(zip(items, parts, strict=True))
                return tuple(hide(item, part, f"{place}.{k}") for k, (item, part) in pairs)
            case Record(fields), dict(parts):
                known = [(name, field) for name, field in fields if name in parts]
                return parts | {n: hide(field, parts[n], f"{place}.{n}") for n, field in known}
            case (Scalar() as scalar) | Vector(_, scalar) | Matrix(_, _, scalar), _:
                return stand_in(value, scalar, place)
        return value

    def stand_in(value: Any, scalar: Scalar, place: str) -> Any:
        if isinstance(value, tuple | dict) or not value.shape:
            return value
        if is_dask_array(value) and np.isnan(value.shape).any():
            value = value.copy().compute_chunk_sizes()
        blank = np.broadcast_to(np.zeros((), scalar.dtype), value.shape)
        unread[id(blank)] = Unread(value, scalar, place)
        return blank

    types = dict(signature.parameters)
    hidden = [hide(types[name], value, name) for name, value in zip(types, args, strict=False)]
    named = {n: hide(types[n], value, n) if n in types else value for n, value in kwargs.items()}
    arguments = bind(signature, [*hidden, *args[len(hidden) :]], named)
    return replace(arguments, leaves=[unread.get(id(leaf), leaf) for leaf in arguments.leaves])


def read_if_fitting(arguments: Arguments, limit: int | None) -> Arguments | None:
    """The arguments of an ordinary call, unless one is a Dask array or needs over `limit` bytes."""
    for leaf in arguments.leaves:
        if isinstance(leaf, Unread) and (
            is_dask_array(leaf.array) or (limit and device_bytes(leaf.scalar, leaf.shape) > limit)
        ):
            return None
    read = [leaf[:] if isinstance(leaf, Unread) else leaf for leaf in arguments.leaves]
    return replace(arguments, leaves=read)


def _as_columns(value: Any, type_: Type) -> Any:
    """A structured array or a named tuple, as the plain tuple or dict that `type_` takes."""
    if names := getattr(getattr(value, "dtype", None), "names", None):
        columns = {name: value[name] for name in names}
        return columns if isinstance(type_, Record) else tuple(columns.values())
    return value._asdict() if isinstance(type_, Record) and hasattr(value, "_asdict") else value
