"""A lock that a forked child can still take."""

from __future__ import annotations

import os
import threading

_PATIENCE_SECONDS = 3


class ForkSafeLock:
    """A re-entrant lock for the life of the process.

    A child inherits held locks without the threads that hold them, and any import or table that
    those left half done. So a fork waits for the holder. If that takes long, the child gets a
    new lock instead.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._forking = threading.local()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._before_fork,
                after_in_parent=self._after_fork,
                after_in_child=lambda: self._after_fork(in_child=True),
            )

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _before_fork(self) -> None:
        self._forking.holds = False
        self._forking.holds = self._lock.acquire(timeout=_PATIENCE_SECONDS)

    def _after_fork(self, in_child: bool = False) -> None:
        if self._forking.holds:
            self._lock.release()
        elif in_child:
            self._lock = threading.RLock()
