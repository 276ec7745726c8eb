"""Compiles an entry for one call, and runs its plan with simulated dispatches."""

from __future__ import annotations

import base64
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from wyn.base.scalars import Scalar
from wyn.base.signature import leaves
from wyn.base.source import Source
from wyn.base.stack import on_deep_stack
from wyn.driver import pipeline
from wyn.driver.back_end import BackEnd
from wyn.driver.size_classes import SizeClass
from wyn.front.program import CheckedProgram
from wyn.kernels.kernel import Kernel
from wyn.plan.nodes import Alloc, EntryPlan
from wyn.runtime.faults import check_error, decode, unpack
from wyn.runtime.translate import translate, uniform_layout
from wyn.runtime.values import Arguments, bind, from_leaves
from wyn.simulator.memory import Cells, Memories, as_elements, unwritten
from wyn.simulator.races import Hazard, Lanes
from wyn.simulator.threads import Threads
from wyn.simulator.traffic import Traffic
from wyn.target import Target

_THREADS_AT_ONCE = 1 << 15
_FIRST_CAPACITY = 64


@dataclass(frozen=True, slots=True)
class Simulation:
    result: Any
    dispatches: Sequence[Traffic]


def simulate(source: str, arguments: Mapping[str, Any], target: Target | None = None) -> Simulation:
    """Call the entry `main`. A race, or a barrier that only some threads reach, is a `Hazard`."""
    program = pipeline.load(Source("<source>", source), Path())
    signature = program.entries["main"]
    flat = simulate_call(program, "main", bind(signature, (), arguments), target or Target())
    return Simulation(from_leaves(signature.result, flat.result), flat.dispatches)


@on_deep_stack
def simulate_call(
    program: CheckedProgram, name: str, arguments: Arguments, target: Target
) -> Simulation:
    """The result is a list of leaves."""
    signature, back_end = program.entries[name], BackEnd(target, ())
    size_class = SizeClass.of(signature, [*arguments.sizes, *arguments.leaves])
    back_end.add(name, pipeline.schedule(program, name, target, size_class), signature)
    entry, capacities = back_end.finish().entries[name], dict[int, int]()
    while True:
        run = _Run(entry, back_end.kernel_set.kernels, capacities)
        with suppress(_ScratchTooSmall):
            return Simulation(run.execute(arguments.sizes, arguments.leaves), run.dispatches)


class _ScratchTooSmall(Exception):
    pass


class _Run:
    """What a translated plan calls. Buffers are never reused, and one is copied to be changed."""

    pending = False  # It also stands for the interrupts, of which there are none.

    def __init__(
        self, entry: EntryPlan, kernels: Mapping[str, Kernel], capacities: dict[int, int]
    ) -> None:
        self._entry, self._kernels, self._capacities = entry, kernels, capacities
        self._state = np.zeros(entry.state_words + 2, np.uint32)
        self._order = np.random.default_rng(0)
        self.dispatches: list[Traffic] = []
        self.interrupts = self

    def execute(self, sizes: Sequence[int], given: Sequence[Any]) -> list[Any]:
        signature = self._entry.signature
        inputs = [
            _buffer(np.ascontiguousarray(value, leaf.scalar.storage_dtype).reshape(-1).view("u4"))
            if leaf.shape
            else value.item()
            for value, leaf in zip(given, signature.parameter_leaves(), strict=True)
        ]
        outputs = translate(self._entry, lambda step: step.kernel)(self, *sizes, *inputs)
        self.read((), ())
        return [
            _array(output[0], output[1], leaf.scalar)
            if leaf.shape
            else leaf.scalar.dtype.type(output)
            for output, leaf in zip(outputs, leaves(signature.result), strict=True)
        ]

    def dispatch(self, name: str, groups: int, buffers: Sequence[Lanes], packed: bytes) -> None:
        kernel = self._kernels[name]
        _, _, *passed = uniform_layout(self._entry.kernels[name]).unpack(packed)
        uniforms = {v: v.scalar.dtype.type(x) for v, x in zip(kernel.uniforms, passed, strict=True)}
        cells = {}
        for binding, words in zip(kernel.bindings, buffers, strict=True):
            starts = [int(uniforms[offset]) for offset in binding.offsets] or [0]
            for memory, start in zip(binding.members, starts, strict=True):
                are_vectors = not binding.is_packed and kernel.usage.is_vectorized(memory)
                cells[memory] = Cells.of(
                    memory, words[start:], is_atomic=binding.is_atomic, are_vectors=are_vectors
                )
        self.dispatches.append(traffic := Traffic(name, groups * kernel.threads))
        order = self._order.permutation(groups).astype(np.int32)
        try:
            for batch in np.array_split(order, -(-traffic.threads // _THREADS_AT_ONCE)):
                memories = Memories(kernel, batch, cells, traffic)
                Threads(kernel, memories, uniforms, self._state, traffic).run()
        except Hazard as hazard:
            raise Hazard(f"{hazard}, in {name} ({kernel.comment})") from None

    def allocate(self, step: Alloc, shape: Sequence[int], *_: object) -> Lanes:
        self.read((), ())  # After a fault, the shape may be absurd.
        if step.data is not None:
            return _buffer(np.frombuffer(base64.b64decode(step.data), np.uint32))
        return _buffer(unwritten(step.type.words * math.prod(shape)))

    def unshare(self, words: Lanes, _count: int) -> Lanes:
        return words.copy()

    def copy(self, source: Lanes, to: Lanes, from_word: int, to_word: int, words: int) -> None:
        to[to_word : to_word + words] = source[from_word : from_word + words]

    def keep(self, _words: Lanes | None) -> None:
        pass

    drop = keep

    def read(self, words: Sequence[int], types: Sequence[Scalar]) -> list[Any]:
        state = self._state.tobytes()
        if failed := decode(state, self._entry.checks):
            self._raise_check(*failed)
        return [unpack(scalar, state, 4 * word) for word, scalar in zip(words, types, strict=True)]

    def capacity(self, check: int) -> int:
        return self._capacities.get(check, _FIRST_CAPACITY)

    def fail(self, check: int, args: Sequence[Any]) -> NoReturn:
        self.read((), ())
        self._raise_check(check, args)

    def _raise_check(self, number: int, args: Sequence[Any]) -> NoReturn:
        if self._entry.checks[number].kind == "scratch":
            self._capacities[number] = max(args[0], 2 * self.capacity(number))
            raise _ScratchTooSmall
        raise check_error(self._entry.checks[number], args)


def _buffer(words: Lanes) -> Lanes:
    """A copy that ends on a whole vector, as on the device."""
    return np.concatenate([words, unwritten(-len(words) % 4 if len(words) else 4)])


def _array(words: Lanes, shape: Sequence[int], scalar: Scalar) -> Lanes:
    return as_elements(words, scalar)[: math.prod(shape)].astype(scalar.dtype).reshape(shape)
