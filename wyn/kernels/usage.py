"""Drops the values that nothing uses, and lists what the rest of a kernel touches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from wyn.kernels import ir
from wyn.kernels.ir import Instruction, Memory, Operand, Scope, Space, Temp

_HAS_EFFECT = (ir.FetchAdd, ir.Exchange, ir.CompareExchange, ir.CallFunction)


class Usage:
    def __init__(self, body: Scope, results: Sequence[Operand] = ()) -> None:
        self.inputs: list[ir.Input] = []
        self.memories: dict[Memory, None] = {}
        self.has_checks = False
        self.has_subgroups = False
        self.has_long_loops = False
        self.can_fault = False  # whether it ends by reporting a fault; lowering decides that
        self.rereads_buffers = False  # whether it loads from a buffer that it may have written
        self._deepest: dict[tuple[Memory, bool], int] = {}  # loop around a vector or scalar access
        self._accesses: Counter[tuple[Memory, bool, int]] = Counter()
        _count(results)
        self._visit(body, 1)
        self.inputs.reverse()
        self.memories = dict.fromkeys(reversed(self.memories))

    def is_vectorized(self, memory: Memory) -> bool:
        """Whether its busiest accesses are mostly of four elements, so it is bound as `vec4`s."""
        vector, scalar = (self._deepest.get((memory, kind), -1) for kind in (True, False))
        if memory.is_writable:
            # Threads that store single elements of one vector could undo each other's stores.
            return vector > 0 and scalar <= 0 and not (memory.is_atomic or memory.splits_quads)
        busiest = [self._accesses[memory, kind, max(vector, scalar)] for kind in (True, False)]
        return busiest[0] > 0 and busiest[0] >= busiest[1]

    def _visit(self, scope: Scope, depth: int) -> None:
        """`depth` counts the loops around `scope`, and is 0 in one that mops up a remainder."""
        kept: list[Instruction] = []
        for instruction in reversed(scope.instructions):
            if isinstance(instruction, Temp):
                if not instruction.uses and not isinstance(instruction, _HAS_EFFECT):
                    continue
                if isinstance(instruction, ir.Component) and isinstance(instruction.args[0], Temp):
                    instruction.args[0].uses += 1  # so that the whole gets a name
                elif not isinstance(instruction, ir.Compute):
                    self._note(instruction, depth)
            else:
                self._note(instruction, depth)
            for arg in instruction.args:
                if isinstance(arg, Temp):
                    arg.uses += 1
            kept.append(instruction)
        scope.instructions = kept[::-1]

    def _note(self, instruction: Instruction, depth: int) -> None:
        match instruction:
            case ir.Access() | ir.Store():
                memory = instruction.memory
                self.memories[memory] = None
                key = (memory, isinstance(instruction, ir.LoadQuad) or len(instruction.args) == 5)
                self._deepest[key] = max(self._deepest.get(key, 0), depth)
                self._accesses[(*key, depth)] += 1
                is_shared_buffer = memory.space is Space.BUFFER and memory.is_writable
                self.rereads_buffers |= is_shared_buffer and isinstance(instruction, ir.Access)
            case ir.Input():
                self.inputs.append(instruction)
            case ir.SubgroupReduce():
                self.has_subgroups = True
            case ir.Require():
                self.has_checks = True
            case ir.CallFunction():
                self.has_checks = self.has_long_loops = True
            case ir.CallExtern():
                self.has_long_loops = True
            case ir.Repeat():
                self.has_long_loops |= not instruction.is_short
                _count(instruction.args[1:])  # each trip reads the bound again, so it gets a name
                is_rare = isinstance(instruction, ir.For) and instruction.is_rare
                self._visit(instruction.body, 0 if is_rare or not depth else depth + 1)
            case ir.Branch():
                for scope in reversed(instruction.scopes()):
                    self._visit(scope, depth)


def _count(operands: Sequence[Operand]) -> None:
    for operand in operands:
        if isinstance(operand, Temp):
            operand.uses += 1
