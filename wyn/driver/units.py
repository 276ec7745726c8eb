"""Where an entry's code comes from: source compiled on demand, or files that wync wrote."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from wyn.base.locks import ForkSafeLock
from wyn.base.signature import Signature, signature_from_json
from wyn.base.sketch import Sketch
from wyn.base.source import Source
from wyn.driver import cache
from wyn.driver.size_classes import SizeClass
from wyn.driver.transformations import TRANSFORMATIONS, Transformation
from wyn.errors import CompileError, Error
from wyn.plan.encoding import compiled_from_json, guard_from_json, to_json
from wyn.plan.nodes import Compiled
from wyn.runtime.translate import translate_guard
from wyn.target import Family, Target

if TYPE_CHECKING:
    from wyn.front.cells import Cell
    from wyn.front.program import CheckedProgram
    from wyn.mir.nodes import Function

_MOST_CACHED_GUARDS = 32  # for one entry
_compiling = ForkSafeLock()  # The compiler makes no promise about threads.


@dataclass(frozen=True, slots=True)
class _Known:
    """What checking finds. Pickles of the first release have `digests` of files, and no `texts`."""

    signatures: dict[str, Signature]
    texts: dict[str, str] = field(default_factory=dict)  # of the imported files
    digests: dict[str, str] = field(default_factory=dict)

    def are_imports_intact(self) -> bool:
        return all(
            Path(path).is_file()
            and digest == cache.digest(Path(path).read_bytes().decode("latin-1"))
            for path, digest in self.digests.items()
        )


class SourceUnit:
    """A valid program, whose entries are compiled one at a time."""

    def __init__(
        self,
        source: Source,
        directory: Path,
        links: Sequence[Source],
        known: _Known | None = None,
        *,
        cells: Sequence[Cell] = (),
        debug: bool = False,
    ) -> None:
        """The program is checked now, unless what that would find is `known`."""
        self.name = source.name
        self.source = source
        self.directory = directory
        self.links = tuple(links)
        self.cells, self.debug = tuple(cells), debug
        self._checked: CheckedProgram | None = None
        self._functions: dict[str, Function] = {}
        self._ahead: dict[tuple[str, Target], Compiled] = {}
        self._classes: dict[tuple[str, Target], list[Compiled]] = {}
        self._known = known or self._find_signatures()
        self.signatures = self._known.signatures

    def ahead_of_time(self, entry: str, target: Target) -> Compiled:
        def compile_it() -> Compiled:
            from wyn.driver import pipeline

            return pipeline.compile_entries(self.program(), [entry], target, self.links)

        with _compiling:
            if released := self._irreplaceable(entry):
                return released
            if (entry, target) not in self._ahead:
                key = self._key(entry, target, "ahead")
                self._ahead[entry, target] = _fetched(key) or _stored(key, compile_it())
            return self._ahead[entry, target]

    def for_call(self, entry: str, target: Target, inputs: Sequence[Any]) -> Compiled:
        """The code of the size class of a call, whose `inputs` are its sizes and its leaves."""
        with _compiling:
            if target.processor is None and (released := self._irreplaceable(entry)):
                return released
            classes = self._classes.setdefault((entry, target), [])
            for compiled in classes:
                if translate_guard(compiled.guard)(*inputs):
                    return compiled
            size_class = SizeClass.of(self.signatures[entry], inputs, len(classes))
            classes.append(self._new_class(entry, target, size_class, inputs))
            return classes[-1]

    def _irreplaceable(self, entry: str) -> Compiled | None:
        """The code in a pickle of the first release, if what it imported is not as it was."""
        if self._known.are_imports_intact():
            return None
        return next((code for (name, _), code in self._ahead.items() if name == entry), None)

    def _new_class(
        self, entry: str, target: Target, size_class: SizeClass, inputs: Sequence[Any]
    ) -> Compiled:
        """The cache lists the guards of an entry's classes, and has each class under its guard."""
        key = self._key(entry, target, [size_class.has_constants, size_class.is_general])
        guards = cache.fetch(key) or []
        for guard in guards:
            is_admitted = translate_guard(guard_from_json(guard))(*inputs)
            if is_admitted and (compiled := _fetched(cache.digest(key, guard))):
                return compiled
        from wyn.driver import pipeline

        compiled = pipeline.compile_for_class(self.program(), entry, target, self.links, size_class)
        guard = to_json(compiled.guard)
        cache.store(key, [guard, *guards][:_MOST_CACHED_GUARDS])
        return _stored(cache.digest(key, guard), compiled)

    def _key(self, entry: str, target: Target, kind: object) -> str:
        return cache.digest(kind, self._recipe(), entry, astuple(target))

    def _recipe(self) -> dict[str, Any]:
        """All that its code is made from."""
        return {
            "files": [(source.name, source.text) for source in (self.source, *self.links)],
            "texts": self._known.texts,
            "imports": self._known.digests,
            "cells": self.cells,
            "debug": self.debug,
        }

    def function(self, entry: str) -> Function:
        """The entry as the interpreter runs it."""
        with _compiling:
            if entry not in self._functions:
                from wyn.driver import pipeline

                self._functions[entry] = pipeline.mir_for_interpreter(self.program(), entry)
            return self._functions[entry]

    def definitions(self) -> dict[str, list[str]]:
        """The names of each `def`'s parameters."""
        from wyn.front.program import definitions

        return definitions(self.program())

    def _find_signatures(self) -> _Known:
        key = cache.digest("signatures", self.source.text, self.cells)
        if (found := cache.fetch(key)) is not None:
            return _Known(_signatures_from_json(found))
        with _compiling:
            self._checked = checked = self._load({})
        # Only checking can tell which files an import means, and a warning is for every load.
        if not (checked.texts or checked.warnings):
            cache.store(key, to_json(checked.entries))
        return _Known(dict(checked.entries), checked.texts)

    def program(self) -> CheckedProgram:
        with _compiling:
            self._checked = self._checked or self._check()
            return self._checked

    def _load(self, texts: dict[str, str]) -> CheckedProgram:
        from wyn.driver import pipeline

        return pipeline.load(self.source, self.directory, texts, self.cells, debug=self.debug)

    def _check(self) -> CheckedProgram:
        checked = self._load(self._known.texts)
        if not self._known.are_imports_intact():
            raise CompileError(f"what {self.name} imports has changed; load it again")
        return checked

    def to_data(self) -> dict[str, Any]:
        """Native code stays behind, since it is for this machine's processor."""
        with _compiling:
            return self._outline() | {
                "ahead": [(e, target_to_data(t), to_json(x)) for (e, t), x in self._ahead.items()],
                "classes": [
                    (e, target_to_data(t), to_json(x))
                    for (e, t), x in self._classes.items()
                    if t.processor is None
                ],
            }

    def _outline(self) -> dict[str, Any]:
        """Its data, without any code."""
        signatures = to_json(self.signatures)
        return self._recipe() | {"directory": str(self.directory), "signatures": signatures}

    @staticmethod
    def from_data(data: dict[str, Any]) -> SourceUnit:
        signatures = _signatures_from_json(data["signatures"])
        unit: SourceUnit
        if "original" in data:
            original, step = SourceUnit.from_data(data["original"]), step_from_data(data["step"])
            unit = DerivedUnit(original, data["name"], step, *signatures.values())
        else:
            source, *links = (Source(*file) for file in data["files"])
            known = _Known(signatures, data.get("texts", {}), data["imports"])
            directory, debug = Path(data["directory"]), data.get("debug", False)
            cells = list(map(_cell_from_data, data.get("cells", ())))
            unit = SourceUnit(source, directory, links, known, cells=cells, debug=debug)
        for entry, target, compiled in data.get("ahead", ()):
            unit._ahead[entry, target_from_data(target)] = compiled_from_json(compiled)
        for entry, target, classes in data.get("classes", ()):
            unit._classes[entry, target_from_data(target)] = list(map(compiled_from_json, classes))
        return unit


