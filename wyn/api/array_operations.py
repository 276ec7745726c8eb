"""The operations of `DeviceArray`. NumPy decides their types and shapes, and their errors.

An array in a device's memory is worked on there, by a small Wyn program over its flat elements.
NumPy does the work for an array that is on the host, and for what no such program covers.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import as_strided

from wyn.api.program import compile
from wyn.base.scalars import BOOL, F32, I32, U32
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.conversion import HostArray

_PORTABLE = {scalar.dtype: scalar for scalar in (BOOL, I32, U32, F32)}

# Each with the kinds of dtype for which it means in Wyn just what it does in NumPy.
_FORMULAS: dict[np.ufunc, tuple[str, str]] = {
    np.add: ("a + b", "iuf"),
    np.subtract: ("a - b", "iuf"),
    np.multiply: ("a * b", "iuf"),
    np.divide: ("a / b", "f"),
    np.power: ("a ** b", "f"),
    np.negative: ("-a", "if"),
    np.absolute: ("abs(a)", "if"),
    np.invert: ("!a", "b"),
    np.bitwise_and: ("a && b", "b"),
    np.bitwise_or: ("a || b", "b"),
    np.equal: ("a == b", "biuf"),
    np.not_equal: ("a != b", "biuf"),
    np.less: ("a < b", "iuf"),
    np.less_equal: ("a <= b", "iuf"),
}
_REDUCTIONS = {
    "sum": ("sum(row)", "f"),
    "mean": ("sum(row) / f32(length(row))", "f"),
    "min": ("reduce(min, row[0], row)", "iuf"),
    "max": ("reduce(max, row[0], row)", "iuf"),
    "any": ("reduce((||), false, row)", "b"),
    "all": ("reduce((&&), true, row)", "b"),
}


def elementwise(ufunc: np.ufunc, operands: Sequence[Any]) -> Any:
    if not all(
        isinstance(x, int | float | list | tuple) or hasattr(x, "__array__") for x in operands
    ):
        return NotImplemented
    given = [np.asarray(x) if isinstance(x, list | tuple) else x for x in operands]
    formula, kinds = _FORMULAS.get(ufunc, ("", ""))
    if formula and any(map(_is_workable, given)) and all(map(_is_plain, given)):
        dtypes = [type(x) if type(x) in (int, float) else _dtype(x) for x in given]
        common, *_, result = ufunc.resolve_dtypes((*dtypes, None))
        shape = np.broadcast_shapes(*map(np.shape, given))
        is_covered = common in _PORTABLE and common.kind in kinds and math.prod(shape)
        if is_covered and all(_is_portable(x, common) for x in given):
            return _mapped(formula, given, common, result, shape)
    return _wrapped(ufunc(*map(_on_host, given)))


def _mapped(formula: str, given: Sequence[Any], common: Any, result: Any, shape: Any) -> Any:
    scalar, parameters, bindings, arguments = _PORTABLE[common], [], [], []
    for name, operand in zip("ab", given, strict=False):
        if np.shape(operand):
            array = (
                operand if isinstance(operand, DeviceArray) else DeviceArray.of(np.array(operand))
            )
            if array.shape != shape:
                array = _gathered(array, lambda x: np.broadcast_to(x, shape))
            own = _PORTABLE[array.dtype]
            parameters.append(f"{name}: [n]{own}")
            bindings.append(
                f"let {name} = {f'{name}[i]' if own is scalar else f'{scalar}({name}[i])'} in"
            )
            arguments.append(array.reshape(-1))
        else:
            parameters.append(f"{name}: {scalar}")
            arguments.append(common.type(_on_host(operand)))
    body = f"tabulate(n, |i| {' '.join(bindings)} {formula})"
    source = f"entry main<[n]>({', '.join(parameters)}) [n]{_PORTABLE[result]} = {body}"
    return _entry(source)(*arguments).reshape(shape)


def reduced(name: str, array: DeviceArray, axis: Any, args: Any, options: dict[str, Any]) -> Any:
    formula, kinds = _REDUCTIONS[name]
    is_plain = not args and all(key == "keepdims" or x is None for key, x in options.items())
    if not (is_plain and _is_workable(array) and array.dtype.kind in kinds):
        return _wrapped(getattr(array.on_host(), name)(axis, *args, **options))
    every = range(array.ndim)
    axes = sorted(every if axis is None else normalize_axis_tuple(axis, array.ndim))
    order = [*(k for k in every if k not in axes), *axes]
    keeps = options.get("keepdims")
    shape = [1 if k in axes else array.shape[k] for k in every if keeps or k not in axes]
    rows = array if order == list(every) else _gathered(array, lambda x: x.transpose(order))
    scalar = _PORTABLE[array.dtype]
    entry = _entry(f"entry main(rows: [][]{scalar}) []{scalar} = map(|row| {formula}, rows)")
    return _unwrapped(entry(rows.reshape(math.prod(shape), -1)).reshape(shape))


def indexed(array: DeviceArray, key: Any) -> Any:
    parts = tuple(map(_on_host, key if isinstance(key, tuple) else (key,)))
    is_basic = (
        x is None or x is ... or (isinstance(x, int | np.integer | slice) and type(x) is not bool)
        for x in parts
    )
    if not all(is_basic):
        return _wrapped(array.on_host()[parts])
    # With an ellipsis, even one element is a view.
    return viewed(array, lambda x: x[parts if ... in parts else (*parts, ...)])


def viewed(array: DeviceArray, view: Callable[[HostArray], HostArray]) -> Any:
    """`view` must give a NumPy view of its argument."""
    if not _is_workable(array):
        return _wrapped(np.asarray(view(array.on_host()), order="C"))
    return _unwrapped(_gathered(array, view))


def _gathered(array: DeviceArray, view: Callable[[HostArray], HostArray]) -> DeviceArray:
    """The view's offset and strides come from an array whose elements take no memory."""
    dense = [math.prod(array.shape[k + 1 :]) for k in range(array.ndim)]
    layout = as_strided(np.empty(1, dtype=[]), array.shape, dense, writeable=False)
    part = view(layout)
    shape, offset = part.shape, part.ctypes.data - layout.ctypes.data
    if not part.size:
        return DeviceArray.of(np.empty(shape, array.dtype))
    inner = [math.prod(shape[k + 1 :]) for k in range(len(shape))]
    axes = [axis for axis in zip(inner, shape, part.strides, strict=True) if axis[1] > 1]
    parameters = "".join(f", d{k}: i32, n{k}: i32, s{k}: i32" for k in range(len(axes)))
    steps = "".join(f" + i / d{k} % n{k} * s{k}" for k in range(len(axes)))
    scalar = _PORTABLE[array.dtype]
    entry = _entry(
        f"entry main(xs: []{scalar}, n: i32, offset: i32{parameters}) []{scalar} ="
        f" tabulate(n, |i| xs[offset{steps}])"
    )
    numbers = [number for axis in axes for number in axis]
    result: DeviceArray = entry(array.reshape(-1), part.size, offset, *numbers).reshape(shape)
    return result


