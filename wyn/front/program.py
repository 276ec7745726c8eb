"""The front end: from source text to a checked program, and from one of its entries to MIR."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from wyn.base.limits import MAX_SOURCE_BYTES
from wyn.base.locks import ForkSafeLock
from wyn.base.signature import Signature
from wyn.base.sketch import Sketch
from wyn.base.source import Site, Source
from wyn.errors import CompileError, CompileWarning
from wyn.front.cells import Cell, check_cells
from wyn.front.syntax import format_tree, parse_program
from wyn.front.syntax.files import read_source, too_long
from wyn.front.types.boundary import CheckedEntry
from wyn.front.types.library import library_scope
from wyn.front.types.modules import Checker
from wyn.front.types.scopes import Module
from wyn.front.warnings import find_warnings

if TYPE_CHECKING:
    from wyn.mir.builder import Builder
    from wyn.mir.nodes import Function

__all__ = ["CheckedProgram", "check", "format_ast", "lower", "read_source"]

_T = TypeVar("_T")
_LIBRARY_LOCK = ForkSafeLock()  # checking a program also checks the library that it first uses


@dataclass(frozen=True, slots=True)
class CheckedProgram:
    """`imported` has every file that it read besides its own, and `texts` has those by name."""

    entries: dict[str, Signature]
    imported: list[Path]
    bodies: dict[str, CheckedEntry]
    texts: dict[str, str]
    scope: Module
    warnings: list[CompileWarning]
    debug: bool = False


def check(
    source: Source,
    directory: Path,
    texts: Mapping[str, str] | None = None,
    cells: Sequence[Cell] = (),
) -> CheckedProgram:
    """Parse and check a program whose imports are in `texts`, or else found from `directory`.

    If there are `cells`, they are the program, and `source` is the last of them.
    """
    if len(source.text) > MAX_SOURCE_BYTES:
        raise too_long(source.name)
    known = dict(texts or {})

    def read(path: Path, name: str) -> Source:
        if (key := Path(name).as_posix()) not in known:
            known[key] = read_source(path, name).text
        return Source(name, known[key])

    def checked() -> tuple[dict[str, CheckedEntry], list[CompileWarning]]:
        entries = check_cells(checker, cells) if cells else checker.file(source, directory)[1]
        checker.raise_errors()
        # Earlier cells have had their warnings.
        new = [x for x in checker.definitions if not cells or x.span.source.name == source.name]
        return entries, find_warnings(new)

    with _LIBRARY_LOCK:
        checker = Checker(library_scope(), read=read)
        entries, warnings = _within_stack(source, checked)
    signatures = {name: entry.signature for name, entry in entries.items()}
    imported = list(checker.imported)
    return CheckedProgram(signatures, imported, entries, known, checker.scope, warnings)


def definitions(program: CheckedProgram) -> dict[str, list[str]]:
    """The names of each `def`'s parameters."""
    from wyn.front.types.instances import definitions_in, parameter_names

    with _LIBRARY_LOCK:
        return {name: parameter_names(x) for name, x in definitions_in(program.scope).items()}


def with_instance(
    program: CheckedProgram, name: str, sketches: tuple[Sketch, ...]
) -> CheckedProgram:
    """The program whose one entry calls the `def` of this name, with arguments like these."""
    from wyn.front.types.instances import definitions_in, instantiate

    with _LIBRARY_LOCK:
        entry = instantiate(program.scope, definitions_in(program.scope)[name], sketches)
    return replace(program, entries={name: entry.signature}, bodies={name: entry})


def builder(program: CheckedProgram, entry: str) -> Builder:
    """An empty one, for the entry's MIR."""
    from wyn.front.specialize.tracing import DebugBuilder
    from wyn.mir.builder import Builder

    definition = program.bodies[entry].definition
    return (DebugBuilder if program.debug else Builder)(Site(definition.span, definition.name))


def lower(program: CheckedProgram, entry: str, constants: Mapping[str, int]) -> Function:
    """The MIR of an entry. It takes the signature's sizes and then its leaves.

    It ignores the sizes that `constants` names, and has those values in their place.
    """
    from wyn.front.specialize.entry import lower_entry

    body, b = program.bodies[entry], builder(program, entry)
    return _within_stack(body.definition.span.source, lambda: lower_entry(b, body, constants))


def format_ast(source: Source) -> str:
    return format_tree(parse_program(source))


def _within_stack(source: Source, work: Callable[[], _T]) -> _T:
    try:
        return work()
    except RecursionError:
        raise CompileError(f"{source.name} nests too deeply to compile") from None
