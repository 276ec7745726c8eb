"""Combining a value into memory that other threads update too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wyn.base.scalars import BOOL, I32, U32
from wyn.kernels import ir
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.kernels.views import View, location
from wyn.mir.nodes import Operator
from wyn.mir.queries import component_prims, needed_with_checks

if TYPE_CHECKING:
    from wyn.kernels.thread import ThreadCode

# Atomic memory is always unsigned, so a signed minimum or maximum is not among these.
_NATIVE = {
    I32: ("add", "and", "or", "xor"),
    U32: ("add", "and", "or", "xor", "min", "max"),
    BOOL: ("and", "or", "xor"),
}


def combine_component(
    thread: ThreadCode, lane: Lane, operator: Operator, position: int, place: View, value: Value
) -> None:
    """Combine `value` into the scalar at `place`, by one component of a separable operator."""
    code, memory = thread.code, place.memory
    memory.is_atomic = True
    memory.stores += 1
    address = location(code, memory, place.offset)
    names: Sequence[str] = component_prims(operator) or ()
    if names and names[position] in _NATIVE.get(memory.scalar, ()):
        code.emit(ir.AtomicUpdate(memory, names[position], address, code.operand(value)))
        return
    body = operator.body
    left, right = body.params[position :: len(operator.neutral)]
    with code.repeating():
        old = code.here(ir.LoadWord(memory, address))
        lane.bind_all((left, right), (code.here(ir.FromWord(memory.scalar, old)), value))
        thread.run(needed_with_checks(body, [body.results[position]]), [lane])
        new = code.operand(lane.value(body.results[position]))
        stored = ir.CompareExchange(memory, address, old, new)
        stored.scalar = BOOL
        code.emit(ir.BreakUnless(code.operand(code.prim("not", code.here(stored)))))
