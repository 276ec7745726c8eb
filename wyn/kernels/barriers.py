"""Drops the barriers that have nothing to order."""

from __future__ import annotations

from wyn.kernels import ir
from wyn.kernels.ir import Instruction, Scope, Space

_STATE_ACCESSES = (ir.ReadSlot, ir.WriteSlot, ir.AnyFault, ir.ReportFault)


def drop_idle_barriers(body: Scope) -> None:
    """One is idle if no shared memory is touched since the last barrier, or until the next."""
    for direction in (1, -1):
        _sweep(body, False, direction, drops=True)


def _sweep(scope: Scope, is_touched: bool, direction: int, *, drops: bool) -> bool:
    """Whether some path through the scope ends with an access that no barrier follows."""
    kept = []
    for instruction in scope.instructions[::direction]:
        match instruction:
            case ir.Barrier():
                if not (is_touched or instruction.is_essential):
                    continue
                is_touched = False
            case ir.Branch():
                arms = [_sweep(s, is_touched, direction, drops=drops) for s in instruction.scopes()]
                is_touched = any(arms) or (is_touched and len(arms) == 1)
            case ir.For():
                is_touched |= _sweep(instruction.body, False, direction, drops=False)
                if drops:
                    _sweep(instruction.body, is_touched, direction, drops=True)
            case ir.Repeat():  # its exits are not followed, but count as accesses
                _sweep(instruction.body, True, direction, drops=drops)
                is_touched = True
            case _:
                is_touched |= _is_shared_access(instruction)
        kept.append(instruction)
    if drops:
        scope.instructions = kept[::direction]
    return is_touched


def _is_shared_access(instruction: Instruction) -> bool:
    if isinstance(instruction, ir.Access | ir.Store):
        memory = instruction.memory
        return memory.is_writable and memory.space is not Space.PRIVATE and not memory.is_exchange
    return isinstance(instruction, (*_STATE_ACCESSES, ir.BreakUnless))
