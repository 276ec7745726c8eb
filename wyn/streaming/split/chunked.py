"""An operator, as functions of one chunk of its indices.

What passes from chunk to chunk is the *state*: the total so far of each reduction and scan, and
the destinations of each histogram and scatter.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from wyn.base.scalars import I32
from wyn.mir.builder import as_array, like
from wyn.mir.nodes import (
    Atoms,
    Filter,
    Operator,
    Output,
    Par,
    Reduce,
    Scan,
    Scatter,
    Stack,
    Statement,
    operator_of,
)
from wyn.mir.sizes import fresh_size
from wyn.mir.values import ONE, ZERO, Atom, Shape, Var
from wyn.streaming.split.pieces import Cutter, Piece, cut, with_sizes
from wyn.streaming.split.windows import Window, access_of


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """How a chunk is given a window: as the array `rows`, which starts at `first_row`."""

    window: Window
    rows: Var
    first_row: Var


class Chunked:
    """The pieces take `offset`, `count`, `views`, `state` and `shared`, as far as they need to."""

    def __init__(self, statement: Statement, par: Par) -> None:
        self.statement, self.par = statement, par
        access = access_of(statement, par)
        self.whole = access.whole
        self.offset = Var(I32, name="offset", is_natural=True)
        self.count = fresh_size()
        self.views = list(map(self._view, access.windows))
        viewed = [window.array for window in access.windows]
        self.shared = [var for var in with_sizes(statement.free) if var not in viewed]
        self.initial = [atom for output in par.outputs for atom in _initial(output)]
        self._states = [list(map(like, _initial(output))) for output in par.outputs]
        self.state = [var for state in self._states for var in state]
        self.later_state = list(map(like, self.state))
        grouped = list(par.grouped(statement.results))
        self.arrays = [v for out, own in grouped if _has_rows(out) for v in own]
        # The result that each part of the last state is. A scan's total is not one.
        self.finals = [
            None if isinstance(output, Scan) else var
            for output, own in grouped
            if _initial(output)
            for var in own
        ]

    @property
    def has_scan(self) -> bool:
        return any(isinstance(output, Scan) for output in self.par.outputs)

    @property
    def can_combine(self) -> bool:
        """Whether chunks can start from `blank`. A plain scatter has no operator to join them."""
        return not any(isinstance(o, Scatter) and o.operator is None for o in self.par.outputs)

    @cached_property
    def chunk(self) -> Piece:
        """Gives the next state, and then the chunk's share of `arrays`. `count` is not 0."""
        return self._cut_chunk("chunk", with_rows=True)

    @cached_property
    def totals(self) -> Piece:
        """Gives only the next state."""
        return self._cut_chunk("totals", with_rows=False)

    @cached_property
    def blank(self) -> Piece:
        """Gives the state that `combine` leaves any other unchanged by."""

        def body(cutter: Cutter) -> list[Atom]:
            return [
                cutter.b.full(cutter.atoms(_bins(output)), cutter.atom(neutral))
                for output in self.par.outputs
                if (operator := operator_of(output)) is not None
                for neutral in operator.neutral
            ]

        return cut("blank", self.statement.site, self._for_operators(), body)

    @cached_property
    def combine(self) -> Piece:
        """Joins `state` with `later_state`, that of the following chunks started from `blank`."""

        def body(cutter: Cutter) -> list[Atom]:
            later = iter(cutter.atoms(self.later_state))
            results: list[Atom] = []
            for output, state in zip(self.par.outputs, self._states, strict=True):
                if (operator := operator_of(output)) is not None:
                    both = [*cutter.atoms(state), *(next(later) for _ in state)]
                    results += _each_bin(cutter, cutter.atoms(_bins(output)), operator, both)
            return results

        needed = [*self.state, *self.later_state, *self._for_operators()]
        return cut("combine", self.statement.site, needed, body)

    def _view(self, window: Window) -> Rows:
        array = window.array
        rows = Var(array.scalar, (fresh_size(), *array.shape[1:]), array.name)
        return Rows(window, rows, self.offset if window.is_own else Var(I32, name="first_row"))

    def _for_operators(self) -> list[Var]:
        operators = list(filter(None, map(operator_of, self.par.outputs)))
        atoms = [atom for op in operators for atom in (*op.neutral, *op.body.free)]
        atoms += [size for var in self.state for size in var.shape]
        return [atom for atom in atoms if isinstance(atom, Var)]

    def _cut_chunk(self, name: str, *, with_rows: bool) -> Piece:
        viewing = [var for view in self.views for var in (view.rows, view.first_row)]
        shared = [*self.par.body.free, *self._for_operators()]
        shared += [var for var in self.shared if not var.shape]
        needed = [self.offset, self.count, *viewing, *self.state]
        needed += [var for var in shared if var in self.shared]
        return cut(name, self.statement.site, needed, partial(self._emit_chunk, with_rows))

    def _emit_chunk(self, with_rows: bool, cutter: Cutter) -> list[Atom]:
        b, par, count = cutter.b, self.par, cutter.atom(self.count)
        for view in self.views:
            for read in view.window.reads:
                cutter.read_from(read, view.rows, view.first_row)
        kept = [
            (Reduce(o.values, o.operator) if isinstance(o, Scan) and not with_rows else o, state)
            for o, state in zip(par.outputs, map(cutter.atoms, self._states), strict=True)
            if with_rows or state
        ]
        operators = [old and cutter.operator(old) for old in (operator_of(o) for o, _ in kept)]

        def body(index: Var) -> list[Output]:
            cutter.inline(par.body, [b.add(cutter.atom(self.offset), index)])
            return [
                _resumed(cutter, output, operator, state, index)
                for (output, state), operator in zip(kept, operators, strict=True)
            ]

        results = iter(b.par(count, body, par.label))
        following: list[Atom] = []
        arrays: list[Atom] = []
        for output, state in kept:
            own = [next(results) for _ in output.values]
            arrays += own if _has_rows(output) else []
            match output:
                case Reduce(_, operator):
                    following += cutter.inline(operator.body, [*state, *own])
                case Scan():
                    following += [b.index(array, b.sub(count, ONE)) for array in own]
                case Scatter():
                    following += own
        return [*following, *arrays]


