"""Counts the operations that a thread's loops run, so that no dispatch lasts too long.

A desktop resets a card whose dispatch takes about two seconds, and nothing can interrupt one.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from wyn.base.scalars import BOOL, I32
from wyn.kernels import ir
from wyn.kernels.ir import Instruction, Operand, Scope, Temp, Variable
from wyn.mir.nodes import Call, Function, Loop, Op
from wyn.mir.prims import PRIMS
from wyn.mir.values import ZERO, Const, i32

_MOST_CHARGED = 1 << 30
_DATA = (ir.Access, ir.ReadVariable, ir.ReadSlot, ir.CallFunction, ir.CallExtern)


def walk(instruction: Instruction) -> Iterator[Instruction]:
    yield instruction
    for scope in instruction.scopes():
        for inner in scope.instructions:
            yield from walk(inner)


def calls_a_loop(op: Op) -> bool:
    """Whether it calls a function with a loop that may be long. Only a kernel's own are metered."""
    return isinstance(op, Call) and _has_open_loop(op.function)


@lru_cache(maxsize=256)
def _has_open_loop(function: Function) -> bool:
    ops = [statement.op for statement in function.body.walk()]
    return any(
        (isinstance(op, Loop) and not isinstance(op.count, Const)) or calls_a_loop(op) for op in ops
    )


def has_barriers(instruction: Instruction) -> bool:
    return any(isinstance(inner, ir.Barrier | ir.Broadcast) for inner in walk(instruction))


def is_retry(loop: ir.Repeat) -> bool:
    """Whether it only repeats until an atomic update gets through."""
    return any(isinstance(inner, ir.CompareExchange) for inner in loop.body.instructions)


class Splice:
    """Instructions to put among those of a finished kernel. Nothing is shared or hoisted."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []

    def value(self, temp: Temp) -> Temp:
        self.instructions.append(temp)
        return temp

    def prim(self, name: str, *args: Operand) -> Temp:
        return self.value(ir.Compute(PRIMS[name].result or args[-1].scalar, name, args))

    def read(self, variable: Variable) -> Temp:
        return self.value(ir.ReadVariable(variable))

    def add(self, *effects: Instruction) -> None:
        self.instructions += effects


def scope_of(instructions: list[Instruction]) -> Scope:
    return Scope(0, 0, instructions=instructions, is_open=False)


class Fuel:
    """What a thread has left. It never falls below zero."""

    def __init__(self) -> None:
        self.variable = Variable("fuel", I32)

    def charge(self, code: Splice, loop: ir.Repeat, *, for_one_trip: bool) -> Temp:
        """Pay for a trip, or for all of a `For`. Gives whether any fuel is left."""
        each = _operations(loop.body) + 1
        cost: Operand = i32(each)
        if not for_one_trip:
            trips = code.prim("sub", *loop.args[::-1])
            trips = code.prim("max", code.prim("min", trips, i32(_MOST_CHARGED // each)), ZERO)
            cost = code.prim("mul", trips, cost)
        left = code.prim("max", code.prim("sub", code.read(self.variable), cost), ZERO)
        code.add(ir.Assign(self.variable, left))
        remains = code.prim("lt", ZERO, left)
        return code.value(ir.Broadcast(BOOL, remains)) if has_barriers(loop) else remains

    def meter(self, scope: Scope, fault: Operand | None = None, *, is_paid: bool = True) -> None:
        """Charge for loops that are paid for. An unforeseen one may end in `fault`."""
        code = Splice()
        for instruction in scope.instructions:
            is_watched = fault is not None and is_unforeseen(instruction)
            for inner in instruction.scopes():
                self.meter(inner, fault, is_paid=is_paid or is_watched)
            if fault is not None and is_watched:
                assert isinstance(instruction, ir.Repeat)
                self._watch(code, instruction, fault)
                continue
            if isinstance(instruction, ir.For) and is_paid:
                self.charge(code, instruction, for_one_trip=False)
            code.add(instruction)
        scope.instructions = code.instructions

    def _watch(self, code: Splice, loop: ir.Repeat, fault: Operand) -> None:
        if isinstance(loop, ir.For):
            remains = self.charge(code, loop, for_one_trip=False)
            code.add(ir.Branch(remains, scope_of([loop])))
        else:
            tail = Splice()
            tail.add(ir.BreakUnless(self.charge(tail, loop, for_one_trip=True)))
            loop.body.instructions += tail.instructions
            code.add(loop)
        code.add(ir.Require(code.prim("lt", ZERO, code.read(self.variable)), fault))


def is_unforeseen(instruction: Instruction) -> bool:
    """Whether it is a loop whose length comes from data."""
    if isinstance(instruction, ir.For):
        is_brief = instruction.is_short or instruction.is_rare
        return not is_brief and _comes_from_data(instruction.args[1])
    return isinstance(instruction, ir.Repeat) and not is_retry(instruction)


def _comes_from_data(count: Operand) -> bool:
    pending, seen = [count], set[Operand]()
    while pending:
        value = pending.pop()
        if isinstance(value, _DATA):
            return True
        if isinstance(value, Temp) and value not in seen:
            seen.add(value)
            is_capped = isinstance(value, ir.Compute) and value.prim == "min"
            if not (is_capped and any(isinstance(arg, Const | ir.Input) for arg in value.args)):
                pending += value.args
    return False


def _operations(scope: Scope) -> int:
    """Of one run, outside its loops."""
    return sum(
        1 + sum(map(_operations, instruction.scopes()))
        for instruction in scope.instructions
        if not isinstance(instruction, ir.Repeat | ir.Component | ir.ReadVariable | ir.Assign)
    )