Step: TypeAlias = Transformation | tuple[Sketch, ...]
"""What makes a new entry: a transformation of an entry, or the arguments for a `def`."""


class DerivedUnit(SourceUnit):
    """Has one entry, `entry`, which is made from the entry or `def` `name` of another unit."""

    def __init__(
        self, original: SourceUnit, name: str, step: Step, signature: Signature | None = None
    ) -> None:
        self._original, self._name, self._step = original, name, step
        checked = None
        if isinstance(step, tuple):
            self.entry = name
            signature = signature or (checked := self._check()).entries[name]
        else:
            self.entry = f"{step.label}_{name}" if step.label else name
            signature = step.signature(original.signatures[name])
        known = _Known({self.entry: signature})
        super().__init__(
            original.source, original.directory, original.links, known, debug=original.debug
        )
        self._checked = checked

    def _check(self) -> CheckedProgram:
        from wyn.driver import pipeline

        program = self._original.program()
        if isinstance(self._step, tuple):
            return pipeline.instantiated(program, self._name, self._step)
        return pipeline.transformed(program, self._name, self._step, self.entry)

    def _recipe(self) -> dict[str, Any]:
        step = step_to_data(self._step)
        return {"original": self._original._recipe(), "name": self._name, "step": step}

    def _outline(self) -> dict[str, Any]:
        return super()._outline() | {"original": self._original._outline()}


