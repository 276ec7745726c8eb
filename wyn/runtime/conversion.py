"""Converts what users pass to arrays of one scalar type, and refuses to lose anything."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wyn.base.scalars import BOOL, F32, Scalar

HostArray: TypeAlias = NDArray[Any]

_F32_MAX = float(np.finfo(np.float32).max)
_RANGES = {BOOL: (0, 1)} | {
    scalar: (int(np.iinfo(scalar.dtype).min), int(np.iinfo(scalar.dtype).max))
    for scalar in Scalar
    if scalar.is_integer
}


class ConversionError(Exception):
    """`problem` completes a sentence about the value, or about its element at `index`."""

    def __init__(self, problem: str, index: tuple[int, ...] = ()) -> None:
        super().__init__(problem)
        self.problem = problem
        self.index = index


def describe(value: object) -> str:
    """A short phrase for a value in an error message."""
    if shape := getattr(value, "shape", None):
        return f"an array of shape {tuple(shape)}"
    if isinstance(value, list | tuple | dict):
        return f"a {type(value).__name__} of length {len(value)}"
    return reprlib.repr(value.item() if isinstance(value, np.generic | np.ndarray) else value)


def convert(value: Any, scalar: Scalar) -> HostArray | np.generic:
    """`value` with the dtype of `scalar`, copied only if it has another. Floats are rounded."""
    kind = type(value)
    if kind is scalar.dtype.type or (kind is np.ndarray and value.dtype == scalar.dtype):
        return value  # type: ignore[no-any-return]
    if kind is int and scalar.is_integer and _RANGES[scalar][0] <= value <= _RANGES[scalar][1]:
        return scalar.dtype.type(value)  # type: ignore[no-any-return]
    if kind is float and scalar is F32 and abs(value) <= _F32_MAX:
        return np.float32(value)
    array = _as_array(value, scalar)
    if array.dtype == scalar.dtype:
        return array
    if array.dtype.kind not in "biuf":
        array = _from_objects(array, scalar)
    return _to_float(array, scalar) if scalar.is_float else _to_integer(array, scalar)


def _as_array(value: Any, scalar: Scalar) -> HostArray:
    if _has_masked(value):
        raise ConversionError("has masked elements; fill them first")
    _refuse_nulls(value)
    try:
        is_foreign = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
        array = np.from_dlpack(value) if is_foreign else np.asarray(value)
        if array.dtype == object and array.size and isinstance(array.flat[0], list | np.ndarray):
            array = np.asarray(array.tolist())  # a data frame's column of arrays
    except ValueError:
        raise ConversionError("has rows of unequal length") from None
    except (TypeError, RuntimeError, BufferError) as error:
        raise ConversionError(f"cannot be read as an array: {error}") from None
    # NumPy makes a list's items alike, which turns numbers to text and rounds large integers.
    rounded = array.dtype.kind == "f" and scalar.is_integer and scalar.bits == 64
    if isinstance(value, list | tuple) and (rounded or array.dtype.kind in "US"):
        return np.asarray(value, dtype=object)
    return array


def _has_masked(value: object) -> bool:
    if isinstance(value, list | tuple):
        is_plain = {float, int, bool}.issuperset(map(type, value))
        return not is_plain and any(map(_has_masked, value))
    return "numpy.ma" in sys.modules and bool(np.ma.is_masked(value))


def _refuse_nulls(column: Any) -> None:
    """NumPy would read the nulls of an Arrow, Polars or nullable pandas column as NaN."""
    if hasattr(column, "is_null"):
        nulls = np.asarray(column.is_null())
    elif hasattr(column, "isna") and hasattr(getattr(column, "dtype", None), "numpy_dtype"):
        nulls = np.asarray(column.isna())
    else:
        return
    if nulls.any():
        raise ConversionError(f"has a null in row {nulls.argmax()}; fill or drop such rows first")


def _from_objects(array: HostArray, scalar: Scalar) -> HostArray:
    """Checks Python objects one by one, and gives an array of numbers."""
    if array.dtype.kind in "mM" or array.dtype.names:
        raise ConversionError(f"holds {array.dtype}, not {scalar}")
    array = array.astype(object)

    def require(holds: Callable[[Any], bool], reason: str) -> None:
        passed = np.array([holds(item) for item in array.flat], bool).reshape(array.shape)
        _require(passed, array, reason)

    require(lambda item: isinstance(item, Real | np.bool_), f"not a value of type {scalar}")
    if scalar.is_float:
        largest = int(np.finfo(np.float64).max)
        require(lambda item: type(item) is not int or abs(item) <= largest, _too_large(scalar))
        return array.astype(np.float64)
    low, high = _RANGES[scalar]
    require(lambda item: low <= item <= high and item == int(item), _not_held(scalar))
    return np.array([int(item) for item in array.flat], scalar.dtype).reshape(array.shape)


def _to_float(array: HostArray, scalar: Scalar) -> HostArray:
    with np.errstate(all="ignore"):
        result = array.astype(scalar.dtype)
    if (infinite := np.isinf(result)).any():
        _require(infinite == np.isinf(array), array, _too_large(scalar))
    return result


def _to_integer(array: HostArray, scalar: Scalar) -> HostArray:
    low, high = _RANGES[scalar]
    if array.dtype.kind == "f":
        wide = array.astype(np.promote_types(array.dtype, np.float64))
        # Unlike `high`, `high + 1` is exact as a float.
        held = (wide >= float(low)) & (wide < float(high + 1)) & (wide == np.trunc(wide))
        _require(held, array, _not_held(scalar))
    elif array.size and not (low <= int(array.min()) and int(array.max()) <= high):
        _require((array >= low) & (array <= high), array, _not_held(scalar))
    return array.astype(scalar.dtype)


def _too_large(scalar: Scalar) -> str:
    return f"which is too large for {scalar}"


def _not_held(scalar: Scalar) -> str:
    if scalar is BOOL:
        return "not True or False"
    low, high = _RANGES[scalar]
    return f"but {scalar} holds only whole numbers from {low} to {high}"


def _require(passed: HostArray, array: HostArray, reason: str) -> None:
    if not np.all(passed):
        index = tuple(map(int, np.unravel_index(np.argmin(passed), array.shape)))
        raise ConversionError(f"is {describe(array[index])}, {reason}", index)
