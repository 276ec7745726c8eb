"""Inverts a contribution's indices: given an element of the adjoint, which points add to it?

A solution is a list of moves. Each lists the candidates for one axis, or tests an index whose
axes are all known. Candidates may be too many, since a later move tests them, but never too few.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from wyn.autodiff.arrays import divide_up, sum_over, when
from wyn.autodiff.contributions import Axis, Bindings, Contribution
from wyn.mir.analysis.affine import Slope, slopes_of
from wyn.mir.builder import Builder
from wyn.mir.nodes import Atoms, Prim
from wyn.mir.sizes import needed_for
from wyn.mir.values import ONE, TRUE, ZERO, Atom, Const, i32

_LARGEST_DIVISOR = 16  # an index `i / c` has c candidates
_LONGEST_WINDOW = 64


@dataclass(frozen=True, slots=True)
class Line:
    """An `atom` that is linear in an `axis`."""

    atom: Atom
    axis: Axis
    slope: Slope


@dataclass(frozen=True, slots=True)
class Equal:
    """The index in dimension `dim` has no unknown axis."""

    dim: int


@dataclass(frozen=True, slots=True)
class Shift:
    """The index is `c + i` or `c - i`: one candidate, which needs no test."""

    dim: int
    line: Line


@dataclass(frozen=True, slots=True)
class Stride:
    """The index is `c + s * i`, perhaps plus or minus a `window` axis that is solved next."""

    dim: int
    line: Line
    window: Line | None


@dataclass(frozen=True, slots=True)
class Wrap:
    """The index is a shift, modulo `modulus`."""

    dim: int
    line: Line
    modulus: Atom


@dataclass(frozen=True, slots=True)
class Clamp:
    """The index is a shift, held between two limits. One of them may be missing."""

    dim: int
    line: Line
    low: Atom | None = None
    high: Atom | None = None


@dataclass(frozen=True, slots=True)
class Repeat:
    """The index is a shift, divided by a constant."""

    dim: int
    line: Line
    divisor: int


@dataclass(frozen=True, slots=True)
class Each:
    """The index has a short window, the axis of `line`, every position of which is tried."""

    dim: int
    line: Line


Solve = Each | Shift | Stride | Wrap | Clamp | Repeat
Move = Equal | Solve


def invert(contribution: Contribution) -> list[Move] | None:
    """The solution, or None if an index depends on data or is otherwise too hard."""
    solver = _Solver(contribution)
    moves: list[Move] = []
    open_dims = list(range(len(contribution.indices)))
    while open_dims:
        options = [move for dim in open_dims if (move := solver.move(dim)) is not None]
        if not options:
            return None
        move = min(options, key=lambda s: not isinstance(s, Equal | Shift))
        moves.append(move)
        if isinstance(move, Equal | Shift):
            open_dims.remove(move.dim)
        if not isinstance(move, Equal):
            del solver.unknown[move.line.axis.index]
    return moves


class _Solver:
    def __init__(self, contribution: Contribution) -> None:
        self._indices, self._statements = contribution.indices, contribution.statements
        self._dependence = contribution.dependence()
        self._prims: dict[Atom, Prim] = {
            s.results[0]: s.op for s in contribution.statements if isinstance(s.op, Prim)
        }
        self.unknown: dict[Atom, Axis] = {axis.index: axis for axis in contribution.axes}

    def _is_known(self, atom: Atom) -> bool:
        return self._dependence.of([atom]).isdisjoint(self.unknown)

    def move(self, dim: int) -> Move | None:
        index = self._indices[dim]
        match self._lines(index):
            case [] if self._is_known(index):
                return Equal(dim)
            case [line]:
                return Shift(dim, line) if line.slope.is_unit else Stride(dim, line, None)
            case [first, second] if first.slope.is_unit and second.slope.is_unit:
                return self._window(dim) or Stride(dim, first, second)
            case [line, window] if window.slope.is_unit:
                return Stride(dim, line, window)
            case [window, line] if window.slope.is_unit:
                return Stride(dim, line, window)
        return self._wrapped(dim, index) or self._window(dim)

    def _window(self, dim: int) -> Each | None:
        """A short axis, if the index is arithmetic on that and one other."""
        index = self._indices[dim]
        used = self._dependence.of([index])
        axes = [axis for axis in self.unknown.values() if axis.index in used]
        needed = needed_for(self._statements, [index])
        if len(axes) != 2 or not all(
            isinstance(s.op, Prim) or self._is_known(s.results[0]) for s in needed
        ):
            return None
        lengths = {a.size.value: a for a in axes if isinstance(a.size, Const)}
        if min(lengths, default=_LONGEST_WINDOW + 1) > _LONGEST_WINDOW:
            return None
        return Each(dim, Line(index, lengths[min(lengths)], Slope(1)))

    def _wrapped(self, dim: int, index: Atom) -> Move | None:
        """None if another index has the same axis: it would refuse most of the candidates."""
        others = self._dependence.of([*self._indices[:dim], *self._indices[dim + 1 :]])
        match self._prims.get(index):
            case Prim("mod" | "rem", (shifted, modulus)) if self._is_known(modulus):
                inner = self._shift(shifted)
                if inner is None or (inner.axis.index in others and modulus is not inner.axis.size):
                    return None
                return Wrap(dim, inner, modulus)
            case Prim("div", (shifted, Const(value=by))) if 0 < by <= _LARGEST_DIVISOR:
                inner = self._shift(shifted)
                return None if inner is None or shifted in others else Repeat(dim, inner, by)
        return self._clamp(dim, index)

    def _clamp(self, dim: int, atom: Atom) -> Clamp | None:
        if (line := self._shift(atom)) is not None:
            return Clamp(dim, line)
        prim = self._prims.get(atom)
        if prim is None or prim.name not in ("min", "max"):
            return None
        for inner, limit in (prim.args, prim.args[::-1]):
            if self._is_known(limit) and (found := self._clamp(dim, inner)) is not None:
                if prim.name == "max":
                    return replace(found, low=limit) if found.low is None else None
                return replace(found, high=limit) if found.high is None else None
        return None

    def _shift(self, atom: Atom) -> Line | None:
        lines = self._lines(atom)
        return lines[0] if lines and len(lines) == 1 and lines[0].slope.is_unit else None

    def _lines(self, atom: Atom) -> list[Line] | None:
        slopes = slopes_of(atom, self.unknown, self._is_known, self._prims.get)
        if slopes is None:
            return None
        return [Line(atom, axis, slopes[i]) for i, axis in self.unknown.items() if i in slopes]


def gather(b: Builder, contribution: Contribution, moves: list[Move], position: Atoms) -> Atom:
    """Emit the sum of all that `contribution` adds at `position`."""
    scalar = contribution.value.scalar

    def follow(remaining: list[Move], bound: Bindings, holds: Atom) -> Atom:
        """The tests so far are made together, in `holds`, just before there is work to skip."""
        if not remaining:
            return contribution.total(b, bound, holds)
        move, *rest = remaining
        if isinstance(move, Equal):
            (index,) = contribution.evaluate(b, bound, [contribution.indices[move.dim]])
            return follow(
                rest, bound, b.prim("and", holds, b.prim("eq", index, position[move.dim]))
            )
        is_pair = bool(rest) and isinstance(rest[0], Shift) and rest[0].dim == move.dim
        if is_pair and isinstance(move, Stride) and move.window and move.line.slope.is_unit:
            # Trying the shorter axis in full gives neighbouring positions neighbouring reads.
            window, line, rest = move.window, move.line, rest[1:]

            def trying(short: Line, long: Line) -> list[Atom]:
                return [follow([Each(move.dim, short), Shift(move.dim, long), *rest], bound, holds)]

            is_window_short = b.prim("le", window.axis.size, line.axis.size)
            return b.if_(
                is_window_short, partial(trying, window, line), partial(trying, line, window)
            )[0]
        axis = move.line.axis
        first, gap, count = _Candidates(b, contribution, bound).of(move, position[move.dim])

        def candidate(number: Atom, holds: Atom = TRUE) -> Atom:
            index = b.add(first, b.mul(number, gap))
            exists = b.prim("in_range", index, axis.size)
            return follow(rest, {**bound, axis.index: index}, b.prim("and", holds, exists))

        if count is ONE:
            return candidate(ZERO, holds)
        if isinstance(move, Each):  # so that the windows of several axes are one plain nest
            return sum_over(b, count, scalar, lambda number: candidate(number, holds))
        return when(b, holds, scalar, lambda: sum_over(b, b.size(count), scalar, candidate))

    return follow(moves, {}, TRUE)


@dataclass(frozen=True, slots=True)
class _Candidates:
    b: Builder
    contribution: Contribution
    bound: Bindings

    def of(self, move: Solve, target: Atom) -> tuple[Atom, Atom, Atom]:
        """The first candidate, the gap between candidates, and their number."""
        b, line = self.b, move.line
        match move:
            case Shift():
                return self._solved(line, target), ONE, ONE
            case Each():
                return ZERO, ONE, line.axis.size
            case Stride():
                return self._stride(move, target)
            case Wrap():
                modulus = self._value(move.modulus)
                period = b.prim(
                    "max", modulus if modulus.is_natural else b.prim("abs", modulus), ONE
                )
                laps = ONE if modulus is line.axis.size else divide_up(b, line.axis.size, period)
                return b.prim("mod", self._solved(line, target), period), period, laps
            case Repeat(divisor=divisor):
                first = self._solved(line, b.mul(target, i32(divisor)))
                return first, i32(line.slope.factor), i32(divisor)
            case Clamp():
                return self._clamp(move, target)

    def _value(self, atom: Atom) -> Atom:
        """`atom`, with 0 for each unknown axis."""
        origin: dict[Atom, Atom] = {axis.index: ZERO for axis in self.contribution.axes}
        return self.contribution.evaluate(self.b, {**origin, **self.bound}, [atom])[0]

    def _solved(self, line: Line, target: Atom) -> Atom:
        offset = self._value(line.atom)
        return self.b.sub(target, offset) if line.slope.factor > 0 else self.b.sub(offset, target)

    def _clamp(self, move: Clamp, target: Atom) -> tuple[Atom, Atom, Atom]:
        """At a limit, every index beyond the exact one is a candidate too."""
        b, line = self.b, move.line
        first = last = self._solved(line, target)
        final = b.sub(line.axis.size, ONE)
        reached = [
            move.low and b.prim("le", target, self._value(move.low)),
            move.high and b.prim("le", self._value(move.high), target),
        ]
        # Beyond a limit nothing lands, unless the limits cross.
        limits = [self._value(limit) for limit in (move.low, move.high) if limit is not None]
        is_limit = b.prim("or", b.prim("eq", target, limits[0]), b.prim("eq", target, limits[-1]))
        at_start, at_end = reached[:: line.slope.factor]
        if at_start is not None:
            first = b.select(b.prim("and", at_start, is_limit), ZERO, first)
        if at_end is not None:
            last = b.select(b.prim("and", at_end, is_limit), final, last)
        return first, ONE, b.add(b.sub(last, first), ONE)

    def _stride(self, move: Stride, target: Atom) -> tuple[Atom, Atom, Atom]:
        """The `i` for which `s * i` lies among `width` consecutive values from `low`."""
        b, line, window = self.b, move.line, move.window
        stride: Atom = i32(line.slope.factor)
        if line.slope.scale is not None:
            stride = b.mul(stride, self._value(line.slope.scale))
        low = b.sub(target, self._value(line.atom))
        if window is None and isinstance(stride, Const) and stride.value:
            return b.div(low, stride), ONE, ONE
        width = ONE if window is None else window.axis.size
        if window is not None and window.slope.factor > 0:
            low = b.sub(low, b.sub(width, ONE))
        is_negative = b.prim("lt", stride, ZERO)
        low = b.select(is_negative, b.sub(b.sub(ONE, width), low), low)
        step_size = b.prim("max", b.select(is_negative, b.prim("neg", stride), stride), ONE)
        first = b.prim("max", divide_up(b, low, step_size), ZERO)
        if stride is width:
            return first, ONE, ONE
        count = (
            ONE if width is ONE else b.prim("min", divide_up(b, width, step_size), line.axis.size)
        )
        is_flat = b.prim("eq", stride, ZERO)
        return b.select(is_flat, ZERO, first), ONE, b.select(is_flat, line.axis.size, count)
