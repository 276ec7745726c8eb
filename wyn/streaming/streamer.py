"""An entry's pieces, each compiled when it first runs."""

from __future__ import annotations

import threading
import uuid
from collections import OrderedDict
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from wyn.driver import pipeline
from wyn.driver.units import SourceUnit
from wyn.mir import interpreter
from wyn.mir.values import Var
from wyn.runtime import device
from wyn.runtime.plan import Code
from wyn.runtime.values import bind, on_host
from wyn.streaming.arguments import Unread
from wyn.streaming.split.entry import Split
from wyn.streaming.split.pieces import Piece
from wyn.target import Target

if TYPE_CHECKING:
    from wyn.api.program import Backend, Entry
    from wyn.runtime.executor import Executable

_MOST_REMEMBERED = 32
_lock = threading.RLock()
_received: OrderedDict[str, Streamer] = OrderedDict()


class Streamer:
    """However often a process receives one by pickle, it compiles each piece once."""

    def __init__(
        self, entry: Entry, backend: Backend | None, target: Target | None, token: str = ""
    ) -> None:
        """`backend` and `target` are what the user chose for `entry`, if anything."""
        assert isinstance(entry.unit, SourceUnit)
        self.entry = entry
        self._links = entry.unit.links
        self._chosen_backend = backend
        self._chosen_target = target
        self._token = token or uuid.uuid4().hex
        self._loaded: dict[tuple[Piece, Target], Executable] = {}
        self._split: Split | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self.entry, self._chosen_backend, self._chosen_target, self._token)

    def __dask_tokenize__(self) -> str:
        return self._token

    @property
    def split(self) -> Split:
        with _lock:
            if self._split is None:
                self._split = pipeline.split(self.entry.unit.function(self.entry.name))
            return self._split

    @property
    def limit(self) -> int:
        """The most bytes that one array may have on the device."""
        limit = self.entry.target.binding_bytes
        if self._chosen_target is not None and self.entry.backend == "gpu":
            return min(limit, device.current_target().binding_bytes)
        return limit

    def run(
        self, piece: Piece, values: Mapping[Var, Any], *, on_host_only: bool = False
    ) -> list[Any]:
        """The piece's results, from the entry's back end."""
        inputs = [values[var] for var in piece.inputs]
        inputs = [value[:] if isinstance(value, Unread) else value for value in inputs]
        arguments = bind(piece.signature, inputs, {})
        if on_host_only or self.entry.backend == "interp":
            if not on_host_only and self._chosen_backend is None:
                device.announce_fallback()
            results = interpreter.run(piece.function, on_host(arguments))
            return [np.asarray(result)[()] for result in results]
        from wyn.streaming.bounded import BoundedRun

        return self._executable(piece).call(arguments, partial(BoundedRun, self._chosen_target))

    def _executable(self, piece: Piece) -> Executable:
        from wyn.runtime.executor import Executable

        session, target = device.session(), self.entry.target
        with _lock:
            loaded = self._loaded.get((piece, target))
            if loaded is None or loaded.session is not session:
                compiled = pipeline.compile_piece(piece, target, self._links)
                code = Code(compiled.wgsl, compiled.plan)
                loaded = self._loaded[piece, target] = Executable(
                    session, code, piece.function.name
                )
            return loaded


def _receive(entry: Entry, backend: Backend | None, target: Target | None, token: str) -> Streamer:
    with _lock:
        if token not in _received:
            _received[token] = Streamer(entry, backend, target, token)
            if len(_received) > _MOST_REMEMBERED:
                _received.popitem(last=False)
        _received.move_to_end(token)
        return _received[token]
