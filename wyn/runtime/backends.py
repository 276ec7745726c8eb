"""The back ends, and which of them runs a program that names none."""

from __future__ import annotations

import functools
import sys
from typing import Literal, TypeAlias

from wyn import settings
from wyn.runtime import device
from wyn.runtime.cpu import machine

Backend: TypeAlias = Literal["gpu", "cpu", "interp"]


def default_backend(*, wants_adapter: bool = False) -> Backend:
    """A hardware GPU, or else native code. A software adapter serves only where it is wanted."""
    wants_adapter = wants_adapter or settings.names_an_adapter() or not machine.is_installed()
    if device.available() and (wants_adapter or device.has_hardware()):
        return "gpu"
    return "cpu" if machine.is_installed() else "interp"


@functools.cache
def announce_default(backend: Backend) -> None:
    """Say once that a program which names no back end runs without a GPU."""
    if backend == "cpu":
        print("wyn: no hardware GPU, so running natively on the CPU", file=sys.stderr)
    elif backend == "interp":
        device.announce_fallback()
