"""The front end: from source text to a checked program, and from one of its entries to MIR."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from wyn.base.limits import MAX_SOURCE_BYTES
from wyn.base.signature import Signature
from wyn.base.source import Source
from wyn.errors import CompileError
from wyn.front.syntax import format_tree, parse_program
from wyn.front.syntax.files import read_source, too_long
from wyn.front.types.boundary import CheckedEntry
from wyn.front.types.library import library_scope
from wyn.front.types.modules import Checker

if TYPE_CHECKING:
    from wyn.mir.nodes import Function

__all__ = ["CheckedProgram", "check", "format_ast", "lower", "read_source"]

_T = TypeVar("_T")
_LIBRARY_LOCK = threading.Lock()  # checking a program also checks the library that it first uses


@dataclass(frozen=True, slots=True)
class CheckedProgram:
    """`imported` has every file that it read besides its own."""

    entries: dict[str, Signature]
    imported: list[Path]
    bodies: dict[str, CheckedEntry]


def check(source: Source, directory: Path) -> CheckedProgram:
    """Parse and check a program whose imports are found from `directory`."""
    if len(source.text) > MAX_SOURCE_BYTES:
        raise too_long(source.name)
    with _LIBRARY_LOCK:
        checker = Checker(library_scope())
        _, entries = _within_stack(source, lambda: checker.file(source, directory))
    checker.raise_errors()
    signatures = {name: entry.signature for name, entry in entries.items()}
    return CheckedProgram(signatures, list(checker.imported), entries)


def lower(program: CheckedProgram, entry: str, constants: Mapping[str, int]) -> Function:
    """The MIR of an entry. It takes the signature's sizes and then its leaves.

    It ignores the sizes that `constants` names, and has those values in their place.
    """
    from wyn.front.specialize.entry import lower_entry

    body = program.bodies[entry]
    return _within_stack(body.definition.span.source, lambda: lower_entry(body, constants))


def format_ast(source: Source) -> str:
    return format_tree(parse_program(source))


def _within_stack(source: Source, work: Callable[[], _T]) -> _T:
    try:
        return work()
    except RecursionError:
        raise CompileError(f"{source.name} nests too deeply to compile") from None
