"""Where an entry's code comes from: source compiled on demand, or files that wync wrote."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from wyn.base.signature import Signature, signature_from_json
from wyn.base.source import Source
from wyn.driver import cache
from wyn.driver.size_classes import SizeClass
from wyn.errors import CompileError, Error
from wyn.plan.encoding import compiled_from_json, guard_from_json, to_json
from wyn.plan.nodes import Compiled
from wyn.runtime.translate import translate_guard
from wyn.target import Family, Target

if TYPE_CHECKING:
    from wyn.front.program import CheckedProgram
    from wyn.mir.nodes import Function

_MOST_CACHED_GUARDS = 32  # for one entry
_compiling = threading.RLock()  # The compiler makes no promise about threads.


class SourceUnit:
    """A valid program, whose entries are compiled one at a time."""

    def __init__(
        self,
        source: Source,
        directory: Path,
        links: Sequence[Source],
        known: tuple[dict[str, Signature], dict[str, str]] | None = None,
    ) -> None:
        """The program is checked now, unless its signatures and imports are `known`."""
        self.name = source.name
        self.source = source
        self.directory = directory
        self.links = tuple(links)
        self._checked: CheckedProgram | None = None
        self._functions: dict[str, Function] = {}
        self._ahead: dict[tuple[str, Target], Compiled] = {}
        self._classes: dict[tuple[str, Target], list[Compiled]] = {}
        self.signatures, self._imports = known or self._find_signatures()

    def ahead_of_time(self, entry: str, target: Target) -> Compiled:
        def compile_it() -> Compiled:
            from wyn.driver import pipeline

            return pipeline.compile_entries(self.program(), [entry], target, self.links)

        with _compiling:
            if (entry, target) not in self._ahead:
                key = self._key(entry, target, "ahead")
                self._ahead[entry, target] = _fetched(key) or _stored(key, compile_it())
            return self._ahead[entry, target]

    def for_call(self, entry: str, target: Target, inputs: Sequence[Any]) -> Compiled:
        """The code of the size class of a call, whose `inputs` are its sizes and its leaves."""
        with _compiling:
            classes = self._classes.setdefault((entry, target), [])
            for compiled in classes:
                if translate_guard(compiled.guard)(*inputs):
                    return compiled
            size_class = SizeClass.of(self.signatures[entry], inputs, len(classes))
            classes.append(self._new_class(entry, target, size_class, inputs))
            return classes[-1]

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
        files = [(source.name, source.text) for source in (self.source, *self.links)]
        return cache.digest(kind, files, self._imports, entry, astuple(target))

    def function(self, entry: str) -> Function:
        """The entry as the interpreter runs it."""
        with _compiling:
            if entry not in self._functions:
                from wyn.driver import pipeline

                self._functions[entry] = pipeline.mir_for_interpreter(self.program(), entry)
            return self._functions[entry]

    def _find_signatures(self) -> tuple[dict[str, Signature], dict[str, str]]:
        key = cache.digest("signatures", self.source.text)
        if (found := cache.fetch(key)) is not None:
            return _signatures_from_json(found), {}
        with _compiling:
            self._checked, imports = self._check()
        signatures = dict(self._checked.entries)
        if not imports:  # Only checking can tell which files an import means.
            cache.store(key, to_json(signatures))
        return signatures, imports

    def _check(self) -> tuple[CheckedProgram, dict[str, str]]:
        from wyn.driver import pipeline

        checked = pipeline.load(self.source, self.directory)
        return checked, {
            str(path): cache.digest(path.read_bytes().decode("latin-1"))
            for path in checked.imported
        }

    def program(self) -> CheckedProgram:
        if self._checked is None:
            checked, imports = self._check()
            if imports != self._imports:
                raise CompileError(f"what {self.name} imports has changed; load it again")
            self._checked = checked
        return self._checked

    def to_data(self) -> dict[str, Any]:
        with _compiling:
            # The imported files may not be where the data goes, and any call must run there.
            for (entry, target), classes in self._classes.items() if self._imports else ():
                if classes and classes[-1].guard and classes[-1].guard.outputs:
                    inputs = [None] * len(classes[-1].guard.inputs)
                    classes.append(self._new_class(entry, target, SizeClass(inputs, False), inputs))
            return {
                "files": [(source.name, source.text) for source in (self.source, *self.links)],
                "directory": str(self.directory),
                "imports": self._imports,
                "signatures": to_json(self.signatures),
                "ahead": [(e, target_to_data(t), to_json(x)) for (e, t), x in self._ahead.items()],
                "classes": [
                    (e, target_to_data(t), to_json(x)) for (e, t), x in self._classes.items()
                ],
            }

    @staticmethod
    def from_data(data: dict[str, Any]) -> SourceUnit:
        source, *links = (Source(*file) for file in data["files"])
        known = _signatures_from_json(data["signatures"]), data["imports"]
        unit = SourceUnit(source, Path(data["directory"]), links, known)
        for entry, target, compiled in data["ahead"]:
            unit._ahead[entry, target_from_data(target)] = compiled_from_json(compiled)
        for entry, target, classes in data["classes"]:
            unit._classes[entry, target_from_data(target)] = list(map(compiled_from_json, classes))
        return unit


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
