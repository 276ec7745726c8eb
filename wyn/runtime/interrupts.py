"""Holds Ctrl-C back until the runtime can stop without leaving the driver half-way."""

from __future__ import annotations

import threading
from collections.abc import Callable
from importlib import import_module
from types import FrameType
from typing import Any

# The functions of `signal` wrap these, and take ten times as long to convert handlers to enums.
signal = import_module("_signal")


class Interrupts:
    """Inside `with`, SIGINT only sets `pending`, except during `wait`."""

    def __init__(self) -> None:
        self.pending = False
        self._waiting = False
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
        try:
            self._waiting = True
            self.deliver()
            promise.sync_wait()
        finally:
            self._waiting = False

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self.pending = True
        if self._waiting:
            self.deliver()
