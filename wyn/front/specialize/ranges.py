"""Integer ranges, counted so that no bound of any type overflows."""

from __future__ import annotations

from wyn.base.scalars import I32, Scalar
from wyn.front.specialize.indexing import LARGEST_SIZE, saturated
from wyn.mir.builder import Builder
from wyn.mir.values import FALSE, TRUE, ZERO, Atom, const

_TOO_LONG = "there are too many steps from {} to {}"


def count_below(b: Builder, limit: Atom) -> Atom:
    """How many naturals are less than `limit`."""
    scalar = limit.scalar
    if scalar.bits >= 32 and scalar is not I32:
        b.check(b.prim("le", limit, const(scalar, LARGEST_SIZE)), _TOO_LONG, ZERO, limit)
    return b.size(saturated(b, limit))


def make_range(b: Builder, operator: str, start: Atom, second: Atom | None, end: Atom) -> Atom:
    scalar = start.scalar
    descends: Atom = TRUE if operator == "..>" else FALSE
    step: Atom = const(scalar, -1 if operator == "..>" else 1)
    if second is not None:
        step = b.sub(second, start)
        b.check(b.prim("ne", start, second), "the range's step is zero")
        goes_down = b.prim("lt", second, start)
        if operator == "...":
            descends = goes_down
        message = "the range steps from {} to {}, against its direction"
        b.check(b.prim("eq", goes_down, descends), message, start, second)
    if operator == "..<" and second is None and start is const(scalar, 0):
        count = count_below(b, end)
    else:
        count = _count(b, start, step, end, descends, is_inclusive=operator == "...")
    return b.map(count, lambda i: [b.add(start, b.mul(b.convert(i, scalar), step))], "range")[0]


def _count(
    b: Builder, start: Atom, step: Atom, end: Atom, descends: Atom, *, is_inclusive: bool
) -> Atom:
    low, high = b.select(descends, end, start), b.select(descends, start, end)
    has_any = b.prim("le" if is_inclusive else "lt", low, high)
    reach = b.sub(b.sub(high, low), const(start.scalar, not is_inclusive))
    stride = b.select(descends, b.prim("neg", step), step)
    if stride is const(I32, 1):  # plain index arithmetic, which later passes can reason about
        fits = b.prim("in_range", reach, const(I32, LARGEST_SIZE))
        last = reach
    else:
        unsigned = Scalar(f"u{start.scalar.bits}")
        divisor = b.prim("max", b.convert(stride, unsigned), const(unsigned, 1))
        last = saturated(b, b.div(b.convert(reach, unsigned), divisor))
        fits = b.prim("lt", last, const(I32, LARGEST_SIZE))
    b.check(b.prim("or", b.prim("not", has_any), fits), _TOO_LONG, start, end)
    return b.size(b.select(has_any, b.add(last, const(I32, 1)), ZERO))
