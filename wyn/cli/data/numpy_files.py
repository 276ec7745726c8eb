"""`.npy` and `.npz` files. Nothing in them is ever unpickled."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from wyn.cli.data.columns import Leaves, dotted
from wyn.errors import ArgumentError

_MAPPED_FROM_BYTES = 1 << 20
_MAGIC = (b"\x93NUMPY", b"PK\x03\x04", b"PK\x05\x06")
_DAMAGE = (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error)


def read_numpy(path: Path, names: list[str]) -> Leaves:
    """The arrays that `names` ask for, by key or by field."""
    arrays = _load(path)
    if names == [""] and len(arrays) == 1:
        return list(arrays.values())
    positions = [str(k) for k in range(len(names))]
    if names == positions:  # a tuple, saved without keywords or with NumPy's own field names
        for prefix in ("arr_", "f"):
            if set(arrays) == {prefix + position for position in positions}:
                return [arrays[prefix + position] for position in positions]
    if set(arrays) != set(names):
        raise ArgumentError(
            f"{path} holds {_listed(sorted(arrays))}, but the parameter takes {_listed(names)}"
        )
    return [arrays[name] for name in names]


def _listed(names: list[str]) -> str:
    return "one array" if names == [""] else ", ".join(f"`{name}`" for name in names) or "nothing"


def _load(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        if not file.read(6).startswith(_MAGIC):
            raise ArgumentError(f"{path} is not in NumPy's {path.suffix} format")
    mapped = path.stat().st_size >= _MAPPED_FROM_BYTES
    try:
        loaded = np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _fields(loaded, "")
        with loaded:
            return {k: v for key in loaded for k, v in _fields(loaded[key], key).items()}
    except _DAMAGE as error:
        if "object" in str(error).lower():
            message = f"{path} holds pickled Python objects, which are never loaded; save numbers"
            raise ArgumentError(message) from None
        raise ArgumentError(f"{path} is cut short or damaged: {error}") from None


def _fields(array: NDArray[Any], path: str) -> dict[str, NDArray[Any]]:
    """A structured array's fields by dotted path, or else the array itself."""
    if not isinstance(array, np.ndarray):
        raise ValueError(f"`{path}` is not an array")
    if array.dtype.names is None:
        return {path: array}
    nested = (_fields(array[name], dotted(path, name)) for name in array.dtype.names)
    return {name: field for fields in nested for name, field in fields.items()}


def write_npy(file: IO[bytes], arrays: Mapping[str, NDArray[Any]], rank: int) -> None:
    """Several leaves, which share their first `rank` axes, make a structured array."""
    if "" in arrays:
        np.save(file, arrays[""])
        return
    fields = [(name, array.dtype, array.shape[rank:]) for name, array in arrays.items()]
    table = np.empty(next(iter(arrays.values())).shape[:rank], fields)
    for name, array in arrays.items():
        table[name] = array
    np.save(file, table)


def write_npz(file: IO[bytes], arrays: Mapping[str, NDArray[Any]]) -> None:
    # `np.savez` takes keys as keywords, so it would refuse a field named `file`.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name or 'arr_0'}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
