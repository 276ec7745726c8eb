"""Runs some workgroups of a kernel in step, with a mask of the threads that each branch leaves."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import mul
from typing import Any

import numpy as np

from wyn.base.scalars import Scalar
from wyn.errors import InternalError
from wyn.kernels import ir
from wyn.kernels.kernel import Kernel
from wyn.kernels.views import QUAD
from wyn.mir import prims
from wyn.mir.values import Const, Var
from wyn.simulator.memory import Memories, as_elements
from wyn.simulator.races import Lanes
from wyn.simulator.traffic import WARP, Traffic

_UNSIGNED = {"udiv": "div", "umod": "mod"}


class Threads:
    """A value is a NumPy scalar, or has one for each thread. A vector has four such rows."""

    def __init__(
        self,
        kernel: Kernel,
        memories: Memories,
        uniforms: Mapping[Var, Any],
        state: Lanes,
        traffic: Traffic,
    ) -> None:
        self._kernel, self._memories, self._state, self._traffic = kernel, memories, state, traffic
        self._values: dict[object, Any] = {**dict(uniforms.items())}
        self._count = len(memories.member)
        self._faults = np.zeros(self._count, np.int32)
        self._fault_args: dict[int, list[Any]] = {}  # of one thread that has each fault
        memories.excused |= state[0] != 0

    def run(self) -> None:
        with np.errstate(all="ignore"):
            self._scope(self._kernel.body, np.ones(self._count, bool))

    def _value(self, operand: ir.Operand) -> Any:
        if isinstance(operand, Const):
            return operand.scalar.dtype.type(operand.value)
        return self._values[operand]

    def _each(self, value: Any) -> Lanes:
        return np.broadcast_to(value, (self._count,))

    def _scope(self, scope: ir.Scope, mask: Lanes) -> Lanes:
        """Gives the threads that reach its end, and did not leave a loop."""
        for instruction in scope.instructions if (active := int(mask.sum())) else ():
            self._traffic.instructions += active
            args = [self._value(arg) for arg in instruction.args]
            if isinstance(instruction, ir.Temp):
                self._values[instruction] = self._compute(instruction, args, mask)
            elif (left := self._effect(instruction, args, mask)) is not mask:
                mask, active = left, int(left.sum())
                if not active:
                    break
        return mask

    def _compute(self, temp: ir.Temp, args: list[Any], mask: Lanes) -> Any:
        memories = self._memories
        match temp:
            case ir.Compute(prim=prim) if prim in _UNSIGNED:
                unsigned = [arg.astype(np.uint32) for arg in args]
                return prims.evaluate(_UNSIGNED[prim], unsigned, temp.scalar).astype(np.int32)
            case ir.Compute():
                return prims.evaluate(temp.prim, args, temp.scalar)
            case ir.Component():
                return args[0][temp.position]
            case ir.Load() | ir.LoadWord():
                return memories.load(temp.memory, args[0], mask)[0]
            case ir.LoadQuad():
                return np.stack(memories.load(temp.memory, args[0], mask, QUAD))
            case ir.ReadVariable():
                return self._values[temp.variable]
            case ir.Pack():
                return np.stack(list(map(self._each, args)))
            case ir.AddProducts():
                return sum((reduce(mul, map(self._value, term)) for term in temp.terms), args[0])
            case ir.Input():
                return self._values[temp.source]
            case ir.GroupId():
                return memories.group
            case ir.MemberId():
                return memories.member
            case ir.HasFailed():
                return self._faults != 0
            case ir.AnyFault():
                return self._state[0] != 0
            case ir.ReadSlot():
                return self._slots(temp.scalar, args[0])[0].astype(temp.scalar.dtype)
            case ir.Broadcast():
                memories.barrier(mask)
                return np.repeat(self._each(args[0])[:: self._kernel.threads], self._kernel.threads)
            case ir.FromWord():
                return args[0]
            case ir.SubgroupReduce():
                warps = self._each(args[0]).reshape(-1, WARP).T
                return np.repeat(reduce(prims.PRIMS[temp.prim].evaluate, warps), WARP)
            case ir.SubgroupId():
                return memories.member // WARP
            case ir.SubgroupCount():
                return np.int32(self._kernel.threads // WARP)
            case ir.FetchAdd():
                (old,) = memories.load(temp.memory, args[0], mask)
                memories.update(temp.memory, "add", args[0], mask, self._each(args[1]))
                return old
            case ir.Exchange():
                return self._exchange(temp.memory, args[0], self._each(args[1]), mask)
            case ir.CompareExchange():
                expected, new = map(self._each, args[1:])
                return memories.exchange(temp.memory, args[0], mask, new, expected)[1]
            case ir.CallFunction(function=function):
                self._values.update(zip([p.source for p in function.params], args, strict=True))
                self._scope(function.body, mask)
                return list(map(self._value, function.results))
        raise InternalError(f"cannot simulate {type(temp).__name__}")

    def _exchange(self, memory: ir.Memory, address: Any, value: Lanes, mask: Lanes) -> Lanes:
        displaced = value
        while mask.any():
            old, stored = self._memories.exchange(memory, address, mask, value)
            displaced, mask = np.where(stored, old, displaced), mask & ~stored
        return displaced

    def _slots(self, scalar: Scalar, word: Any) -> Lanes:
        return as_elements(self._state[int(np.ravel(word)[0]) :], scalar)

    def _effect(self, effect: ir.Instruction, args: list[Any], mask: Lanes) -> Lanes:
        memories = self._memories
        match effect:
            case ir.Assign(variable=variable):
                old = args[0] if effect.declares else self._values[variable]
                self._values[variable] = np.where(mask, args[0], old)
            case ir.AtomicUpdate():
                memories.update(effect.memory, effect.prim, args[0], mask, self._each(args[1]))
            case ir.Store():
                memories.store(effect.memory, args[0], mask, list(map(self._each, args[1:])))
            case ir.WriteSlot():
                self._slots(effect.args[1].scalar, args[0])[0] = self._each(args[1])[mask][0]
            case ir.Branch():
                left = self._scope(effect.then, mask & args[0])
                rest: Lanes = mask & ~args[0]
                return left | (self._scope(effect.otherwise, rest) if effect.otherwise else rest)
            case ir.For():
                index, going = args[0], mask & (args[0] < args[1])
                while going.any():
                    self._values[effect.counter] = index
                    index = index + np.int32(1)
                    going = self._scope(effect.body, going) & (index < args[1])
            case ir.Repeat():
                going = mask
                while going.any():
                    going = self._scope(effect.body, going)
            case ir.BreakUnless():
                return np.asarray(mask & args[0])
            case ir.Barrier():
                memories.barrier(mask)
            case ir.Trace() | ir.CheckLoops():
                pass
            case ir.Require():
                self._require(mask & ~args[0] & (self._faults == 0), args[1], args[2:])
            case ir.ReportFault():
                self._report(args[0])
            case _:
                raise InternalError(f"cannot simulate {type(effect).__name__}")
        return mask

    def _require(self, failing: Lanes, fault: Any, args: Sequence[Any]) -> None:
        if failing.any():
            self._faults = np.where(failing, fault, self._faults)
            self._memories.excused[:] = True
            thread = int(failing.argmax())
            shown = [self._each(arg)[thread] for arg in args]
            self._fault_args.setdefault(int(self._faults[thread]), shown)

    def _report(self, first_check: Any) -> None:
        if self._fault_args and not self._state[0]:
            fault, args = next(iter(self._fault_args.items()))
            self._state[0] = first_check + fault
            self._state[2 : 2 + 2 * len(args)] = np.array([a.astype("i8") for a in args]).view("u4")
