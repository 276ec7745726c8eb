"""Room for the compiler to recurse through deeply nested programs."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")

_STACK_BYTES = 512 << 20  # reserved, and touched only as far as it is used
_FRAMES = 1_000_000
_lock = threading.Lock()  # the stack size and the recursion limit belong to the whole process
_running = 0
_usual_limit = 0
_was_collecting = False


def on_deep_stack(function: Callable[_Params, _Result]) -> Callable[_Params, _Result]:
    """Make `function` run in a thread with a large stack, under a raised recursion limit."""

    @wraps(function)
    def wrapper(*args: _Params.args, **kwargs: _Params.kwargs) -> _Result:
        results: list[_Result] = []
        errors: list[BaseException] = []

        def run() -> None:
            try:
                results.append(function(*args, **kwargs))
            except BaseException as error:
                errors.append(error)
            finally:
                _leave()

        thread = threading.Thread(target=run, name="wyn-compiler", daemon=True)
        _start(thread)
        thread.join()
        if errors:
            raise errors.pop()
        return results[0]

    return wrapper


def _start(thread: threading.Thread) -> None:
    global _running, _usual_limit, _was_collecting
    with _lock:
        if _running == 0:
            _usual_limit = sys.getrecursionlimit()
            sys.setrecursionlimit(max(_usual_limit, _FRAMES))
            # Nearly all that a compile makes stays live, so collecting midway only costs time.
            _was_collecting = gc.isenabled()
            gc.disable()
        _running += 1
        usual_size = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        finally:
            threading.stack_size(usual_size)


def _leave() -> None:
    global _running
    with _lock:
        _running -= 1
        if _running == 0:
            sys.setrecursionlimit(_usual_limit)
            if _was_collecting:
                gc.enable()
