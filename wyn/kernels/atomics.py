"""Combining a value into memory that other threads update too."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from wyn.base.scalars import BOOL, F32, I32, U32
from wyn.kernels import ir
from wyn.kernels.code import Code
from wyn.kernels.frame import Frame
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.kernels.views import View, location
from wyn.mir.nodes import Operator
from wyn.mir.queries import component_prims, needed_with_checks
from wyn.mir.values import const

if TYPE_CHECKING:
    from wyn.kernels.thread import ThreadCode

# Atomic memory is always unsigned, so a signed minimum or maximum is not among these.
_NATIVE = {
    I32: ("add", "and", "or", "xor"),
    U32: ("add", "and", "or", "xor", "min", "max"),
    BOOL: ("and", "or", "xor"),
}
_DWARFED = 4096.0  # A total this many times a term loses about 12 of that term's 24 bits.


def combine_component(
    thread: ThreadCode, lane: Lane, operator: Operator, position: int, place: View, value: Value
) -> None:
    """Combine `value` into the scalar at `place`, by one component of a separable operator."""
    code, memory, body = thread.code, place.memory, operator.body
    name = (component_prims(operator) or ["?"] * (position + 1))[position]
    if name in _NATIVE.get(memory.scalar, ()):
        code.emit(ir.AtomicUpdate(memory, name, _atomic_address(code, place), code.operand(value)))
        return
    if name == "add" and memory.scalar is F32:
        _fetch_add(thread.frame, place, value)
        return

    def combined(old: Value) -> Value:
        lane.bind_all(body.params[position :: len(operator.neutral)], (old, value))
        thread.run(needed_with_checks(body, [body.results[position]]), [lane])
        return lane.value(body.results[position])

    _retry(code, place, combined)


def add_in_stages(frame: Frame, recent: View, total: View, value: Value) -> None:
    """Add to `recent`, and move that to `total` once it dwarfs what is added.

    Neither then takes many terms that are far smaller than itself, even in a crowded bin.
    """
    code, zero = frame.code, const(F32, 0)
    with code.when(code.prim("ne", value, zero)):
        old = _fetch_add(frame, recent, value)
        limit = code.prim("mul", code.prim("abs", value), const(F32, _DWARFED))
        with code.when(code.less(limit, code.prim("abs", old))):
            _fetch_add(
                frame,
                total,
                code.here(ir.Exchange(recent.memory, _atomic_address(code, recent), zero)),
            )


def _fetch_add(frame: Frame, place: View, value: Value) -> Value:
    code, memory = frame.code, place.memory
    if frame.tuning.float_atomics:
        memory.holds_floats = True
        return code.here(ir.FetchAdd(memory, _atomic_address(code, place), code.operand(value)))
    seen = code.declare(const(F32, 0), "seen")

    def added(old: Value) -> Value:
        code.assign([seen], [old])
        return code.prim("add", old, value)

    _retry(code, place, added)
    return code.read([seen])[0]


def _retry(code: Code, place: View, update: Callable[[Value], Value]) -> None:
    """Replace the scalar at `place` with its `update`, trying until no other thread got between."""
    memory, address = place.memory, _atomic_address(code, place)
    with code.repeating():
        old = code.here(ir.LoadWord(memory, address))
        new = code.operand(update(code.here(ir.FromWord(memory.scalar, old))))
        stored = ir.CompareExchange(memory, address, old, new)
        stored.scalar = BOOL
        code.emit(ir.BreakUnless(code.operand(code.prim("not", code.here(stored)))))


def _atomic_address(code: Code, place: View) -> ir.Operand:
    place.memory.is_atomic = True
    place.memory.stores += 1
    return location(code, place.memory, place.offset)
