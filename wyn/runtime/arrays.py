"""Arrays that stay on the device between calls."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from wyn.base.scalars import Scalar
from wyn.errors import ArgumentError
from wyn.runtime import device
from wyn.runtime.conversion import ConversionError, HostArray, convert, describe
from wyn.runtime.records import fields_of
from wyn.runtime.variant import Variant

if TYPE_CHECKING:
    from wyn.runtime.gpu.session import Session, Stored

_SCALARS = {scalar.dtype: scalar for scalar in Scalar}


class DeviceArray:
    """An immutable array on the device. `np.asarray` waits for it and copies it to the host.

    Its contents stay on the host if it is a scalar, or until a device first needs them.
    """

    __module__ = "wyn"  # pickles hold only public names
    __slots__ = ("_contents", "_conversions", "_scalar", "_shape")

    def __init__(
        self, scalar: Scalar, shape: tuple[int, ...], contents: HostArray | Stored
    ) -> None:
        self._scalar = scalar
        self._shape = shape
        self._contents = contents
        self._conversions: dict[Scalar, DeviceArray] = {}

    @staticmethod
    def of(array: HostArray) -> DeviceArray:
        """Wrap an array that nothing will change."""
        return DeviceArray(_SCALARS[array.dtype], array.shape, array)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._scalar.dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a scalar has no length")
        return self._shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self._shape}, dtype={self.dtype})"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("a DeviceArray cannot be read without a copy")
        contents = self._contents
        if isinstance(contents, np.ndarray):
            return np.array(contents, dtype)
        return np.asarray(contents.read(self._scalar, self._shape), dtype)

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __int__(self) -> int:
        return int(np.asarray(self))

    def __float__(self) -> float:
        return float(np.asarray(self))

    def __getstate__(self) -> dict[str, HostArray]:
        return {"array": np.asarray(self)}

    def __setstate__(self, state: dict[str, HostArray]) -> None:
        array = state["array"]
        DeviceArray.__init__(self, _SCALARS[array.dtype], array.shape, array)

    def converted(self, scalar: Scalar) -> DeviceArray | HostArray | np.generic:
        """This array as an argument of type `scalar`. It is converted only once."""
        if not self._shape:
            return convert(self._contents, scalar)
        if scalar is self._scalar:
            return self
        if scalar not in self._conversions:
            values = np.asarray(convert(np.asarray(self), scalar))
            self._conversions[scalar] = DeviceArray.of(values)
        return self._conversions[scalar]

    def stored(self, session: Session, name: str) -> Stored:
        """The contents on `session`'s device, to which they move if they are elsewhere."""
        contents = self._contents
        if isinstance(contents, np.ndarray):
            contents = session.store(contents, self._scalar, name)
        elif contents.session is not session:
            contents = session.store(np.asarray(self), self._scalar, name)
        self._contents = contents
        return contents


def to_device(value: Any) -> Any:
    """Copy an array, a scalar or a tree of them to the device."""
    match value:
        case DeviceArray():
            return value
        case tuple():
            items = map(to_device, value)
            return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
        case Variant(tag, payload):
            return Variant(tag, *map(to_device, payload))
        case list() if _holds_trees(value):
            return [to_device(item) for item in value]
    if (fields := fields_of(value)) is not None:
        return {name: to_device(field) for name, field in fields.items()}
    return _array_to_device(value)


def _holds_trees(value: Any) -> bool:
    while isinstance(value, list) and value:
        value = value[0]
    return isinstance(value, tuple | Variant) or fields_of(value) is not None


def _array_to_device(value: Any) -> DeviceArray:
    try:
        dtype = np.asarray(value).dtype.newbyteorder("=")
    except (ValueError, TypeError) as error:
        raise ArgumentError(f"{describe(value)} cannot go to the device: {error}") from None
    if dtype not in _SCALARS or np.ma.is_masked(value):
        raise ArgumentError(f"{describe(value)} cannot go to the device: it is not all numbers")
    scalar = _SCALARS[dtype]
    try:
        array = np.asarray(convert(value, scalar))
    except ConversionError as error:
        raise ArgumentError(f"an element of {describe(value)} {error.problem}") from None
    # NumPy's default 64-bit types are usually bound for 32-bit parameters, so they wait to see.
    if not array.ndim or scalar.bits == 64 or not device.available():
        return DeviceArray.of(array.copy())
    return DeviceArray(scalar, array.shape, device.session().store(array, scalar, "the array"))
