"""Room for the compiler to recurse through deeply nested programs.

The work runs in a thread of its own, which alone gets the room. Other threads keep Python's
recursion limit, which is all that protects their far smaller stacks.
"""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from wyn.base.locks import ForkSafeLock

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")

_STACK_BYTES = 255 << 20  # the most that Windows allows; it is touched only as far as it is used
_FRAMES = 400_000  # A frame that passes through C takes about 500 bytes of the stack.
_POLL_SECONDS = 0.1  # On Windows, Ctrl-C does not end a wait.
_STATE_WORDS = 24  # The count of frames lies this early in a `PyThreadState`.
_MOST_FALL = 8  # of that count, in one call

_starting = ForkSafeLock()  # The size of new stacks belongs to the whole process.
_here = threading.local()
_thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
_raise_in_thread = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_ulong, ctypes.py_object)(
    ("PyThreadState_SetAsyncExc", ctypes.pythonapi)
)


def on_deep_stack(function: Callable[_Params, _Result]) -> Callable[_Params, _Result]:
    """Make `function` run in a thread that can recurse deeply, and that stops with its caller."""

    @wraps(function)
    def wrapper(*args: _Params.args, **kwargs: _Params.kwargs) -> _Result:
        if getattr(_here, "is_deep", False):
            return function(*args, **kwargs)
        results: list[_Result] = []
        errors: list[BaseException] = []
        finished = threading.Event()

        def run() -> None:
            try:
                _here.is_deep = True
                _allow_frames(_FRAMES)
                results.append(function(*args, **kwargs))
            except BaseException as error:
                errors.append(error)
            finally:
                finished.set()

        _run_to_end(threading.Thread(target=run, name="wyn-compiler", daemon=True), finished)
        if errors:
            raise errors.pop()
        return results[0]

    return wrapper


def deep_if_needed(function: Callable[_Params, _Result]) -> Callable[_Params, _Result]:
    """For work that is safe to repeat, and too short to be worth a thread every time."""

    @wraps(function)
    def wrapper(*args: _Params.args, **kwargs: _Params.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except RecursionError:
            if getattr(_here, "is_deep", False):
                raise
        return on_deep_stack(function)(*args, **kwargs)

    return wrapper


def _run_to_end(thread: threading.Thread, finished: threading.Event) -> None:
    try:
        with _starting:
            usual_size = threading.stack_size(_STACK_BYTES)
            try:
                thread.start()
            finally:
                threading.stack_size(usual_size)
        while not finished.wait(_POLL_SECONDS):
            pass
    except BaseException:
        # Signals reach only the main thread. The exception is sent again because a finalizer
        # may swallow it, and it is `SystemExit` because that ends a thread quietly.
        while thread.is_alive() and not finished.is_set():
            _raise_in_thread(thread.ident, SystemExit)
            finished.wait(_POLL_SECONDS)
        raise


def _allow_frames(frames: int) -> None:
    """Lets this thread alone go that much deeper.

    CPython counts down each thread's remaining frames, but `sys.setrecursionlimit` sets all the
    counts, and no public call sets one. In 3.11 to 3.14 this thread's stands before the limit in
    its state, and 3.12 and 3.13 count C frames after it. A word is changed only if it is seen to
    count calls, so under another layout the usual limit would stay.
    """
    words = (ctypes.c_int * _STATE_WORDS).from_address(_thread_state())

    def at_depth(depth: int) -> list[int]:
        return next(map(at_depth, [depth - 1])) if depth else words[:]  # `map` calls through C

    falls = [outer - inner for outer, inner in zip(at_depth(0), at_depth(1), strict=True)]
    for limit in range(1, _STATE_WORDS - 1):
        if words[limit] == sys.getrecursionlimit() and 0 < falls[limit - 1] <= _MOST_FALL:
            words[limit - 1] += frames
            words[limit + 1] += frames * (0 < falls[limit + 1] <= _MOST_FALL)
