"""The compiler's passes, in order. Checking, and running what is cached, import few of them."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wyn import settings
from wyn.base.source import Source
from wyn.base.stack import on_deep_stack
from wyn.errors import blaming
from wyn.front import program as front
from wyn.front.program import CheckedProgram
from wyn.mir.dead_code import remove_dead_code
from wyn.mir.nodes import Function
from wyn.opt.inline import inline_calls
from wyn.opt.optimize import optimize, optimize_in_order
from wyn.opt.record import FusionRecord
from wyn.target import Target

if TYPE_CHECKING:
    from wyn.base.signature import Signature
    from wyn.base.sketch import Sketch
    from wyn.driver.back_end import BackEnd, Scheduled
    from wyn.driver.size_classes import SizeClass
    from wyn.driver.transformations import Transformation
    from wyn.front.cells import Cell
    from wyn.plan.nodes import Compiled

MIR_STAGES = ("mir", "inlined", "differentiated", "fused")
STAGES = (*MIR_STAGES, "scheduled", "kernels")


@dataclass(frozen=True, slots=True, kw_only=True)
class _Transformed(CheckedProgram):
    """Its one entry is a transformation of the entry `inner` of another program."""

    original: CheckedProgram
    inner: str
    transformation: Transformation


def load(
    source: Source,
    directory: Path,
    texts: Mapping[str, str] | None = None,
    cells: Sequence[Cell] = (),
    *,
    debug: bool = False,
) -> CheckedProgram:
    with blaming("check"):
        program = on_deep_stack(front.check)(source, directory, texts, cells)
    for warning in program.warnings:
        warnings.warn(warning, stacklevel=1)
    return replace(program, debug=debug)


@on_deep_stack
def instantiated(
    program: CheckedProgram, name: str, sketches: tuple[Sketch, ...]
) -> CheckedProgram:
    with blaming("check"):
        return front.with_instance(program, name, sketches)


def transformed(
    program: CheckedProgram, entry: str, transformation: Transformation, name: str
) -> CheckedProgram:
    """The program whose one entry, `name`, is a transformation of `entry`."""
    signature = transformation.signature(program.entries[entry])
    hints = (None,) * (len(signature.size_names()) + len(signature.parameter_leaves()))
    bodies = {name: replace(program.bodies[entry], signature=signature, hints=hints)}
    kept = {field.name: getattr(program, field.name) for field in fields(CheckedProgram)}
    kept |= {"entries": {name: signature}, "bodies": bodies}
    return _Transformed(**kept, original=program, inner=entry, transformation=transformation)


def _lowered(program: CheckedProgram, entry: str, constants: Mapping[str, int]) -> Function:
    if not isinstance(program, _Transformed):
        return front.lower(program, entry, constants)
    from wyn.driver.transforming import transform

    function = _lowered(program.original, program.inner, constants)
    signature = program.original.entries[program.inner]
    b = front.builder(program, entry)
    return transform(b, function, signature, program.transformation, constants)


def run_passes(
    program: CheckedProgram,
    entry: str,
    last: str = "fused",
    *,
    size_class: SizeClass | None = None,
    constants: Mapping[str, int] | None = None,
    keeps_procedures: bool = True,
    record: FusionRecord | None = None,
) -> Function:
    """An entry's MIR after the stage `last`: for a size class, `constants` sizes, or any."""

    def inlined(function: Function) -> Function:
        return remove_dead_code(inline_calls(function, keeps_procedures=keeps_procedures))

    def differentiated(function: Function) -> Function:
        from wyn.autodiff import differentiate

        # The derivatives of functions are functions too, and may be worth inlining.
        return function if (done := differentiate(function)) is function else inlined(done)

    def fitted(function: Function) -> Function:
        return size_class.equated(program.entries[entry], function) if size_class else function

    constants = size_class.constants(program.entries[entry]) if size_class else constants
    with blaming("specialize"):
        function = _verified(_lowered(program, entry, constants or {}))
    passes: dict[str, Callable[[Function], Function]] = {
        "inlined": lambda function: fitted(inlined(function)),
        "differentiated": differentiated,
        # Fusion comes last, so that derivative code is fused like any other.
        "fused": lambda function: optimize(function, record or FusionRecord()),
    }
    if program.debug:
        from wyn.debug import instrument  # It inlines and differentiates in its own way.

        passes = {"inlined": lambda x: x, "differentiated": instrument, "fused": optimize_in_order}
    for name in MIR_STAGES[1 : MIR_STAGES.index(last) + 1]:
        with blaming(name):
            function = _verified(passes[name](function))
    return function


def _verified(function: Function) -> Function:
    if settings.verifies():
        from wyn.mir.verifier import verify

        verify(function)
    return function


