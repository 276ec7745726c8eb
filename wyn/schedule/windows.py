"""Finds the arrays of which a patch of a launch's points reads about one rectangle.

That is worth staging if the points read each element several times, as in a stencil, or if they
walk its columns, as in a transposition. This is only a guess: other elements are still loaded.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wyn.mir.nodes import If, Index, Prim
from wyn.mir.values import Atom, Const, Var
from wyn.schedule.launch import Launch

_WIDEST_HALO = 16
_FEWEST_NEIGHBOURS = 3
_DEEPEST = 8


class Reach(NamedTuple):
    """An index that is that of the launch's `axis`, plus from `low` to `high`."""

    axis: int | None
    low: int
    high: int


@dataclass(frozen=True, slots=True)
class Window:
    """`indices` has a `Reach` for two axes of the array, of which the last is one."""

    array: Var
    indices: tuple[Reach | Atom, ...]

    @property
    def reaches(self) -> list[Reach]:
        return [index for index in self.indices if isinstance(index, Reach)]


def find_windows(launch: Launch) -> tuple[int, list[Window]]:
    """The axis that makes a patch together with the launch's last, and that patch's windows."""
    loads: defaultdict[Var, list[Index]] = defaultdict(list)
    for statement in launch.body.walk():
        op = statement.op
        if (
            isinstance(op, Index)
            and op.array in launch.body.free
            and not statement.results[0].shape
        ):
            loads[op.array].append(op)
    last = len(launch.space) - 1
    for axis in reversed(range(last)):
        found = (_window(launch, own, {axis, last}) for own in loads.values())
        if windows := [window for window in found if window is not None]:
            return axis, windows
    return 0, []


def _window(launch: Launch, loads: Sequence[Index], axes: set[int]) -> Window | None:
    roots: dict[Atom, int] = {launch.indices[axis]: axis for axis in axes}
    indices: list[Reach | Atom] = []
    for column in zip(*(load.indices for load in loads), strict=True):
        reach, first = _union(_reach(index, roots) for index in column), column[0]
        is_fixed = isinstance(first, Const) or first in (*launch.indices, *launch.body.free)
        if reach is None and not (is_fixed and set(column) == {first}):
            return None
        indices.append(reach or first)
    window = Window(loads[0].array, tuple(indices))
    reaches = window.reaches
    if len(reaches) != 2 or {r.axis for r in reaches} != axes or reaches[1] is not indices[-1]:
        return None
    halo = sum(reach.high - reach.low for reach in reaches)
    is_worthwhile = halo >= _FEWEST_NEIGHBOURS or reaches[1].axis != max(axes)
    return window if is_worthwhile and halo <= 2 * _WIDEST_HALO else None


def _union(reaches: Iterable[Reach | None]) -> Reach | None:
    """Of those that follow an axis, if they all follow the same."""
    found = [reach for reach in reaches if reach is not None and reach.axis is not None]
    if len({reach.axis for reach in found}) != 1:
        return None
    return Reach(found[0].axis, min(r.low for r in found), max(r.high for r in found))


def _reach(
    atom: Atom, roots: dict[Atom, int], depth: int = _DEEPEST, turn: Atom | None = None
) -> Reach | None:
    """Clamping and wrapping change an index only at the edges. `turn` is what it wraps at."""
    if isinstance(atom, Const):
        return Reach(None, atom.value, atom.value) if atom is not turn else Reach(None, 0, 0)
    if atom in roots or atom is turn:
        return Reach(roots.get(atom), 0, 0)
    if atom.definition is None or not depth:
        count = atom.below.value if isinstance(atom.below, Const) else None
        return Reach(None, 0, count - 1) if count and count <= _WIDEST_HALO + 1 else None
    match atom.definition.op:
        case Prim("add" | "sub" as name, args):
            a, b = (_reach(arg, roots, depth - 1, turn) for arg in args)
            if (
                a is None
                or b is None
                or (b.axis is not None and (a.axis is not None or name == "sub"))
            ):
                return None
            low, high = (b.low, b.high) if name == "add" else (-b.high, -b.low)
            return Reach(b.axis if a.axis is None else a.axis, a.low + low, a.high + high)
        case Prim("mod" | "rem", (index, size)):
            return _reach(index, roots, depth - 1, size)
        case Prim("min" | "max" | "select", args):
            return _union(_reach(arg, roots, depth - 1, turn) for arg in args[-2:])
        case If() as branch:
            position = atom.definition.results.index(atom)
            return _union(_reach(b.results[position], roots, depth - 1) for b in branch.blocks())
    return None
