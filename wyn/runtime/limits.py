"""The size of an array on the device, and the errors for one that is too large."""

from __future__ import annotations

import math
from collections.abc import Sequence

from wyn.base.array_names import TAPE_NAME
from wyn.base.scalars import Scalar
from wyn.base.source import Span
from wyn.errors import Location, Note, TooLargeError


def device_bytes(scalar: Scalar, shape: Sequence[int]) -> int:
    return 4 * scalar.words * math.prod(shape)


def too_large(
    name: str, scalar: Scalar, shape: Sequence[int], limit: int, where: Span | Location | None
) -> TooLargeError:
    """`where` is the place that needs the array whole, if there is one."""
    type_ = "".join(f"[{length}]" for length in shape) + str(scalar)
    message = (
        f"{name}, a {type_}, needs {_amount(device_bytes(scalar, shape))},"
        f" but one array on the device may have at most {_amount(limit)}"
    )
    if where is None:
        return TooLargeError(message)
    if TAPE_NAME in name:
        advice = "put #[checkpoint(k)] on the loop, to keep every k-th step and recompute the rest"
        return TooLargeError(message, where, [Note(advice, kind="help")])
    advice = "only an array that operators read in order along its outer axis can be streamed"
    return TooLargeError(f"{message}, and this line needs it whole", where, [Note(advice)])


def _amount(size: int) -> str:
    return f"{size} bytes" + (f" ({size / (1 << 20):.5g} MiB)" if size >> 20 else "")
