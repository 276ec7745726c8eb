"""The compiler's passes, in order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wyn import frontend
from wyn.errors import Error, InternalError
from wyn.explain import OperatorReport, report
from wyn.host.dispatch import Dispatcher
from wyn.host.entry import FORMAT, plan_entry
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Function
from wyn.schedule.parallelize import parallelize
from wyn.signature import Signature
from wyn.soac.inline import inline_calls
from wyn.soac.optimize import optimize as fuse
from wyn.soac.provenance import Provenance
from wyn.soac.record import FusionRecord
from wyn.source import Source
from wyn.stack import on_deep_stack
from wyn.target import Target
from wyn.wgsl.module import Module

if TYPE_CHECKING:
    from wyn.frontend import CheckedProgram
    from wyn.streaming.pieces import Piece
    from wyn.streaming.split import Split

STAGES = ("mir", "inlined", "differentiated", "fused")


@dataclass(frozen=True, slots=True)
class Compiled:
    """A whole compiled program."""

    wgsl: str
    plan: dict[str, Any]


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except InternalError as error:
        raise InternalError(f"internal error in the pass `{name}`: {error.message}") from error
    except Error:
        raise
    except Exception as error:
        raise InternalError(
            f"internal error in the pass `{name}`: {error!r}; "
            "this is a fault in the compiler, not in your program"
        ) from error


def _differentiate(function: Function) -> Function:
    from wyn.autodiff import differentiate

    return differentiate(function)


def _run_passes(
    program: CheckedProgram, entry: str, last: str, record: FusionRecord | None = None
) -> Function:
    with _blaming("specialize"):
        function = _verified(frontend.lower(program, entry))
    passes: dict[str, Callable[[Function], Function]] = {
        # Derivatives need the bodies of the functions that they pass through.
        "inlined": lambda f: remove_dead_code(inline_calls(f)),
        # Fusion comes after, so that derivative code is fused like any other.
        "differentiated": lambda f: remove_dead_code(_differentiate(f)),
        "fused": lambda f: fuse(f, record or FusionRecord()),
    }
    for name in STAGES[1 : STAGES.index(last) + 1]:
        with _blaming(name):
            function = _verified(passes[name](function))
    return function


def _verified(function: Function) -> Function:
    if os.environ.get("WYN_VERIFY") == "1":
        from wyn.mir.verifier import verify

        verify(function)
    return function


@on_deep_stack
def load(source: Source, directory: Path) -> CheckedProgram:
    with _blaming("check"):
        return frontend.check(source, directory)


@on_deep_stack
def mir_for_interpreter(program: CheckedProgram, entry: str, optimize: bool = False) -> Function:
    return _run_passes(program, entry, "fused" if optimize else "differentiated")


@on_deep_stack
def dump(program: CheckedProgram, entry: str, stage: str) -> str:
    from wyn.mir.printer import format_function

    return format_function(_run_passes(program, entry, stage))


def _generate(
    program: CheckedProgram, entry: str, dispatcher: Dispatcher, record: FusionRecord | None = None
) -> dict[str, Any]:
    function = _run_passes(program, entry, "fused", record)
    return _plan(function, program.entries[entry], dispatcher)


def _plan(function: Function, signature: Signature, dispatcher: Dispatcher) -> dict[str, Any]:
    with _blaming("parallelize"):
        scheduled = parallelize(function, dispatcher.target)
    with _blaming("generate"):
        return plan_entry(scheduled, signature, dispatcher)


@on_deep_stack
def compile_entries(
    program: CheckedProgram, entries: Sequence[str], target: Target, links: Sequence[Source] = ()
) -> Compiled:
    module = Module(links)
    plans = {
        entry: _generate(program, entry, Dispatcher(entry, module, target)) for entry in entries
    }
    return _linked(module, plans)


def _linked(module: Module, plans: dict[str, dict[str, Any]]) -> Compiled:
    for plan in plans.values():
        plan["features"] = sorted(module.support.features)
    return Compiled(module.text(), {**FORMAT, "entries": plans})


@on_deep_stack
def split(differentiated: Function) -> Split:
    """Fuse an entry, and find how it runs on arrays that are too large for one binding."""
    from wyn.streaming.sealing import seal_row_operators
    from wyn.streaming.split import Split

    with _blaming("split"):
        fused = fuse(seal_row_operators(differentiated), FusionRecord())
        return Split(_verified(remove_dead_code(inline_calls(fused))))


@on_deep_stack
def compile_piece(piece: Piece, target: Target, links: Sequence[Source] = ()) -> Compiled:
    """A program whose one entry is a piece of a split entry."""
    name, module = piece.function.name, Module(links)
    with _blaming("split"):
        function = _verified(fuse(_verified(piece.function), FusionRecord()))
    plan = _plan(function, piece.signature, Dispatcher(name, module, target))
    return _linked(module, {name: plan})


@on_deep_stack
def explain(program: CheckedProgram, entry: str, target: Target) -> list[OperatorReport]:
    record, dispatcher = FusionRecord(), Dispatcher(entry, Module(()), target)
    _generate(program, entry, dispatcher, record)
    with _blaming("explain"):
        return report(Provenance(frontend.lower(program, entry)), record, dispatcher.launches)
