"""What a profile of a call holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from wyn.errors import Location


@dataclass(frozen=True, slots=True)
class KernelTime:
    """A kernel's total over one call.

    `timer` is "submits" where the device has no timestamp queries. Each dispatch is then submitted
    alone and timed on the host, which adds a round trip to it.
    """

    name: str
    label: str
    location: Location | None
    dispatches: int
    seconds: float
    timer: Literal["timestamps", "submits"] = "timestamps"
