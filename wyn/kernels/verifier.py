"""The rules that every kernel obeys, as a checker that tests run on each."""

from __future__ import annotations

from collections.abc import Collection

from wyn.base.scalars import BOOL, I32, Scalar
from wyn.errors import InternalError
from wyn.kernels import ir
from wyn.kernels.kernel import Kernel
from wyn.mir.values import Const

_FIRST_OPERAND: dict[type, Scalar] = {
    **dict.fromkeys((ir.Access, ir.Store, ir.ReadSlot, ir.WriteSlot, ir.For), I32),
    **dict.fromkeys((ir.Branch, ir.BreakUnless, ir.Require), BOOL),
}
_ATOMIC = (ir.AtomicUpdate, ir.FetchAdd, ir.Exchange, ir.CompareExchange, ir.LoadWord)


def verify(name: str, kernel: Kernel) -> None:
    """Raise `InternalError` at the first broken rule, here or in a function that it calls."""
    bound = [memory for binding in kernel.bindings for memory in binding.members]
    local = [memory for memory in kernel.usage.memories if memory.space is not ir.Space.BUFFER]
    checker = _Checker(name, [*kernel.uniforms, *bound, *local], [])
    checker.scope(kernel.body)
    for function in checker.functions:
        params = [param.source for param in function.params]
        _Checker(function.name, params, checker.functions).scope(function.body)


class _Checker:
    def __init__(self, name: str, given: Collection[object], functions: list[ir.Function]) -> None:
        self.functions = functions
        self._name = name
        self._visible = set(given)
        self._loops = 0

    def scope(self, scope: ir.Scope, *bound: object) -> None:
        own = list(bound)
        self._visible.update(own)
        for instruction in scope.instructions:
            if problem := self._problem(instruction):
                kind = type(instruction).__name__
                raise InternalError(f"invalid kernel IR in `{self._name}`, at {kind}: {problem}")
            self._loops += isinstance(instruction, ir.Repeat)
            counters = [instruction.counter] if isinstance(instruction, ir.For) else []
            for inner in instruction.scopes():
                self.scope(inner, *counters)
            self._loops -= isinstance(instruction, ir.Repeat)
            if isinstance(instruction, ir.Temp):
                own.append(instruction)
            elif isinstance(instruction, ir.Assign) and instruction.declares:
                own.append(instruction.variable)
            self._visible.update(own[-1:])
        self._visible.difference_update(own)

    def _problem(self, instruction: ir.Instruction) -> str | None:
        args, visible = instruction.args, self._visible
        if instruction in visible:
            return "it is there twice"
        if not all(isinstance(arg, Const) or arg in visible for arg in args):
            return "an operand is not in scope"
        for kind, scalar in _FIRST_OPERAND.items():
            if isinstance(instruction, kind) and args[0].scalar is not scalar:
                return f"its first operand is no {scalar}"
        match instruction:
            case ir.Input() if instruction.source not in visible:
                return "nothing passes this input"
            case ir.ReadVariable() | ir.Assign(declares=False) if (
                instruction.variable not in visible
            ):
                return "the variable is not in scope"
            case ir.Assign() if args[0].scalar is not instruction.variable.scalar:
                return "the value is not of the variable's type"
            case ir.BreakUnless() if not self._loops:
                return "it is in no loop"
            case ir.Access() | ir.Store():
                return self._memory_problem(instruction)
            case ir.CallFunction(function=function):
                if function not in self.functions:
                    self.functions.append(function)
                if [arg.scalar for arg in args] != [param.scalar for param in function.params]:
                    return "the arguments do not suit the function"
        return None

    def _memory_problem(self, access: ir.Access | ir.Store) -> str | None:
        memory = access.memory
        if memory not in self._visible:
            return f"`{memory.name}` has no binding"
        if isinstance(access, _ATOMIC) and not memory.is_atomic:
            return f"`{memory.name}` is not atomic"
        if isinstance(access, ir.Store) and not memory.is_writable:
            return f"`{memory.name}` is read-only"
        if isinstance(access, ir.Store) and {v.scalar for v in access.args[1:]} != {memory.scalar}:
            return f"`{memory.name}` holds another type"
        return None
