"""Turns a launch into steps: those that choose one of its kernels, bind it and dispatch it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TypeVar

from wyn.base.scalars import BOOL, I32, U32
from wyn.kernels.bindings import Binding
from wyn.kernels.frame import Bound, Scratch
from wyn.kernels.ir import Memory
from wyn.kernels.lowering import Inputs, Lowered, known_factor, lower
from wyn.kernels.tiling import Layout, Tiling, tilings
from wyn.kernels.tuning import tuning_of
from wyn.kernels.views import QUAD
from wyn.mir.nodes import Index, Statement
from wyn.mir.values import TRUE, Atom, Var, i32
from wyn.plan import nodes as plan
from wyn.plan.nodes import Operand, Register, Step
from wyn.planner.duration import Duration
from wyn.planner.geometry import native_groups, workgroups
from wyn.planner.places import Places
from wyn.planner.steps import Steps
from wyn.planner.tables import Tables
from wyn.schedule.forecast import Forecast
from wyn.schedule.launch import Launch

_Value = TypeVar("_Value")
_TOO_MANY_WORDS = (1 << 30) - 1


class Dispatcher:
    """One launch, whose operands and results have their places already."""

    def __init__(self, statement: Statement, places: Places, steps: Steps, tables: Tables) -> None:
        launch = statement.op
        assert isinstance(launch, Launch)
        self._statement, self._launch = statement, launch
        self._places, self._steps, self._tables = places, steps, tables
        self._tuning = tuning_of(tables.target)
        self._location = tables.location(statement.site)
        sizes = [size for result in statement.results for size in result.shape]
        placed, prologue = places.sources([*launch.space, *sizes, *launch.body.free])
        self._inputs = Inputs(
            uniforms=[var for var in placed if not var.shape and var in places.registers],
            slots=[var for var in placed if var not in places.registers],
            buffers=[var for var in placed if var.shape],
            prologue=prologue,
            row_lengths=_row_lengths([*placed, *statement.results]),
            has_ragged_rows=_may_be_misaligned(launch, placed),
        )

    def emit(self, forecast: Forecast) -> None:
        if self._launch.vectors:
            return self._run(Tiling(Layout.RUNS, (1,), self._launch.vectors.width), forecast)
        may_be_ragged = bool(self._inputs.row_lengths)
        self._choose(
            tilings(self._launch, self._tuning, forecast, may_be_ragged=may_be_ragged), forecast
        )

    def _choose(self, options: Sequence[Tiling], forecast: Forecast) -> None:
        tiling, *rest = options
        suits = self._suits(tiling, forecast.prim, lambda atom: atom) if rest else None
        verdict = True if suits is None else forecast.predict(suits)
        if verdict is False:
            return self._choose(rest, forecast)
        if suits is None or forecast.required(suits) is TRUE:
            return self._run(tiling, forecast)
        if verdict and forecast.expected.guess is not None and not tiling.aligned:
            return self._run(replace(tiling, least=()), forecast)  # one kernel, for short code
        condition = self._suits(tiling, self._compute, self._places.operand)
        assert condition is not None
        then, otherwise = list[Step](), list[Step]()
        with self._steps.into(then):
            self._run(tiling, forecast)
        with self._steps.into(otherwise):
            self._choose(rest[-1:] if verdict else rest, forecast)
        self._steps.add(plan.If(condition, then, otherwise))

    def _compute(self, prim: str, *args: Operand) -> Operand:
        is_test = prim in ("le", "eq", "and")
        return self._steps.compute(prim, *args, scalar=BOOL if is_test else I32)

    def _suits(
        self, tiling: Tiling, prim: Callable[..., _Value], value: Callable[[Atom], _Value]
    ) -> _Value | None:
        """Whether the sizes allow a tiling, in the arithmetic of `prim`; None if any sizes do."""
        tests = [
            prim("le", value(i32(least)), value(size))
            for size, least in zip(self._launch.space, tiling.least, strict=False)
            if least > 1
        ]
        if tiling.aligned:
            lengths = reduce(partial(prim, "or"), map(value, self._inputs.row_lengths))
            tests.append(prim("eq", prim("mod", lengths, value(i32(4))), value(i32(0))))
        return reduce(partial(prim, "and"), tests) if tests else None

    def _run(self, tiling: Tiling, forecast: Forecast) -> None:
        steps, tables, places, launch = self._steps, self._tables, self._places, self._launch
        duration = Duration(launch, self._statement.site, places, steps, tables)
        pace = duration.pace(tiling, forecast)
        lowered = lower(
            self._statement, tiling, pace, self._inputs, tables.shared, tables.target, forecast
        )
        kernel = lowered.kernel
        first_check = tables.first_check(lowered.faults) if kernel.usage.can_fault else 0
        values: dict[Var, Operand] = {lowered.first_check: first_check}
        values.update((word, places.slots[var]) for var, word in lowered.slots.items())
        values.update((s.capacity, self._capacity(s, first_check)) for s in lowered.scratch)
        space = list(map(places.operand, launch.space))
        if processor := tables.target.processor:
            owners: Operand = processor.cores if space else 1
            groups = native_groups(steps, lowered, launch, places, processor.cores, values)
        else:
            owners = groups = workgroups(steps, lowered, launch.worker, space, self._tuning, values)
        if pace.pauses:  # Even a thread with no work saves its state.
            values[lowered.threads] = steps.product([groups, tiling.threads])
        members = [memory for binding in kernel.bindings for memory in binding.members]
        extents = {memory: self._extent(memory, lowered, owners, values) for memory in members}
        registers = [self._bind(binding, lowered, extents, values) for binding in kernel.bindings]
        name = tables.add_kernel(kernel, launch, self._statement.site)
        location = None if tables.kernels[name].location == self._location else self._location

        def dispatch(count: Operand) -> Step:
            passed = [values[v] if v in values else places.operand(v) for v in kernel.uniforms]
            return plan.Dispatch(name, count, registers, passed, location)

        duration.dispatch(lowered, groups, values, dispatch)
        for binding, register in zip(kernel.bindings, registers, strict=True):
            for memory, offset in zip(binding.members, binding.offsets, strict=False):
                if memory.is_writable and memory in lowered.arrays:
                    words = steps.product([*extents[memory], memory.scalar.words])
                    own = places.registers[lowered.arrays[memory]]
                    steps.add(plan.Copy(register, values[offset], own, 0, words))

    def _capacity(self, scratch: Scratch, first_check: int) -> Operand:
        if scratch.check is None:
            return self._steps.product([self._bound(bound) for bound in scratch.bounds or ()])
        register = self._steps.register("capacity")
        self._steps.add(plan.Capacity(register, first_check + scratch.check))
        return register

    def _bound(self, bound: Bound) -> Operand:
        if isinstance(bound, tuple):
            return self._steps.compute("max", *map(self._bound, bound))
        return self._places.operand(bound)

    def _extent(
        self, memory: Memory, lowered: Lowered, groups: Operand, values: dict[Var, Operand]
    ) -> list[Operand]:
        """The shape of a buffer. It is needed only to allocate or pack it."""
        if memory in lowered.arrays:
            return list(map(self._places.operand, lowered.arrays[memory].shape))
        scratch = next(scratch for scratch in lowered.scratch if scratch.memory is memory)
        owners = groups if scratch.is_shared else values[lowered.threads]
        bounds = scratch.bounds
        return [
            owners,
            *([values[scratch.capacity]] if bounds is None else map(self._bound, bounds)),
        ]

    def _bind(
        self,
        binding: Binding,
        lowered: Lowered,
        extents: dict[Memory, list[Operand]],
        values: dict[Var, Operand],
    ) -> Register:
        """The register of a binding's buffer, after allocating and filling it if need be."""
        steps, registers, first = self._steps, self._places.registers, binding.members[0]
        if not binding.is_packed and first in lowered.arrays:
            return registers[lowered.arrays[first]]
        if not binding.is_packed:
            name = f"{first.name} (for each thread)"
            return steps.alloc(name, first.scalar, extents[first], self._location, hint="scratch")
        lengths = [steps.product([*extents[m], m.scalar.words]) for m in binding.members]
        total: Operand = 0
        for offset, length in zip(binding.offsets, lengths, strict=True):
            values[offset] = total
            total = steps.compute("min", steps.compute("add", total, length), _TOO_MANY_WORDS)
        name = f"{', '.join(memory.name for memory in binding.members)} (packed into one binding)"
        packed = steps.alloc(name, U32, [total], self._location, hint="packed")
        starts = zip(self._statement.results, self._launch.inits, strict=True)
        fresh = {result for result, init in starts if not init}
        for memory, offset, length in zip(binding.members, binding.offsets, lengths, strict=True):
            array = lowered.arrays.get(memory)
            if array is not None and array not in fresh:
                steps.add(plan.Copy(registers[array], 0, packed, values[offset], length))
        return packed


def _may_be_misaligned(launch: Launch, placed: Sequence[Var]) -> bool:
    """Whether what a worker reads may start anywhere: at a row, or at an index that it loads."""
    loads = (s for s in launch.body.statements if isinstance(s.op, Index))
    lengths = (array.shape[-1] for array in placed if len(array.shape) > 1)
    return any(known_factor(n) < QUAD for n in lengths) or any(
        s.results[0].scalar is I32 for s in loads
    )


def _row_lengths(arrays: Sequence[Var]) -> list[Var]:
    """The run-time lengths of the rows of those arrays that have rows."""
    lengths = [array.shape[-1] for array in arrays if len(array.shape) > 1]
    return list({length: None for length in lengths if isinstance(length, Var)})
