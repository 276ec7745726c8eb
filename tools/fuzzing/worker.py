"""Judges in a child process, so that an abort or a hang is one more fault."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from fuzzing.judge import Fault

_MOST_CALLS = 300  # drivers keep memory for every shader that they have compiled


def _serve(connection: Connection) -> None:
    try:
        while True:
            function, args = connection.recv()
            connection.send(function(*args))
    except (EOFError, KeyboardInterrupt):
        pass


class Worker:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._child: tuple[BaseProcess, Connection] | None = None
        self._calls = 0

    def call(self, function: Callable[..., Fault | None], *args: Any) -> Fault | None:
        """`function(*args)`, or a fault with no `way` if the child dies or takes too long."""
        self._calls += 1
        if self._calls % _MOST_CALLS == 0:
            self.close()
        process, connection = self._child = self._child or self._start()
        try:
            connection.send((function, args))
            if connection.poll(self._timeout):
                fault: Fault | None = connection.recv()
                return fault
            fault = Fault("", "a hang", f"no answer in {self._timeout} seconds")
        except (EOFError, ConnectionError):
            process.join()
            fault = Fault("", "an abort", f"exit status {process.exitcode}")
        self.close()
        return fault

    def close(self) -> None:
        if self._child is not None:
            process, connection = self._child
            process.kill()
            process.join()
            connection.close()
            self._child = None

    @staticmethod
    def _start() -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        return process, ours
