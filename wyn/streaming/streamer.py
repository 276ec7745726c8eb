"""An entry's pieces, each compiled when it first runs."""

from __future__ import annotations

import uuid
from collections import OrderedDict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from wyn.base.locks import ForkSafeLock
from wyn.driver import pipeline
from wyn.driver.runner import Runner
from wyn.driver.units import SourceUnit
from wyn.mir import interpreter
from wyn.mir.values import Var
from wyn.runtime import device
from wyn.runtime.unread import Unread
from wyn.runtime.values import bind, on_host
from wyn.streaming.split.entry import Split, split_entry
from wyn.streaming.split.pieces import Piece
from wyn.target import Target

if TYPE_CHECKING:
    from wyn.driver.runner import Executable

_MOST_REMEMBERED = 32
_NATIVE_CHUNK_BYTES = 1 << 32  # fewer elements than a native array may have
_lock = ForkSafeLock()
_received: OrderedDict[str, Streamer] = OrderedDict()


class Streamer:
    """However often a process receives one by pickle, it compiles each piece once."""

    def __init__(self, runner: Runner, token: str = "") -> None:
        assert isinstance(runner.unit, SourceUnit)
        self.runner = runner
        self._links = runner.unit.links
        self._token = token or uuid.uuid4().hex
        self._loaded: dict[tuple[Piece, Target], Executable] = {}
        self._split: Split | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self.runner.to_data(), self._token)

    def __dask_tokenize__(self) -> str:
        return self._token

    @property
    def split(self) -> Split:
        with _lock:
            if self._split is None:
                self._split = split_entry(self.runner.unit.function(self.runner.name))
            return self._split

    @property
    def limit(self) -> int:
        """The most bytes that one array may have on the device."""
        if self.runner.backend == "cpu":
            return _NATIVE_CHUNK_BYTES
        limit = self.runner.target.binding_bytes
        if self.runner.chosen_target is not None and self.runner.backend == "gpu":
            return min(limit, device.current_target().binding_bytes)
        return limit

    def run(
        self, piece: Piece, values: Mapping[Var, Any], *, on_host_only: bool = False
    ) -> list[Any]:
        """The piece's results, from the entry's back end."""
        inputs = [values[var] for var in piece.inputs]
        inputs = [value[:] if isinstance(value, Unread) else value for value in inputs]
        arguments = bind(piece.signature, inputs, {})
        if on_host_only or self.runner.backend == "interp":
            if not on_host_only and self.runner.chosen_backend is None:
                device.announce_fallback()
            results = interpreter.run(piece.function, on_host(arguments))
            return [np.asarray(result)[()] for result in results]
        return self.runner.with_remedies(lambda: self._executable(piece).call(arguments))

    def _executable(self, piece: Piece) -> Executable:
        target = self.runner.running_target
        session = None if target.processor else device.session()
        with _lock:
            loaded = self._loaded.get((piece, target))
            if loaded is None or getattr(loaded, "session", None) is not session:
                function = piece.function
                compiled = pipeline.compile_function(function, piece.signature, target, self._links)
                loaded = self.runner.load(compiled, function.name, target)
                self._loaded[piece, target] = loaded
            return loaded


def _receive(runner: dict[str, Any], token: str) -> Streamer:
    with _lock:
        if token not in _received:
            _received[token] = Streamer(Runner.from_data(runner), token)
            if len(_received) > _MOST_REMEMBERED:
                _received.popitem(last=False)
        _received.move_to_end(token)
        return _received[token]
