"""Arguments that may be too large to hold, and so are converted only as their rows are read."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from wyn.base.scalars import Scalar
from wyn.errors import ArgumentError
from wyn.runtime.conversion import ConversionError, HostArray, convert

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


def is_bulky(value: Any, limit: int) -> bool:
    """Whether it is a Dask array, or one that may need over `limit` bytes."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0 and max(value.size * _WIDEST_SCALAR_BYTES, value.nbytes) > limit
    return is_dask_array(value) and bool(value.shape)


def unread(array: Any, scalar: Scalar, name: str) -> Unread:
    if is_dask_array(array) and np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    return Unread(array, scalar, name)
