"""What is known of where a tile lies, so that only the points at its edges test for the array's."""

from __future__ import annotations

from wyn.kernels import linear
from wyn.kernels.linear import Terms, Value
from wyn.mir.values import FALSE, TRUE, ZERO

_LARGEST_OFFSET = 1 << 16  # which no index or size of an array overflows with


class Facts:
    """Compares indices and sizes that differ by constants from those that it was told of."""

    def __init__(self) -> None:
        self._least: dict[Terms, int] = {(): 0}  # of sums of terms
        self._ordinary: set[Terms] = {()}

    def note_run(self, first: Value, length: int, size: Value) -> None:
        """`length` indices from `first` on are all below `size`."""
        spare = linear.add(size, linear.scale(linear.shift(first, length), -1))
        for terms, offset in map(linear.split, (first, spare)):
            if terms:
                self._least[terms] = -offset
        self._ordinary.update(linear.split(value)[0] for value in (first, size))

    def decide(self, name: str, a: Value, b: Value) -> Value | None:
        """The result of a primitive on two `i32`s, if their order is enough to give it."""
        if name == "in_range":
            tests = [self.decide("le", ZERO, a), self.decide("lt", a, b)]
            return FALSE if FALSE in tests else TRUE if tests == [TRUE, TRUE] else None
        rise, fall = self._least_gap(a, b), self._least_gap(b, a)
        match name:
            case "min" | "max" if max(rise, fall) >= 0:
                return a if (rise >= 0) == (name == "min") else b
            case "lt" if rise > 0 or fall >= 0:
                return TRUE if rise > 0 else FALSE
            case "le" if rise >= 0 or fall > 0:
                return TRUE if rise >= 0 else FALSE
            case "eq" | "ne" if max(rise, fall) > 0:
                return FALSE if name == "eq" else TRUE
        return None

    def _least_gap(self, low: Value, high: Value) -> int:
        """A lower bound on `high - low`, or a negative number."""
        for terms, offset in map(linear.split, (low, high)):
            if terms not in self._ordinary or abs(offset) > _LARGEST_OFFSET:
                return -1
        terms, offset = linear.split(linear.add(high, linear.scale(low, -1)))
        return self._least[terms] + offset if terms in self._least else -1
