"""Programs and their entries, as Python sees them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, get_args

from wyn import released
from wyn.base.signature import Signature, format_signature
from wyn.base.sketch import Sketch
from wyn.base.source import Source
from wyn.base.stack import deep_if_needed
from wyn.driver.runner import Backend, Runner
from wyn.driver.transformations import Transformation, parameters_after, sketches_before
from wyn.driver.units import (
    CompiledUnit,
    DerivedUnit,
    SourceUnit,
    Unit,
    step_from_data,
    step_to_data,
    target_from_data,
    target_to_data,
    unit_from_data,
)
from wyn.errors import ArgumentError, Note, TooLargeError, UnknownEntryError
from wyn.plan.encoding import plan_to_json
from wyn.plan.files import read_compiled, read_text
from wyn.runtime.binding import Binder
from wyn.runtime.sketching import sketch
from wyn.runtime.values import Arguments, bind, hint, in_order, shape_only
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
        self.name, self.unit = runner.name, runner.unit
        self._runner = runner
        self.signature = runner.signature
        self._streamer: Streamer | None = None
        self._transformed: dict[Transformation, Entry] = {}

    def __repr__(self) -> str:
        return f"<entry {self.name}{format_signature(self.signature)}>"

    def __getstate__(self) -> dict[str, Any]:
        return _packed(self._runner.to_data())

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(Runner.from_data(released.entry_state(_unpacked(state))))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        binder = self._binder
        arguments = binder.bind(args, kwargs)
        results = self._run_bulky(arguments) if arguments.is_bulky else self._run(arguments)
        return binder.result(results)

    @property
    def signature(self) -> Signature:
        return self._binder.signature

    @signature.setter
    def signature(self, signature: Signature) -> None:
        self._binder = Binder(signature, (self._runner.chosen_target or _PORTABLE).binding_bytes)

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
        return self._runner.profile(bind(self.signature, args, kwargs))

    def stablehlo(self, /, *args: Any, **kwargs: Any) -> str:
        """A StableHLO module for arguments of these shapes. `main` takes and gives the leaves."""
        from wyn.driver import pipeline

        program = self.source_unit("StableHLO").program()
        sizes = bind(self.signature, args, kwargs, adopt=shape_only).sizes
        return pipeline.export_stablehlo(program, self.name, sizes)

    def like(self, unit: Unit, name: str) -> Entry:
        """An entry of another unit that runs where this one does."""
        return Entry(unit, name, self._runner.chosen_backend, self._runner.chosen_target)

    def transformed(self, transformation: Transformation) -> Entry:
        """The same transformation always gives the same entry, which keeps its code."""
        if transformation not in self._transformed:
            unit = DerivedUnit(self.source_unit("a transformation"), self.name, transformation)
            self._transformed[transformation] = self.like(unit, unit.entry)
        return self._transformed[transformation]

    def source_unit(self, purpose: str) -> SourceUnit:
        if isinstance(self.unit, CompiledUnit):
            raise ArgumentError(f"{self.unit.name} is compiled, and {purpose} needs the source")
        return self.unit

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

        self.source_unit("a Dask array")
        self._streamer = self._streamer or Streamer(self._runner)
        return stream(self._streamer, arguments)


@dataclass(frozen=True, slots=True)
class _Placed:
    """A unit, and where the user asked for it to run."""

    unit: Unit
    backend: Backend | None
    target: Target | None

    def to_state(self) -> dict[str, Any]:
        target = self.target and target_to_data(self.target)
        return _packed({"unit": self.unit.to_data(), "backend": self.backend, "target": target})

    @staticmethod
    def from_state(state: dict[str, Any]) -> _Placed:
        data = _unpacked(state)
        target = data["target"] and target_from_data(data["target"])
        return _Placed(unit_from_data(data["unit"]), data["backend"], target)


class Definition:
    """A `def` of a program. Each call runs it as an entry, at the types of the arguments."""

    __module__ = "wyn"

    def __init__(
        self, placed: _Placed, name: str, transformations: tuple[Transformation, ...] = ()
    ) -> None:
        assert isinstance(placed.unit, SourceUnit)
        self.name, self._placed, self._unit = name, placed, placed.unit
        self._transformations = transformations
        self._entries: dict[tuple[Sketch, ...], Entry] = {}
        self._transformed: dict[Transformation, Definition] = {}
        self.parameters = placed.unit.definitions()[name]
        for each in transformations:
            self.parameters = parameters_after(each, self.parameters)

    def __repr__(self) -> str:
        return f"<def {self.name}({', '.join(self.parameters)})>"

    def __getstate__(self) -> dict[str, Any]:
        steps = list(map(step_to_data, self._transformations))
        return self._placed.to_state() | {"name": self.name, "steps": steps}

    def __setstate__(self, state: dict[str, Any]) -> None:
        steps: Any = tuple(map(step_from_data, state["steps"]))
        Definition.__init__(self, _Placed.from_state(state), state["name"], steps)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.entry(*args, **kwargs)(*args, **kwargs)

    def entry(self, /, *args: Any, **kwargs: Any) -> Entry:
        """The entry that a call with these arguments runs."""
        usage = f"`{self.name}` takes ({', '.join(self.parameters)})"
        return self.sketched(tuple(map(sketch, in_order(self.parameters, args, kwargs, usage))))

    def sketched(self, sketches: tuple[Sketch, ...]) -> Entry:
        if sketches not in self._entries:
            inner = dict(zip(self.parameters, sketches, strict=True))
            for each in reversed(self._transformations):
                inner = sketches_before(each, inner)
            unit = DerivedUnit(self._unit, self.name, tuple(inner.values()))
            entry = Entry(unit, self.name, self._placed.backend, self._placed.target)
            self._entries[sketches] = reduce(Entry.transformed, self._transformations, entry)
        return self._entries[sketches]

    def transformed(self, transformation: Transformation) -> Definition:
        if transformation not in self._transformed:
            steps = (*self._transformations, transformation)
            self._transformed[transformation] = Definition(self._placed, self.name, steps)
        return self._transformed[transformation]

    def stablehlo(self, /, *args: Any, **kwargs: Any) -> str:
        return self.entry(*args, **kwargs).stablehlo(*args, **kwargs)


class Program:
    """A program's entries and `def`s, as `program.name` and `program["name"]`.

    Iterating gives the entries' names. It has no public attributes, which would hide entries.
    """

    __module__ = "wyn"

    def __init__(
        self, unit: Unit, backend: Backend | None = None, target: Target | None = None
    ) -> None:
        if backend is not None and backend not in get_args(Backend):
            *others, last = (f'"{name}"' for name in get_args(Backend))
            known = f"{', '.join(others)} or {last}"
            raise ArgumentError(f"the back end must be {known}, not {backend!r}")
        if isinstance(unit, SourceUnit) and unit.debug and backend != "interp":
            backend = "cpu"
        self.__placed = _Placed(unit, backend, target)
        self.__entries = {name: Entry(unit, name, backend, target) for name in unit.signatures}
        self.__definitions: dict[str, Definition] = {}

    def __repr__(self) -> str:
        return f"<program {self.__placed.unit.name}: {', '.join(self)}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__placed.to_state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        placed = _Placed.from_state(released.program_state(state))
        Program.__init__(self, placed.unit, placed.backend, placed.target)

    def __iter__(self) -> Iterator[str]:
        return iter(self.__entries)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __getitem__(self, name: str) -> Any:
        """An `Entry`, or else a `Definition`."""
        if found := self.__entries.get(name) or self.__definitions.get(name):
            return found
        unit = self.__placed.unit
        defined = unit.definitions() if isinstance(unit, SourceUnit) else {}
        if name in defined:
            return self.__definitions.setdefault(name, Definition(self.__placed, name))
        notes = [Note(f"its entries are: {', '.join(self) or 'none'}")]
        notes += hint(name, [*self, *defined])
        raise UnknownEntryError(f"{unit.name} has no entry `{name}`", notes=notes)

    def __getattr__(self, name: str) -> Any:
        # Unpickling looks for hooks before there is any state, and others look for theirs.
        if not self.__dict__ or (name.startswith("__") and name not in self.__entries):
            raise AttributeError(name)
        return self[name]


def _packed(data: dict[str, Any]) -> dict[str, Any]:
    """As text, because pickle cannot go as deep as a plan may."""
    return {"json": deep_if_needed(json.dumps)(data)}


def _unpacked(state: dict[str, Any]) -> dict[str, Any]:
    data: dict[str, Any] = deep_if_needed(json.loads)(state["json"]) if "json" in state else state
    return data


def load(
    path: PathLike,
    backend: Backend | None = None,
    link: Iterable[PathLike] = (),
    target: Target | None = None,
    debug: bool = False,
) -> Program:
    """Check the program in a file. `link` names WGSL files that hold the bodies of `extern`s."""
    from wyn.front.syntax.files import (
        read_source,  # A cached program needs no more of the compiler.
    )

    source, directory = read_source(Path(path)), Path(path).parent.absolute()
    unit = SourceUnit(source, directory, _read_links(link), debug=debug)
    return Program(unit, backend, target)


def compile(
    source: str,
    backend: Backend | None = None,
    link: Iterable[PathLike] = (),
    target: Target | None = None,
    debug: bool = False,
) -> Program:
    """Check a program given as text. Its imports are found from the working directory."""
    if not isinstance(source, str):
        raise ArgumentError(
            f"wyn.compile takes source text, not {type(source).__name__}",
            notes=[Note("wyn.load takes a path", kind="help")],
        )
    text = source.removeprefix("\N{BYTE ORDER MARK}")
    unit = SourceUnit(Source("<source>", text), Path.cwd(), _read_links(link), debug=debug)
    return Program(unit, backend, target)


def load_compiled(path: PathLike) -> Program:
    """Load the plan `NAME.json` that `wync compile` wrote, and `NAME.wgsl` beside it."""
    return Program(CompiledUnit(str(Path(path)), read_compiled(Path(path))), "gpu")


def _read_links(link: Iterable[PathLike]) -> list[Source]:
    paths = [link] if isinstance(link, str | os.PathLike) else link
    return [Source(os.fspath(path), read_text(Path(path))) for path in paths]