@on_deep_stack
def mir_for_interpreter(program: CheckedProgram, entry: str, optimize: bool = False) -> Function:
    """Unless it is to `optimize`, every array function is inlined: the oracle stays simple."""
    if optimize:
        return run_passes(program, entry)
    return run_passes(program, entry, "differentiated", keeps_procedures=False)


def schedule(
    program: CheckedProgram,
    entry: str,
    target: Target,
    size_class: SizeClass | None = None,
    record: FusionRecord | None = None,
) -> Scheduled:
    """An entry's launches: for a size class or, with none, ahead of time."""
    from wyn.driver import back_end
    from wyn.schedule.forecast import Expectation

    if size_class is None:
        function = run_passes(program, entry, record=record)
        return back_end.schedule_ahead(function, target, program.bodies[entry].hints)
    function = run_passes(program, entry, size_class=size_class, record=record)
    return back_end.schedule(function, target, Expectation(size_class.inputs, is_certain=True))


def _planned(
    program: CheckedProgram, entries: Sequence[str], target: Target, links: Sequence[Source]
) -> BackEnd:
    from wyn.driver.back_end import BackEnd

    back_end = BackEnd(target, links)
    for entry in entries:
        back_end.add(entry, schedule(program, entry, target), program.entries[entry])
    return back_end


@on_deep_stack
def compile_entries(
    program: CheckedProgram, entries: Sequence[str], target: Target, links: Sequence[Source] = ()
) -> Compiled:
    """Ahead of time: right for every size, and made for those of the entries' hints."""
    return _planned(program, entries, target, links).finish()


@on_deep_stack
def compile_for_class(
    program: CheckedProgram,
    entry: str,
    target: Target,
    links: Sequence[Source],
    size_class: SizeClass,
) -> Compiled:
    """Just the versions that the class runs, behind a guard that admits only its calls."""
    from wyn.driver.back_end import BackEnd
    from wyn.planner.functions import plan_guard

    back_end, signature = BackEnd(target, links), program.entries[entry]
    scheduled = schedule(program, entry, target, size_class)
    back_end.add(entry, scheduled, signature)
    size_class.note_constants(signature, scheduled.function.body.params, scheduled.forecast)
    return back_end.finish(plan_guard(scheduled.forecast.guard()))


@on_deep_stack
def fuse_for_streaming(function: Function) -> Function:
    """A column of a matrix would cross every chunk, so operators on rows stay as they are."""
    with blaming("fused"):
        return _verified(optimize(function, FusionRecord(), keeps_rows=True))


@on_deep_stack
def compile_function(
    function: Function, signature: Signature, target: Target, links: Sequence[Source]
) -> Compiled:
    """A program whose one entry is MIR without derivatives. It has every version."""
    from wyn.driver import back_end
    from wyn.schedule.forecast import Expectation

    with blaming("fused"):
        function = _verified(optimize(_verified(function), FusionRecord()))
    scheduled = back_end.schedule(function, target, Expectation([None] * len(function.body.params)))
    collected = back_end.BackEnd(target, links)
    collected.add(function.name, scheduled, signature)
    return collected.finish()


@on_deep_stack
def result_shapes(
    program: CheckedProgram, entry: str, inputs: Sequence[int | None]
) -> list[tuple[int, ...]]:
    """The shapes of an entry's results, from its sizes and the values of some integer leaves."""
    from wyn.driver.shapes import constant_shapes

    with blaming("inlined"):
        function = inline_calls(_lowered(program, entry, {}), keeps_procedures=False)
        return constant_shapes(function, inputs)


@on_deep_stack
def export_stablehlo(program: CheckedProgram, entry: str, sizes: Sequence[int]) -> str:
    """For the calls where the signature's sizes are these."""
    from wyn.targets.stablehlo import print_module

    constants = dict(zip(program.entries[entry].size_names(), sizes, strict=True))
    plain = replace(program, debug=False)
    function = run_passes(plain, entry, constants=constants, keeps_procedures=False)
    with blaming("stablehlo"):
        return print_module(entry, function, sizes)


@on_deep_stack
def dump(program: CheckedProgram, entries: Sequence[str], stage: str, target: Target) -> str:
    """One of `STAGES`, as text."""
    from wyn.mir.printer import format_function

    if stage == "kernels":
        from wyn.kernels.printer import format_kernels

        return format_kernels(_planned(program, entries, target, ()).kernel_set.kernels)
    functions = (
        schedule(program, entry, target).function
        if stage == "scheduled"
        else run_passes(program, entry, stage)
        for entry in entries
    )
    return "\n".join(map(format_function, functions))
