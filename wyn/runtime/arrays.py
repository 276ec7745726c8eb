"""Arrays that stay on the device between calls."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from wyn.base.scalars import Scalar
from wyn.errors import ArgumentError
from wyn.runtime import device
from wyn.runtime.backends import default_backend
from wyn.runtime.conversion import ConversionError, HostArray, convert, describe
from wyn.runtime.records import fields_of
from wyn.runtime.variant import Variant

if TYPE_CHECKING:
    from wyn.runtime.gpu.session import Session, Stored

SCALARS = {scalar.dtype: scalar for scalar in Scalar}


def _operations() -> Any:
    """They compile small programs, so they belong above the runtime, and load when first used."""
    from wyn.api import array_operations

    return array_operations


def _applying(ufunc: np.ufunc, *, is_reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        return _operations().elementwise(ufunc, operands[::-1] if is_reflected else operands)

    return method


def _both_ways(ufunc: np.ufunc) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _applying(ufunc), _applying(ufunc, is_reflected=True)


def _reducing(name: str) -> Callable[..., Any]:
    def method(array: DeviceArray, axis: Any = None, *args: Any, **options: Any) -> Any:
        return _operations().reduced(name, array, axis, args, options)

    return method


class DeviceArray:
    """An immutable array on the device. `np.asarray` waits for it and copies it to the host.

    Its contents stay on the host if it is a scalar, or until a device first needs them.
    Its operations give what NumPy's would, as a `DeviceArray` or a NumPy scalar.
    """

    __module__ = "wyn"  # pickles hold only public names
    __slots__ = ("_contents", "_conversions", "_scalar", "_shape")
    # Above a NumPy scalar's, but below an array's, whose operators go on giving NumPy arrays.
    __array_priority__ = -1.0
    __hash__ = object.__hash__

    __add__, __radd__ = _both_ways(np.add)
    __sub__, __rsub__ = _both_ways(np.subtract)
    __mul__, __rmul__ = _both_ways(np.multiply)
    __truediv__, __rtruediv__ = _both_ways(np.divide)
    __floordiv__, __rfloordiv__ = _both_ways(np.floor_divide)
    __mod__, __rmod__ = _both_ways(np.remainder)
    __pow__, __rpow__ = _both_ways(np.power)
    __matmul__, __rmatmul__ = _both_ways(np.matmul)
    __and__, __rand__ = _both_ways(np.bitwise_and)
    __or__, __ror__ = _both_ways(np.bitwise_or)
    __xor__, __rxor__ = _both_ways(np.bitwise_xor)
    __lshift__, __rlshift__ = _both_ways(np.left_shift)
    __rshift__, __rrshift__ = _both_ways(np.right_shift)
    __lt__, __gt__ = _both_ways(np.less)
    __le__, __ge__ = _both_ways(np.less_equal)
    __eq__, __ne__ = _applying(np.equal), _applying(np.not_equal)
    __neg__, __pos__ = _applying(np.negative), _applying(np.positive)
    __abs__, __invert__ = _applying(np.absolute), _applying(np.invert)
    sum, mean, min, max, any, all = map(_reducing, ("sum", "mean", "min", "max", "any", "all"))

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
        return DeviceArray(SCALARS[array.dtype], array.shape, array)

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

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def is_on_host(self) -> bool:
        return isinstance(self._contents, np.ndarray)

    @property
    def T(self) -> Any:
        return _operations().viewed(self, np.transpose)

    def __getitem__(self, key: Any) -> Any:
        return _operations().indexed(self, key)

    def __iter__(self) -> Iterator[Any]:
        """One read serves all the elements of a vector."""
        if self.ndim == 1:
            return iter(self.on_host())
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: object) -> bool:
        return value in self.on_host()

    def reshape(self, *shape: Any, order: Any = "C") -> DeviceArray:
        shape = np.broadcast_to(0, self._shape).reshape(*shape).shape
        if self.is_on_host or not shape or order != "C":
            return DeviceArray.of(self.on_host().reshape(shape, order=order))
        return DeviceArray(self._scalar, shape, self._contents)

    def astype(self, dtype: DTypeLike) -> DeviceArray:
        return _array_to_device(self.on_host().astype(dtype))

    def item(self) -> Any:
        return self.on_host().item()

    def tolist(self) -> Any:
        return self.on_host().tolist()

    def __repr__(self) -> str:
        values = np.array2string(self.on_host(), separator=", ", prefix="DeviceArray(")
        shape = f", shape={self._shape}" if "..." in values or not self.size else ""
        return f"DeviceArray({values}{shape}, dtype={self.dtype})"

    def __format__(self, spec: str) -> str:
        return format(self.on_host(), spec) if spec else str(self)

    def on_host(self) -> HostArray:
        """Its contents, with no copy if they are on the host already. They must not be changed."""
        contents = self._contents
        return contents if isinstance(contents, np.ndarray) else np.asarray(self)

    def __dlpack__(self, **options: Any) -> Any:
        """WebGPU shares no buffers, and consumers may write, so they get a copy on the host."""
        if options.get("copy") is False:
            raise BufferError("a DeviceArray cannot be exported without a copy")
        return np.asarray(self).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return np.empty(0).__dlpack_device__()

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

    def __index__(self) -> int:
        return operator.index(self.on_host())

    def __float__(self) -> float:
        return float(np.asarray(self))

    def __getstate__(self) -> dict[str, HostArray]:
        return {"array": np.asarray(self)}

    def __setstate__(self, state: dict[str, HostArray]) -> None:
        array = state["array"]
        DeviceArray.__init__(self, SCALARS[array.dtype], array.shape, array)

    def converted(self, scalar: Scalar) -> DeviceArray | HostArray | np.generic:
        """This array as an argument of type `scalar`. It is converted only once."""
        if not self._shape:
            return convert(self._contents, scalar)
        if scalar is self._scalar:
            return self
        if scalar not in self._conversions:
            values = np.asarray(convert(self.on_host(), scalar))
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


def _has_adapter_in_use() -> bool:
    return bool(device.open_sessions()) or default_backend() == "gpu"


def _array_to_device(value: Any) -> DeviceArray:
    try:
        dtype = np.asarray(value).dtype.newbyteorder("=")
    except (ValueError, TypeError) as error:
        raise ArgumentError(f"{describe(value)} cannot go to the device: {error}") from None
    if dtype not in SCALARS:
        raise ArgumentError(f"{describe(value)} cannot go to the device: it is not all numbers")
    scalar = SCALARS[dtype]
    try:
        array = np.asarray(convert(value, scalar))
    except ConversionError as error:
        raise ArgumentError(
            f"{describe(value)} cannot go to the device: it {error.problem}"
        ) from None
    # NumPy's default 64-bit types are usually bound for 32-bit parameters, so they wait to see.
    if not array.ndim or scalar.bits == 64 or not _has_adapter_in_use():
        return DeviceArray.of(array.copy())
    return DeviceArray(scalar, array.shape, device.session().store(array, scalar, "the array"))