def _has_rows(output: Output) -> bool:
    return isinstance(output, Stack | Scan | Filter)


def _initial(output: Output) -> Atoms:
    match output:
        case Reduce() | Scan():
            return output.operator.neutral
        case Scatter():
            return output.destinations
    return ()


def _bins(output: Output) -> Shape:
    """The axes along which a state holds many totals."""
    if isinstance(output, Scatter):
        return output.destinations[0].shape[: len(output.indices)]
    return ()


def _each_bin(cutter: Cutter, bins: Shape, operator: Operator, args: list[Atom]) -> Sequence[Atom]:
    if not bins:
        return cutter.inline(operator.body, args)

    def one(index: Var) -> Sequence[Atom]:
        return _each_bin(cutter, bins[1:], operator, [cutter.b.index(a, index) for a in args])

    return cutter.b.map(bins[0], one, "hist")


def _resumed(
    cutter: Cutter, old: Output, operator: Operator | None, state: Atoms, index: Var
) -> Output:
    """A copy of an output that goes on from `state`. A scan takes that in at its first element."""
    b, new = cutter.b, cutter.output(old, operator)
    if isinstance(new, Scatter):
        return replace(new, destinations=tuple(map(as_array, state)))
    if isinstance(old, Scan):
        values = b.if_(
            b.prim("eq", index, ZERO),
            lambda: cutter.inline(old.operator.body, [*state, *new.values]),
            lambda: new.values,
        )
        return replace(new, values=tuple(values))
    return new
