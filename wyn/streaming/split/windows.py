"""Which rows of the arrays around it an operator reads, for a range of its indices."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from wyn.base.source import Site
from wyn.mir.analysis.intervals import Interval, Intervals, Tracer
from wyn.mir.folding import prim_of
from wyn.mir.nodes import Block, Index, Par, Statement
from wyn.mir.values import ZERO, Atom, Const, Var

_NEAR = 64  # rows that are no further apart than this share a window


@dataclass(slots=True, eq=False)
class Window:
    """Reads of one array at rows that lie close together, for any one index of the operator."""

    array: Var
    index: Var
    site: Site
    reads: dict[Statement, Atom] = field(default_factory=dict)  # each with its row
    roots: frozenset[Var] = frozenset()  # the variables from outside that place it

    @property
    def is_own(self) -> bool:
        """Whether each index reads only the row of its own number."""
        return all(row is self.index for row in self.reads.values())

    def rows(self, indices: range, length: int, values: Mapping[Var, Any]) -> range:
        """The rows that `indices` may read, of the `length` that the array has."""
        if not indices:
            return range(0)
        placed = {root: values[root] for root in self.roots}
        intervals = Intervals(self.index, Interval(indices[0], indices[-1]), placed)
        low, high = reduce(Interval.hull, map(intervals.of, self.reads.values()))
        start = min(max(low, 0), length)
        return range(start, max(min(high + 1, length), start))


@dataclass(frozen=True, slots=True)
class RowAccess:
    """Each array that an operator takes is in `windows` or in `whole`, with the place to blame."""

    windows: list[Window]
    whole: dict[Var, Site]


def access_of(statement: Statement, par: Par) -> RowAccess:
    outside = frozenset(statement.free)
    tracer = Tracer(par.index, outside)
    windows: dict[tuple[Var, Atom], Window] = {}
    whole = dict.fromkeys(_arrays(par.operands()), statement.site)
    for operator in par.blocks()[1:]:
        whole |= dict.fromkeys(_arrays(operator.free), statement.site)
    for array, user in _uses(par.body, statement):
        if array not in outside:
            continue
        row = user.op.indices[0] if isinstance(user.op, Index) else None
        roots = None if row is None else tracer.roots(row)
        if row is None or roots is None or not (par.index in roots or _is_fixed(row)):
            whole.setdefault(array, user.site)
            continue
        window = windows.setdefault((array, _unshifted(row)), Window(array, par.index, user.site))
        window.reads[user] = row
        window.roots |= roots - {par.index}
    return RowAccess([window for window in windows.values() if window.array not in whole], whole)


def _arrays(atoms: tuple[Atom, ...]) -> list[Var]:
    return [atom for atom in atoms if isinstance(atom, Var) and atom.shape]


def _uses(block: Block, owner: Statement) -> Iterator[tuple[Var, Statement]]:
    for statement in block.statements:
        yield from ((array, statement) for array in _arrays(statement.op.operands()))
        for inner in statement.op.blocks():
            yield from _uses(inner, statement)
    yield from ((array, owner) for array in _arrays(block.results))


def _is_fixed(row: Atom) -> bool:
    """Whether it is the same row throughout a call, as in `xs[0]`."""
    return row.depth == 0


def _unshifted(row: Atom) -> Atom:
    if isinstance(row, Const) and abs(row.value) <= _NEAR:
        return ZERO
    prim = prim_of(row)
    match prim and (prim.name, prim.args):
        case ("add" | "sub", (base, Const(value=shift))) if abs(shift) <= _NEAR:
            return base
        case ("add", (Const(value=shift), base)) if abs(shift) <= _NEAR:
            return base
    return row
