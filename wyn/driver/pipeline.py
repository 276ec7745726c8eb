"""The compiler's passes, in order."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wyn.base.source import Source
from wyn.base.stack import on_deep_stack
from wyn.errors import blaming
from wyn.front import program as front
from wyn.mir.analysis.provenance import Provenance
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Function
from wyn.opt.inline import inline_calls
from wyn.opt.optimize import optimize as fuse
from wyn.opt.record import FusionRecord
from wyn.target import Target

if TYPE_CHECKING:
    from wyn.driver.back_end import BackEnd
    from wyn.driver.explain import OperatorReport
    from wyn.front.program import CheckedProgram
    from wyn.streaming.split.entry import Split
    from wyn.streaming.split.pieces import Piece

STAGES = ("mir", "inlined", "differentiated", "fused")


@dataclass(frozen=True, slots=True)
class Compiled:
    """A whole compiled program."""

    wgsl: str
    plan: dict[str, Any]


def _differentiate(function: Function) -> Function:
    from wyn.autodiff import differentiate

    return differentiate(function)


def _run_passes(
    program: CheckedProgram, entry: str, last: str, record: FusionRecord | None = None
) -> Function:
    with blaming("specialize"):
        function = _verified(front.lower(program, entry))
    passes: dict[str, Callable[[Function], Function]] = {
        # Derivatives need the bodies of the functions that they pass through.
        "inlined": lambda f: remove_dead_code(inline_calls(f)),
        # Fusion comes after, so that derivative code is fused like any other.
        "differentiated": lambda f: remove_dead_code(_differentiate(f)),
        "fused": lambda f: fuse(f, record or FusionRecord()),
    }
    for name in STAGES[1 : STAGES.index(last) + 1]:
        with blaming(name):
            function = _verified(passes[name](function))
    return function


def _verified(function: Function) -> Function:
    if os.environ.get("WYN_VERIFY") == "1":
        from wyn.mir.verifier import verify

        verify(function)
    return function


@on_deep_stack
def load(source: Source, directory: Path) -> CheckedProgram:
    with blaming("check"):
        return front.check(source, directory)


@on_deep_stack
def mir_for_interpreter(program: CheckedProgram, entry: str, optimize: bool = False) -> Function:
    return _run_passes(program, entry, "fused" if optimize else "differentiated")


@on_deep_stack
def dump(program: CheckedProgram, entry: str, stage: str) -> str:
    from wyn.mir.printer import format_function

    return format_function(_run_passes(program, entry, stage))


@on_deep_stack
def compile_entries(
    program: CheckedProgram, entries: Sequence[str], target: Target, links: Sequence[Source] = ()
) -> Compiled:
    back_end = _back_end(target, links)
    for entry in entries:
        back_end.add(entry, _run_passes(program, entry, "fused"), program.entries[entry])
    return Compiled(*back_end.finish())


def _back_end(target: Target, links: Sequence[Source]) -> BackEnd:
    from wyn.driver.back_end import BackEnd  # checking, and running what is cached, do without it

    return BackEnd(target, links)


@on_deep_stack
def split(differentiated: Function) -> Split:
    """Fuse an entry, and find how it runs on arrays that are too large for one binding."""
    from wyn.streaming.split.entry import Split
    from wyn.streaming.split.sealing import seal_row_operators

    with blaming("split"):
        fused = fuse(seal_row_operators(differentiated), FusionRecord())
        return Split(_verified(remove_dead_code(inline_calls(fused))))


@on_deep_stack
def compile_piece(piece: Piece, target: Target, links: Sequence[Source] = ()) -> Compiled:
    """A program whose one entry is a piece of a split entry."""
    with blaming("split"):
        function = _verified(fuse(_verified(piece.function), FusionRecord()))
    back_end = _back_end(target, links)
    back_end.add(piece.function.name, function, piece.signature)
    return Compiled(*back_end.finish())


@on_deep_stack
def explain(program: CheckedProgram, entry: str, target: Target) -> list[OperatorReport]:
    from wyn.driver.explain import report

    record = FusionRecord()
    function = _run_passes(program, entry, "fused", record)
    launches = _back_end(target, ()).add(entry, function, program.entries[entry])
    with blaming("explain"):
        return report(Provenance(front.lower(program, entry)), record, launches)
