"""Makes a launch's kernels, and the steps that choose one, size it and dispatch it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from wyn.base.scalars import BOOL, U32
from wyn.kernels.frame import Bound, Fault, Scratch, Shared
from wyn.kernels.ir import Memory, Space
from wyn.kernels.kernel import Inputs, Kernel, make_kernel
from wyn.kernels.tiling import Layout, Tiling, tilings
from wyn.kernels.tuning import TUNINGS
from wyn.kernels.usage import Usage
from wyn.mir.nodes import Statement
from wyn.mir.values import Atom, Const, Var
from wyn.plan.places import Places
from wyn.plan.steps import Operand, Step, Steps, location_of
from wyn.schedule.launch import Launch, Worker
from wyn.target import Target
from wyn.targets.wgsl.bindings import Binding, assign_bindings
from wyn.targets.wgsl.module import EntryPoint, Module

_MOST_GROUPS = 65_535
_SCRATCH_WORDS = 16 << 20  # for all the threads of a kernel, unless one workgroup needs more
_TOO_MANY_WORDS = (1 << 30) - 1
_CUT_SHORT = (
    "the driver stopped a loop early, so the result would be wrong. Lavapipe 22 does this after "
    "65,535 iterations in one thread; use a newer Mesa (26 has no such limit) or a GPU"
)

Operands = Callable[[Sequence[Atom]], list[Operand]]


class Dispatcher:
    """Holds what the kernels of one entry share."""

    def __init__(self, entry: str, module: Module, target: Target) -> None:
        self.entry, self.module, self.target = entry, module, target
        self.tuning = TUNINGS[target.family]
        self.steps, self.shared = Steps(), Shared()
        self.kernels: dict[str, dict[str, Any]] = {}
        self.launches: list[tuple[str, Launch]] = []

    def dispatch(
        self, statement: Statement, places: Places, slots: dict[Var, int], operands: Operands
    ) -> None:
        launch = statement.op
        assert isinstance(launch, Launch)
        sizes = [size for result in statement.results for size in result.shape]
        placed, prologue = places.sources([*launch.space, *sizes, *launch.body.free])
        inputs = Inputs(
            uniforms=[var for var in placed if not var.shape and var in places.registers],
            slots={var: places.slots[var] for var in placed if var not in places.registers},
            buffers=[var for var in placed if var.shape],
            prologue=prologue,
            result_slots=slots,
            row_lengths=_row_lengths([*placed, *statement.results]),
        )
        self._choose(
            _Call(self, statement, launch, inputs, places, operands),
            tilings(launch, self.tuning, may_be_ragged=bool(inputs.row_lengths)),
        )

    def _choose(self, call: _Call, options: Sequence[Tiling]) -> None:
        tiling, *rest = options
        condition = call.suits(tiling) if rest else True
        if condition is True:
            call.run(tiling)
        elif condition is False:
            self._choose(call, rest)
        else:
            then, otherwise = list[Step](), list[Step]()
            with self.steps.into(then):
                call.run(tiling)
            with self.steps.into(otherwise):
                self._choose(call, rest)
            self.steps.add("if", condition=condition, then=then, **{"else": otherwise})


@dataclass(frozen=True, slots=True)
class _Call:
    owner: Dispatcher
    statement: Statement
    launch: Launch
    inputs: Inputs
    places: Places
    operands: Operands

    def suits(self, tiling: Tiling) -> Operand:
        steps = self.owner.steps
        tests: list[Operand] = []
        for size, least in zip(self.operands(self.launch.space), tiling.least, strict=False):
            if isinstance(size, int) and size < least:
                return False
            if isinstance(size, str) and least > 1:
                tests.append(steps.compute("le", least, size, scalar=BOOL))
        if tiling.aligned:
            known = [self.places.registers[n] for n in self.inputs.row_lengths]
            spare = steps.compute("and", reduce(lambda a, b: steps.compute("or", a, b), known), 3)
            tests.append(steps.compute("eq", spare, 0, scalar=BOOL))
        return (
            reduce(lambda a, b: steps.compute("and", a, b, scalar=BOOL), tests) if tests else True
        )

    def run(self, tiling: Tiling) -> None:
        owner, steps = self.owner, self.owner.steps
        kernel = make_kernel(self.statement, tiling, self.inputs, owner.shared, owner.tuning)
        usage = Usage(kernel.body)
        buffers = [memory for memory in usage.memories if memory.space is Space.BUFFER]
        bindings = assign_bindings(buffers, owner.target.storage_buffers - 1)
        values: dict[Var, Operand] = {s.capacity: self._capacity(s) for s in kernel.scratch}
        groups = self._geometry(kernel, values)
        extents = {memory: self._extent(memory, kernel, groups, values) for memory in buffers}
        registers = [self._bind(binding, kernel, extents, values) for binding in bindings]
        uniforms = [temp.source for temp in usage.inputs]
        uniforms += [offset for binding in bindings for offset in binding.offsets]
        name = self._add_kernel(kernel, usage, uniforms, bindings)
        passed = [values[var] if var in values else self.places.registers[var] for var in uniforms]
        steps.add("dispatch", kernel=name, groups=groups, buffers=registers, uniforms=passed)
        for binding, register in zip(bindings, registers, strict=True):
            for memory, offset in zip(binding.members, binding.offsets, strict=False):
                if memory.is_writable and memory in kernel.arrays:
                    words = steps.product([*extents[memory], memory.scalar.words])
                    own = self.places.registers[kernel.arrays[memory]]
                    steps.copy(register, values[offset], own, 0, words)

    def _add_kernel(
        self, kernel: Kernel, usage: Usage, uniforms: Sequence[Var], bindings: Sequence[Binding]
    ) -> str:
        owner, site, account = self.owner, self.statement.site, self.launch.account
        name = owner.module.names.fresh(f"{owner.entry}_{account.label}")
        cut = Fault("device", _CUT_SHORT, (), site)
        loop_check = owner.shared.number(cut) if usage.has_long_loops else None
        span = site.user_span
        comment = f"{account.label} at line {span.line}: {account.schedule}"
        threads = kernel.tiling.threads
        owner.module.add_kernel(
            EntryPoint(name, comment, threads, kernel.body, usage, uniforms, bindings, loop_check)
        )
        owner.kernels[name] = {
            "buffers": ["storage" if b.is_writable else "read-only-storage" for b in bindings],
            "uniforms": [str(var.scalar) for var in uniforms],
            "can_fault": usage.has_checks or usage.has_long_loops,
            "label": account.label,
            "location": location_of(site),
        }
        owner.launches.append((name, self.launch))
        return name

    def _capacity(self, scratch: Scratch) -> Operand:
        steps = self.owner.steps
        if scratch.bounds is not None:
            return steps.product([self._bound(bound) for bound in scratch.bounds])
        register = steps.register("capacity")
        steps.add("capacity", to=register, check=scratch.check)
        return register

    def _bound(self, bound: Bound) -> Operand:
        if isinstance(bound, tuple):
            return self.owner.steps.compute("max", *map(self._bound, bound))
        value: Operand = bound.value if isinstance(bound, Const) else self.places.registers[bound]
        return value

    def _geometry(self, kernel: Kernel, values: dict[Var, Operand]) -> Operand:
        """The number of workgroups. It also notes the rounds that each takes, and the threads."""
        steps, tuning, tiling = self.owner.steps, self.owner.tuning, kernel.tiling
        if not self.launch.space:
            values[kernel.threads] = tiling.threads
            return 1
        space = self.operands(self.launch.space)
        per_turn = 1 if self.launch.worker is Worker.GROUP else tiling.threads
        if tiling.layout is Layout.RUNS:
            tiles = steps.ceil_div(steps.product(space), tiling.tile[0])
        else:
            counts = list(map(steps.ceil_div, space, tiling.tile))
            if tiling.layout is Layout.ROWS:
                counts[-1] = steps.product([steps.ceil_div(counts[-1], per_turn), per_turn])
            tiles = steps.product(counts)
        turns = steps.ceil_div(tiles, per_turn)
        rounds = steps.ceil_div(turns, self._most_groups(kernel, values))
        if tiling.is_light and tuning.most_rounds > 1:
            plenty = steps.compute("div", turns, tuning.enough_groups)
            rounds = steps.compute("max", rounds, steps.compute("min", plenty, tuning.most_rounds))
        values[kernel.rounds] = rounds = steps.compute("max", rounds, 1)
        groups = steps.ceil_div(turns, rounds)
        threads = steps.product([groups, tiling.threads])
        values[kernel.threads] = threads if per_turn == 1 else steps.compute("min", threads, tiles)
        return groups

    def _most_groups(self, kernel: Kernel, values: dict[Var, Operand]) -> Operand:
        """Scratch memory grows with the number of threads, so that is capped."""
        steps = self.owner.steps
        most: Operand = _MOST_GROUPS
        for scratch in kernel.scratch:
            share = _SCRATCH_WORDS // len(kernel.scratch) // scratch.memory.scalar.words
            share //= 1 if scratch.is_shared else kernel.tiling.threads
            fitting = steps.compute("div", share, values[scratch.capacity])
            most = steps.compute("min", most, steps.compute("max", fitting, 1))
        return most

    def _extent(
        self, memory: Memory, kernel: Kernel, groups: Operand, values: dict[Var, Operand]
    ) -> list[Operand]:
        """The shape of a buffer. It is needed only to allocate or pack it."""
        if memory in kernel.arrays:
            return [
                size.value if isinstance(size, Const) else self.places.registers[size]
                for size in kernel.arrays[memory].shape
            ]
        scratch = next(scratch for scratch in kernel.scratch if scratch.memory is memory)
        owners = groups if scratch.is_shared else values[kernel.threads]
        bounds = scratch.bounds
        return [
            owners,
            *([values[scratch.capacity]] if bounds is None else map(self._bound, bounds)),
        ]

    def _bind(
        self,
        binding: Binding,
        kernel: Kernel,
        extents: dict[Memory, list[Operand]],
        values: dict[Var, Operand],
    ) -> str:
        """The register of a binding's buffer, after allocating and filling it if need be."""
        steps, site, first = self.owner.steps, self.statement.site, binding.members[0]
        if not binding.is_packed and first in kernel.arrays:
            return self.places.registers[kernel.arrays[first]]
        if not binding.is_packed:
            return steps.alloc(
                f"{first.name} (for each thread)", first.scalar, extents[first], site
            )
        lengths = [steps.product([*extents[m], m.scalar.words]) for m in binding.members]
        total: Operand = 0
        for offset, length in zip(binding.offsets, lengths, strict=True):
            values[offset] = total
            total = steps.compute("min", steps.compute("add", total, length), _TOO_MANY_WORDS)
        names = ", ".join(memory.name for memory in binding.members)
        packed = steps.alloc(f"{names} (packed into one binding)", U32, [total], site)
        fresh = {r for r, i in zip(self.statement.results, self.launch.inits, strict=True) if not i}
        for memory, offset, length in zip(binding.members, binding.offsets, lengths, strict=True):
            array = kernel.arrays.get(memory)
            if array is not None and array not in fresh:
                steps.copy(self.places.registers[array], 0, packed, values[offset], length)
        return packed


def _row_lengths(arrays: Sequence[Var]) -> list[Var]:
    """The run-time lengths of the rows of those arrays that have rows."""
    lengths = [array.shape[-1] for array in arrays if len(array.shape) > 1]
    return list({length: None for length in lengths if isinstance(length, Var)})
