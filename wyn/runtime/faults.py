"""Reads the record that a failed check leaves at the start of the state buffer."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from wyn.base.scalars import BOOL, Scalar
from wyn.errors import Error, LoopCutError, RunError
from wyn.plan.nodes import CheckInfo
from wyn.runtime.translate import storage_code

RECORD_BYTES = 32


def unpack(scalar: Scalar, data: bytes, offset: int) -> Any:
    """A scalar as the device stores it, as a register holds it."""
    (value,) = struct.unpack_from("<" + storage_code(scalar), data, offset)
    return bool(value) if scalar is BOOL else value


def decode(record: bytes, checks: Sequence[CheckInfo]) -> tuple[int, list[Any]] | None:
    """The number and arguments of the check that failed, if one did."""
    number = int.from_bytes(record[:4], "little") - 1
    if number < 0:
        return None
    types = enumerate(checks[number].args[:3])
    return number, [unpack(scalar, record, 8 + 8 * position) for position, scalar in types]


def check_error(check: CheckInfo, args: Sequence[Any]) -> Error:
    message = check.message
    for value, scalar in zip(args, check.args, strict=False):
        shown = np.array(value).astype(scalar.dtype)[()]
        message = message.replace("{}", str(shown).lower(), 1)
    kind = RunError if check.kind == "run" else LoopCutError
    return kind(message, check.location)
