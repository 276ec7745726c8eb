"""Points out a NaN that comes in with the arguments, since no operation will have made it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from wyn.base import messages
from wyn.mir.builder import Builder
from wyn.mir.nodes import Reduce
from wyn.mir.values import ONE, Atom, Var, i32

_NOWHERE = i32(2**31 - 1)


def note_given_nans(b: Builder, params: Sequence[Var]) -> None:
    for param in params:
        if param.scalar.is_float:
            _note(b, param)


def _note(b: Builder, param: Var) -> None:
    position, indices = _first_nan(b, param), list[Atom]()
    is_clean = b.prim("eq", position, _NOWHERE)
    for size in reversed(param.shape):
        divisor = b.prim("max", size, ONE)
        indices.insert(0, b.prim("mod", position, divisor))
        position = b.div(position, divisor)
    at = f"[{', '.join(['{}'] * len(indices))}]" if indices else ""
    text = f"note: the argument `{messages.verbatim(param.name)}{at}` is NaN from the start"
    b.check(is_clean, messages.TRACE + text, *indices)


def _first_nan(b: Builder, param: Var) -> Atom:
    """Its row-major position."""
    if not param.shape:
        return b.select(b.prim("isnan", param), i32(0), _NOWHERE)
    count = b.size(reduce(b.mul, param.shape))
    flat = b.reshape(param, (count,))
    least = b.operator([_NOWHERE], lambda x, y: [b.prim("min", *x, *y)], commutes=True)

    def candidate(index: Var) -> list[Reduce]:
        return [Reduce((b.select(b.prim("isnan", b.index(flat, index)), index, _NOWHERE),), least)]

    return b.par(count, candidate, "isnan")[0]
