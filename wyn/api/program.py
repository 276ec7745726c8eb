"""Programs and their entries, as Python sees them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from wyn import released
from wyn.base.signature import format_signature
from wyn.base.source import Source
from wyn.driver.runner import Backend, Runner
from wyn.driver.units import CompiledUnit, SourceUnit, Unit
from wyn.errors import ArgumentError, Note, TooLargeError, UnknownEntryError
from wyn.plan.encoding import plan_to_json
from wyn.plan.files import read_compiled, read_text
from wyn.runtime.values import Arguments, bind, from_leaves, hint
from wyn.target import Target

if TYPE_CHECKING:
    from wyn.runtime.profiling import KernelTime
    from wyn.streaming.streamer import Streamer

PathLike: TypeAlias = str | os.PathLike[str]

_PORTABLE = Target()


class Entry:
    """An entry of a program. Calling it runs it, after compiling it for the call's size class."""

    __module__ = "wyn"  # pickles hold only public names

    def __init__(
        self, unit: Unit, name: str, backend: Backend | None, target: Target | None
    ) -> None:
        self._start(Runner(unit, name, backend, target))

    def _start(self, runner: Runner) -> None:
        self.name, self.signature, self.unit = runner.name, runner.signature, runner.unit
        self._runner = runner
        self._limit = (runner.chosen_target or _PORTABLE).binding_bytes
        self._streamer: Streamer | None = None

    def __repr__(self) -> str:
        return f"<entry {self.name}{format_signature(self.signature)}>"

    def __getstate__(self) -> dict[str, Any]:
        return self._runner.to_data()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(Runner.from_data(released.entry_state(state)))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        arguments = bind(self.signature, args, kwargs, self._limit)
        results = self._run_bulky(arguments) if arguments.is_bulky else self._run(arguments)
        return from_leaves(self.signature.result, results)

    @property
    def backend(self) -> Backend:
        """The back end that runs this entry."""
        return self._runner.backend

    @property
    def target(self) -> Target:
        """What the entry is compiled for. With no adapter in use, that is any browser."""
        return self._runner.target

    @property
    def wgsl(self) -> str:
        """The text of a shader that is right for every size, as `wync compile` writes one."""
        return self._runner.ahead_of_time().wgsl

    @property
    def plan(self) -> dict[str, Any]:
        """The host plan that goes with `wgsl`."""
        return plan_to_json(self._runner.ahead_of_time())

    def profile(self, /, *args: Any, **kwargs: Any) -> list[KernelTime]:
        """Run once, and give the time that each kernel took, in order of first use."""
        if self._runner.chosen_backend == "interp":
            raise ArgumentError("the interpreter has no kernels to time; use the gpu back end")
        from wyn.runtime.gpu.profiling import profile

        arguments = bind(self.signature, args, kwargs)
        return profile(self._runner.executable(arguments), arguments)

    def like(self, unit: Unit, name: str) -> Entry:
        """An entry of another unit that runs where this one does."""
        return Entry(unit, name, self._runner.chosen_backend, self._runner.chosen_target)

    def _run(self, arguments: Arguments) -> list[Any]:
        try:
            return self._runner.run(arguments)
        except TooLargeError as error:
            if isinstance(self.unit, CompiledUnit):
                error.notes = [Note("only a program loaded from its source can stream arrays")]
                raise
        return self._stream(arguments)

    def _run_bulky(self, arguments: Arguments) -> list[Any]:
        can_stream = self.backend == "gpu" and isinstance(self.unit, SourceUnit)
        fitting = arguments.read_if_fitting(self.target.binding_bytes if can_stream else None)
        return self._stream(arguments) if fitting is None else self._run(fitting)

    def _stream(self, arguments: Arguments) -> list[Any]:
        from wyn.streaming.calls import stream
        from wyn.streaming.streamer import Streamer

        if isinstance(self.unit, CompiledUnit):
            raise ArgumentError(f"{self.unit.name} is compiled, and Dask arrays need the source")
        self._streamer = self._streamer or Streamer(self._runner)
        return stream(self._streamer, arguments)


class Program:
    """A program's entries, as `program.name` and `program["name"]`. Iterating gives the names.

    It has no public attributes of its own, which would hide entries.
    """

    __module__ = "wyn"

    def __init__(
        self, unit: Unit, backend: Backend | None = None, target: Target | None = None
    ) -> None:
        if backend not in (None, "gpu", "interp"):
            raise ArgumentError(f'the back end must be "gpu" or "interp", not {backend!r}')
        self.__name = unit.name
        self.__entries = {name: Entry(unit, name, backend, target) for name in unit.signatures}

    def __repr__(self) -> str:
        return f"<program {self.__name}: {', '.join(self)}>"

    def __getstate__(self) -> dict[str, Any]:
        """Any one entry holds the whole program."""
        return {"name": self.__name, "entry": next(iter(self.__entries.values()), None)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = released.program_state(state)
        self.__name, one = state["name"], state["entry"]
        self.__entries = {n: one.like(one.unit, n) for n in one.unit.signatures} if one else {}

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
    return Program(CompiledUnit(str(Path(path)), read_compiled(Path(path))), "gpu")


def _read_links(link: Iterable[PathLike]) -> list[Source]:
    paths = [link] if isinstance(link, str | os.PathLike) else link
    return [Source(os.fspath(path), read_text(Path(path))) for path in paths]