def _cell_from_data(data: list[Any]) -> Cell:
    from wyn.front.cells import Cell

    return Cell(*data)


def step_to_data(step: Step) -> dict[str, Any]:
    if isinstance(step, tuple):
        return {"sketches": [sketch.to_data() for sketch in step]}
    return {"kind": type(step).__name__, "fields": asdict(step)}


def step_from_data(data: dict[str, Any]) -> Step:
    if "sketches" in data:
        return tuple(map(Sketch.from_data, data["sketches"]))
    fields = {name: tuple(x) if isinstance(x, list) else x for name, x in data["fields"].items()}
    return TRANSFORMATIONS[data["kind"]](**fields)


class CompiledUnit:
    """A shader and its plan, with no source."""

    def __init__(self, name: str, compiled: Compiled) -> None:
        self.name, self._compiled = name, compiled
        self.signatures = {entry: plan.signature for entry, plan in compiled.entries.items()}

    def ahead_of_time(self, entry: str, target: Target) -> Compiled:
        return self._compiled

    def for_call(self, entry: str, target: Target, inputs: Sequence[Any]) -> Compiled:
        return self._compiled

    def function(self, entry: str) -> Function:
        raise Error(f"{self.name} is compiled, and the interpreter needs the source")

    def to_data(self) -> dict[str, Any]:
        return {"name": self.name, "compiled": to_json(self._compiled)}


Unit: TypeAlias = SourceUnit | CompiledUnit


def unit_from_data(data: dict[str, Any]) -> Unit:
    if "compiled" in data:
        return CompiledUnit(data["name"], compiled_from_json(data["compiled"]))
    return SourceUnit.from_data(data)


def target_to_data(target: Target) -> dict[str, Any]:
    return asdict(target) | {"family": str(target.family)}


def target_from_data(data: dict[str, Any]) -> Target:
    return replace(Target(**data), family=Family(data["family"]))


def _signatures_from_json(data: dict[str, Any]) -> dict[str, Signature]:
    return {name: signature_from_json(signature) for name, signature in data.items()}


def _fetched(key: str) -> Compiled | None:
    found = cache.fetch(key)
    return None if found is None else compiled_from_json(found)


def _stored(key: str, compiled: Compiled) -> Compiled:
    if cache.is_enabled():
        cache.store(key, to_json(compiled))
    return compiled
