"""Files of named arrays: `.npy`, `.npz` and `.safetensors`. Nothing in them is ever unpickled."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wyn.base.signature import Type, leaves
from wyn.data.columns import Leaves, dotted, outer_rank
from wyn.errors import ArgumentError

Named: TypeAlias = dict[str, NDArray[Any]]
"""Arrays by their dotted paths. A lone array's is empty."""

_MAPPED_FROM_BYTES = 1 << 20
_MAGIC = (b"\x93NUMPY", b"PK\x03\x04", b"PK\x05\x06")
_DAMAGE = (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error)
_UNNAMED = re.compile(r"^(arr_|f)(?=\d+(\.|$))")  # what NumPy calls arrays and fields with no name
_TENSOR_TYPE = re.compile(r"([FIU])(8|16|32|64)")


def read_arrays(path: Path, type_: Type, names: list[str]) -> Leaves:
    """The leaves called `names`. As in a table, a record need not take all that is there."""
    roots = {name.partition(".")[0] for name in names}
    is_record = not any(root.isdigit() or not root for root in roots)
    passed_over: list[str] = []

    def is_wanted(key: str) -> bool:
        if is_record and key.partition(".")[0] not in roots:
            passed_over.append(key)
            return False
        return True

    arrays = load_arrays(path, is_wanted)
    if not is_record:
        if names == [""] and len(arrays) == 1:
            return list(arrays.values())
        if len(arrays) == 1 and (columns := _columns(next(iter(arrays.values())), type_)):
            return columns
        arrays = with_positions(arrays)
    if arrays.keys() >= set(names) and not any(_is_spare_item(key, names) for key in arrays):
        return [arrays[name] for name in names]
    held = _listed(sorted([*arrays, *passed_over]))
    raise ArgumentError(f"{path} holds {held}, but the parameter takes {_listed(names)}")


def with_positions(arrays: Named) -> Named:
    """Turns NumPy's names for what was saved without any into a tuple's."""
    if not all(map(_UNNAMED.match, arrays)):
        return arrays
    numbered = {_UNNAMED.sub("", key): array for key, array in arrays.items()}
    return numbered if any(key.partition(".")[0] == "0" for key in numbered) else arrays


def _columns(array: NDArray[Any], type_: Type) -> Leaves | None:
    """The last axis as the items of a tuple of scalars."""
    rank, parts = outer_rank(type_), leaves(type_)
    if all(len(leaf.shape) == rank for leaf in parts) and array.shape[rank:] == (len(parts),):
        return [array[..., position] for position in range(len(parts))]
    return None


def _is_spare_item(key: str, names: list[str]) -> bool:
    """Whether the key leaves the type at a tuple, which would then be cut short."""
    path = ""
    for step in key.split("."):
        path = dotted(path, step)
        if not any(f"{name}.".startswith(f"{path}.") for name in names):
            return step.isdigit()
    return False


def _listed(names: list[str]) -> str:
    return "one array" if names == [""] else ", ".join(f"`{name}`" for name in names) or "nothing"


def load_arrays(path: Path, is_wanted: Callable[[str], bool] = lambda _: True) -> Named:
    """`is_wanted` spares the work of reading an archive's other members."""
    if path.suffix.lower() == ".safetensors":
        return _load_tensors(path, is_wanted)
    with path.open("rb") as file:
        if not file.read(6).startswith(_MAGIC):
            raise ArgumentError(f"{path} is not in NumPy's {path.suffix} format")
    mapped = path.stat().st_size >= _MAPPED_FROM_BYTES
    try:
        loaded = np.load(path, mmap_mode="r" if mapped else None, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _fields(loaded, "")
        with loaded:
            members = (_fields(loaded[key], key) for key in loaded if is_wanted(key))
            return {name: array for member in members for name, array in member.items()}
    except (*_DAMAGE, OSError, RuntimeError) as error:
        if "object" in str(error).lower():
            message = f"{path} holds pickled Python objects, which are never loaded; save numbers"
            raise ArgumentError(message) from None
        raise ArgumentError(f"{path} is cut short or damaged: {error}") from None


def _fields(array: NDArray[Any], path: str) -> Named:
    """A structured array's fields by dotted path, or else the array itself."""
    if not isinstance(array, np.ndarray):
        raise ValueError(f"`{path}` is not an array")
    if array.dtype.names is None:
        return {path: array}
    nested = (_fields(array[name], dotted(path, name)) for name in array.dtype.names)
    return {name: field for fields in nested for name, field in fields.items()}


def _load_tensors(path: Path, is_wanted: Callable[[str], bool]) -> Named:
    import safetensors

    try:
        tensors = safetensors.deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise ArgumentError(f"{path} is cut short, damaged or not safetensors: {error}") from None
    arrays = {}
    for key, tensor in tensors:
        if not is_wanted(key):
            continue
        data, kind = tensor["data"], tensor["dtype"]
        if kind == "BF16":  # the high half of an f32
            flat = (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
        elif kind == "BOOL":
            flat = np.frombuffer(data, bool)
        elif plain := _TENSOR_TYPE.fullmatch(kind):
            flat = np.frombuffer(data, f"<{plain[1].lower()}{int(plain[2]) // 8}")
        else:
            raise ArgumentError(f"`{key}` in {path} holds {kind}, which is no type of Wyn's")
        arrays[key] = flat.reshape(tensor["shape"])
    return arrays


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


def write_safetensors(file: IO[bytes], arrays: Mapping[str, NDArray[Any]]) -> None:
    import safetensors.numpy

    # The library writes an array's memory as it lies, whatever its strides.
    dense = {name or "arr_0": np.asarray(array, order="C") for name, array in arrays.items()}
    file.write(safetensors.numpy.save(dense))
