"""Holds Ctrl-C back until the runtime can stop without leaving the driver half-way."""

from __future__ import annotations

import threading
from collections.abc import Callable
from importlib import import_module
from types import FrameType
from typing import Any

from wyn.runtime.gpu.native import resolves_within

_REACTION_SECONDS = 0.05

# The functions of `signal` wrap these, and take ten times as long to convert handlers to enums.
signal = import_module("_signal")


class Interrupts:
    """Inside `with`, SIGINT only sets `pending`."""

    def __init__(self) -> None:
        self.pending = False
        self._handler: Callable[[int, FrameType | None], Any] | None = None

    def __enter__(self) -> None:
        self._handler = None
        if threading.current_thread() is threading.main_thread():
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler):
                self._handler = handler
                signal.signal(signal.SIGINT, self._receive)

    def __exit__(self, *_: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
            self.deliver()

    def deliver(self) -> None:
        """Run the user's handler, which usually raises KeyboardInterrupt, if a signal came."""
        if self.pending and self._handler is not None:
            self.pending = False
            self._handler(signal.SIGINT, None)

    def wait(self, promise: Any) -> None:
        """Raising from the signal itself could leave one of the promise's locks held."""
        while not resolves_within(promise, _REACTION_SECONDS):
            self.deliver()
        self.deliver()
        promise.sync_wait()

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self.pending = True