@functools.lru_cache(maxsize=256)
def _entry(source: str) -> Any:
    return compile(source, "gpu").main


def _is_workable(value: Any) -> bool:
    is_there = isinstance(value, DeviceArray) and not value.is_on_host
    return is_there and value.dtype in _PORTABLE and value.size > 0


def _is_plain(value: Any) -> bool:
    return type(value) in (bool, int, float, np.ndarray, DeviceArray) or isinstance(
        value, np.generic
    )


def _is_portable(value: Any, common: np.dtype[Any]) -> bool:
    """NumPy compares exactly with a Python integer that the type cannot hold."""
    if type(value) is int and common.kind in "iu":
        return bool(np.iinfo(common).min <= value <= np.iinfo(common).max)
    return not np.shape(value) or value.dtype in _PORTABLE


def _dtype(value: Any) -> Any:
    return np.dtype(bool) if type(value) is bool else value.dtype


def _on_host(value: Any) -> Any:
    return value.on_host() if isinstance(value, DeviceArray) else value


def _wrapped(result: Any) -> Any:
    if type(result) is not np.ndarray or result.dtype.kind not in "biuf":
        return result
    return DeviceArray.of(result) if result.ndim else result[()]


def _unwrapped(array: DeviceArray) -> Any:
    return array if array.ndim else array.on_host()[()]
