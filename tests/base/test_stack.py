"""The compiler's deep thread leaves the rest of the process as it was."""

import _thread
import gc
import os
import sys
import threading

import pytest

from wyn.base import locks
from wyn.base.stack import on_deep_stack


def descend(depth):
    return depth and 1 + sum(map(descend, [depth - 1]))


def test_only_the_deep_thread_may_recurse_deeply():
    before, seen = (sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold()), []

    def bystander():
        with pytest.raises(RecursionError):
            descend(20_000)
        seen.append((sys.getrecursionlimit(), gc.isenabled(), gc.get_threshold()))

    def work():
        thread = threading.Thread(target=bystander)
        thread.start()
        thread.join()
        return descend(20_000)

    assert on_deep_stack(work)() == 20_000
    assert seen == [before]


def test_endless_recursion_is_an_exception():
    with pytest.raises(RecursionError):
        on_deep_stack(descend)(-1)


def test_an_interrupt_stops_nested_work():
    unwound = []

    @on_deep_stack
    def endless():
        try:
            _thread.interrupt_main()
            while True:
                pass
        finally:
            unwound.append(True)

    with pytest.raises(KeyboardInterrupt):
        on_deep_stack(endless)()
    assert unwound


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_can_take_a_lock_that_another_thread_holds(monkeypatch):
    monkeypatch.setattr(locks, "_PATIENCE_SECONDS", 0.01)
    lock, held, done = locks.ForkSafeLock(), threading.Event(), threading.Event()

    def hold():
        with lock:
            held.set()
            done.wait()

    threading.Thread(target=hold).start()
    held.wait()
    if (child := os.fork()) == 0:
        threading.Timer(20, os._exit, [1]).start()
        with lock:
            os._exit(0)
    done.set()
    assert os.waitpid(child, 0)[1] == 0
