"""Where an entry's code comes from: source compiled on demand, or files that wync wrote."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wyn.base.signature import Signature, signature_from_json, signature_to_json
from wyn.base.source import Source
from wyn.driver import cache
from wyn.errors import CompileError, Error
from wyn.runtime.plan import Code, read_code
from wyn.target import Target

if TYPE_CHECKING:
    from wyn.front.program import CheckedProgram
    from wyn.mir.nodes import Function

_compiling = threading.RLock()  # The compiler makes no promise about threads.


class SourceUnit:
    """A valid program, whose entries are compiled one at a time."""

    def __init__(self, source: Source, directory: Path, links: Sequence[Source]) -> None:
        self.name = source.name
        self.source = source
        self.directory = directory
        self.links = tuple(links)
        self._checked: CheckedProgram | None = None
        self._functions: dict[str, Function] = {}
        self._code: dict[tuple[str, Target], Code] = {}
        self._imports: dict[str, str] = {}
        self.signatures = self._find_signatures()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_checked": None, "_functions": {}}

    def code(self, entry: str, target: Target) -> Code:
        with _compiling:
            if (entry, target) not in self._code:
                self._code[entry, target] = self._compile(entry, target)
            return self._code[entry, target]

    def function(self, entry: str) -> Function:
        """The entry as the interpreter runs it."""
        with _compiling:
            if entry not in self._functions:
                from wyn.driver import pipeline

                self._functions[entry] = pipeline.mir_for_interpreter(self._program(), entry)
            return self._functions[entry]

    def _find_signatures(self) -> dict[str, Signature]:
        key = cache.digest("signatures", self.source.text)
        if (found := cache.fetch(key)) is not None:
            return {name: signature_from_json(data) for name, data in found.items()}
        with _compiling:
            self._checked, self._imports = self._check()
        signatures = dict(self._checked.entries)
        if not self._imports:  # Only checking can tell which files an import means.
            cache.store(key, {name: signature_to_json(one) for name, one in signatures.items()})
        return signatures

    def _check(self) -> tuple[CheckedProgram, dict[str, str]]:
        from wyn.driver import pipeline

        checked = pipeline.load(self.source, self.directory)
        return checked, {
            str(path): cache.digest(path.read_bytes().decode("latin-1"))
            for path in checked.imported
        }

    def _program(self) -> CheckedProgram:
        if self._checked is None:
            checked, imports = self._check()
            if imports != self._imports:
                raise CompileError(f"what {self.name} imports has changed; load it again")
            self._checked = checked
        return self._checked

    def _compile(self, entry: str, target: Target) -> Code:
        files = [(source.name, source.text) for source in (self.source, *self.links)]
        key = cache.digest("code", files, self._imports, entry, astuple(target))
        if (found := cache.fetch(key)) is not None:
            return Code(found["wgsl"], found["plan"])
        from wyn.driver import pipeline

        compiled = pipeline.compile_entries(self._program(), [entry], target, self.links)
        cache.store(key, {"wgsl": compiled.wgsl, "plan": compiled.plan})
        return Code(compiled.wgsl, compiled.plan)


class CompiledUnit:
    """A shader and its plan, with no source."""

    def __init__(self, plan_path: Path) -> None:
        self.name = str(plan_path)
        self._code, self.signatures = read_code(plan_path)

    def code(self, entry: str, target: Target) -> Code:
        return self._code

    def function(self, entry: str) -> Function:
        raise Error(f"{self.name} is compiled, and the interpreter needs the source")
