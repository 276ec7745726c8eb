"""The scalar types, shared by every stage and by the runtime."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Scalar(Enum):
    BOOL = "bool"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    U8 = "u8"
    U16 = "u16"
    U32 = "u32"
    U64 = "u64"
    F16 = "f16"
    F32 = "f32"
    F64 = "f64"

    def __init__(self, name: str) -> None:
        kind = name[0]
        self.bits = 1 if kind == "b" else int(name[1:])
        self.is_float = kind == "f"
        self.is_integer = kind in "iu"
        self.is_signed = kind == "i"
        self.dtype: np.dtype[Any] = np.dtype(bool if kind == "b" else f"{kind}{self.bits // 8}")
        # On the device, anything narrower than 32 bits is widened to a word of its own kind.
        self.words = 2 if self.bits == 64 else 1
        self.storage_dtype: np.dtype[Any] = np.dtype(f"{kind.replace('b', 'u')}{4 * self.words}")

    __hash__ = object.__hash__  # Enum's own hashes the name, in Python

    def __str__(self) -> str:
        return str(self._value_)


BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64 = Scalar


def storage_words(scalar: Scalar, values: Sequence[Any]) -> NDArray[np.uint32]:
    """The words in which a buffer holds these values."""
    return np.array(values, scalar.dtype).astype(scalar.storage_dtype).view(np.uint32)
