"""Programs and their entries, as Python sees them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from wyn import settings
from wyn.base.signature import format_signature
from wyn.base.source import Source
from wyn.driver.units import CompiledUnit, SourceUnit
from wyn.errors import ArgumentError, LoopCutError, Note
from wyn.runtime import device
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.plan import Code, read_text
from wyn.runtime.values import Arguments, bind, from_leaves, hint, on_host
from wyn.streaming.arguments import any_bulky, bind_unread, read_if_fitting
from wyn.streaming.limits import TooLargeError
from wyn.target import Family, Target

if TYPE_CHECKING:
    from wyn.runtime.executor import Executable, Run
    from wyn.runtime.profiling import KernelTime
    from wyn.streaming.streamer import Streamer

Backend: TypeAlias = Literal["gpu", "interp"]
PathLike: TypeAlias = str | os.PathLike[str]

_PORTABLE = Target()


class UnknownEntryError(ArgumentError, AttributeError, KeyError):
    """A program has no entry of the name asked for."""


class Entry:
    """An entry of a program. Calling it runs it, and the first call compiles it."""

    def __init__(
        self,
        unit: SourceUnit | CompiledUnit,
        name: str,
        backend: Backend | None,
        target: Target | None,
    ) -> None:
        self.name = name
        self.signature = unit.signatures[name]
        self.unit = unit
        self._backend = backend
        self._target = target
        self._host_loops = False  # since a driver cut a loop short
        self._loaded: tuple[Family | None, Executable] | None = None
        self._start: Callable[[Executable], Run] | None = None
        self._streamer: Streamer | None = None

    def __repr__(self) -> str:
        return f"<entry {self.name}{format_signature(self.signature)}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loaded": None, "_start": None, "_streamer": None}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        limit = (self._target or _PORTABLE).binding_bytes
        if any_bulky(args, limit) or (kwargs and any_bulky(kwargs.values(), limit)):
            results = self._run_bulky(bind_unread(self.signature, args, kwargs, limit))
        else:
            results = self._run(bind(self.signature, args, kwargs))
        return from_leaves(self.signature.result, results)

    @property
    def backend(self) -> Backend:
        """The back end that runs this entry."""
        return self._backend or ("gpu" if device.available() else "interp")

    @property
    def target(self) -> Target:
        """What the entry is compiled for. With no adapter in use, that is any browser."""
        if self._target is not None:
            return self._target
        if self.backend == "gpu" and device.available():
            return device.current_target()
        return device.portable_target()

    @property
    def wgsl(self) -> str:
        """The shader text."""
        return self._code().wgsl

    @property
    def plan(self) -> dict[str, Any]:
        """The host plan that goes with `wgsl`."""
        return self._code().plan

    def profile(self, /, *args: Any, **kwargs: Any) -> list[KernelTime]:
        """Run once, and give the time that each kernel took, in order of first use."""
        if self._backend == "interp":
            raise ArgumentError("the interpreter has no kernels to time; use the gpu back end")
        from wyn.runtime.profiling import profile

        return profile(self._executable(), bind(self.signature, args, kwargs))

    def like(self, unit: SourceUnit, name: str) -> Entry:
        """An entry of another unit that runs where this one does."""
        return Entry(unit, name, self._backend, self._target)

    def _code(self) -> Code:
        target = replace(self.target, host_loops=True) if self._host_loops else self.target
        return self.unit.code(self.name, target)

    def _executable(self) -> Executable:
        session, family, loaded = device.session(), settings.schedule(), self._loaded
        if loaded is None or loaded[0] is not family or loaded[1].session is not session:
            from wyn.runtime.executor import Executable
            from wyn.streaming.bounded import BoundedRun

            self._start = partial(BoundedRun, self._target)
            loaded = self._loaded = family, Executable(session, self._code(), self.name)
        return loaded[1]

    def _run(self, arguments: Arguments) -> list[Any]:
        if not self._loaded and self.backend != "gpu":
            return self._interpret(arguments)
        executable = self._executable()
        try:
            return executable.call(arguments, self._start)
        except LoopCutError:
            if self._host_loops or isinstance(self.unit, CompiledUnit):
                raise
            self._host_loops, self._loaded = True, None
            return self._run(arguments)
        except TooLargeError as error:
            if isinstance(self.unit, CompiledUnit):
                error.notes = [Note("only a program loaded from its source can stream arrays")]
                raise
        return self._stream(arguments)

    def _run_bulky(self, arguments: Arguments) -> list[Any]:
        limit = self.target.binding_bytes if self.backend == "gpu" else None
        fitting = read_if_fitting(arguments, None if isinstance(self.unit, CompiledUnit) else limit)
        return self._stream(arguments) if fitting is None else self._run(fitting)

    def _stream(self, arguments: Arguments) -> list[Any]:
        from wyn.streaming.calls import stream
        from wyn.streaming.streamer import Streamer

        if isinstance(self.unit, CompiledUnit):
            raise ArgumentError(f"{self.unit.name} is compiled, and Dask arrays need the source")
        self._streamer = self._streamer or Streamer(self, self._backend, self._target)
        return stream(self._streamer, arguments)

    def _interpret(self, arguments: Arguments) -> list[Any]:
        from wyn.mir import interpreter

        if self._backend is None:
            device.announce_fallback()
        results = interpreter.run(self.unit.function(self.name), on_host(arguments))
        # The interpreter may give views of its arguments and constants.
        copies = [np.array(result, order="C")[()] for result in results]
        if arguments.on_device:
            return [DeviceArray.of(copy) if copy.ndim else copy for copy in copies]
        return copies


class Program:
    """A program's entries, as `program.name` and `program["name"]`. Iterating gives the names.

    It has no public attributes of its own, which would hide entries.
    """

    def __init__(
        self,
        unit: SourceUnit | CompiledUnit,
        backend: Backend | None = None,
        target: Target | None = None,
    ) -> None:
        if backend not in (None, "gpu", "interp"):
            raise ArgumentError(f'the back end must be "gpu" or "interp", not {backend!r}')
        self.__name = unit.name
        self.__entries = {name: Entry(unit, name, backend, target) for name in unit.signatures}

    def __repr__(self) -> str:
        return f"<program {self.__name}: {', '.join(self)}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self.__entries)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __getitem__(self, name: str) -> Entry:
        if name in self.__entries:
            return self.__entries[name]
        notes = [Note(f"its entries are: {', '.join(self) or 'none'}"), *hint(name, list(self))]
        raise UnknownEntryError(f"{self.__name} has no entry `{name}`", notes=notes)

    def __getattr__(self, name: str) -> Entry:
        if not self.__dict__:  # Unpickling looks for hooks before there is any state.
            raise AttributeError(name)
        return self[name]


def load(
    path: PathLike,
    backend: Backend | None = None,
    link: Iterable[PathLike] = (),
    target: Target | None = None,
) -> Program:
    """Check the program in a file. `link` names WGSL files that hold the bodies of `extern`s."""
    from wyn.front.syntax.files import (
        read_source,  # A cached program needs no more of the compiler.
    )

    unit = SourceUnit(read_source(Path(path)), Path(path).parent.absolute(), _read_links(link))
    return Program(unit, backend, target)


def compile(
    source: str,
    backend: Backend | None = None,
    link: Iterable[PathLike] = (),
    target: Target | None = None,
) -> Program:
    """Check a program given as text. Its imports are found from the working directory."""
    if not isinstance(source, str):
        raise ArgumentError(
            f"wyn.compile takes source text, not {type(source).__name__}",
            notes=[Note("wyn.load takes a path", kind="help")],
        )
    text = source.removeprefix("\N{BYTE ORDER MARK}")
    unit = SourceUnit(Source("<source>", text), Path.cwd(), _read_links(link))
    return Program(unit, backend, target)


def load_compiled(path: PathLike) -> Program:
    """Load the plan `NAME.json` that `wync compile` wrote, and `NAME.wgsl` beside it."""
    return Program(CompiledUnit(Path(path)), "gpu")


def _read_links(link: Iterable[PathLike]) -> list[Source]:
    paths = [link] if isinstance(link, str | os.PathLike) else link
    return [Source(os.fspath(path), read_text(Path(path))) for path in paths]
