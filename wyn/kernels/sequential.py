"""Code for a `Par` that one thread runs from end to end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from wyn.kernels import linear, wide
from wyn.kernels.code import State
from wyn.kernels.collectors import Element, collector
from wyn.kernels.lane import Lane
from wyn.kernels.linear import Value
from wyn.kernels.unrolling import trip_length, unrolls_fully
from wyn.mir.nodes import Par, Statement, element_atoms
from wyn.mir.queries import has_loops
from wyn.mir.values import ZERO, Const, i32

if TYPE_CHECKING:
    from wyn.kernels.thread import ThreadCode


def run_par(level: ThreadCode, statement: Statement, par: Par, lanes: Sequence[Lane]) -> None:
    """The lanes agree on the size."""
    size = level.trip_count(par.size, lanes[0])
    if level.code.has_quads and wide.suits(par, lanes):
        sums = wide.WideSum(level.code, par, lanes)
        names = [par.index.name, *["sums"] * len(lanes)]
        final = _iterate(level, statement, size, len(lanes), sums.trip, sums.start(), names)
        for lane, totals in zip(lanes, sums.totals(final), strict=True):
            lane.bind_all(statement.results, totals)
    else:
        _run_scalars(level, statement, par, lanes, size)


def _iterate(
    level: ThreadCode,
    statement: Statement,
    size: Value,
    lanes: int,
    trip: Callable[[Value, int, State], State],
    state: State,
    names: Sequence[str],
) -> State:
    """Cover the indices with trips, each of which takes a first index, a length and the state."""
    code = level.code
    assert isinstance(statement.op, Par)
    if isinstance(size, Const) and unrolls_fully(level.frame, statement, size, lanes):
        return trip(ZERO, size.value, state)
    length = trip_length(level.frame, statement.op, lanes)
    done: Value = ZERO
    if length > 1:
        trips = code.divide(size, i32(length))
        done = linear.scale(trips, length)
        state = code.fold(
            ZERO, trips, state, lambda t, s: trip(linear.scale(t, length), length, s), names
        )
    return code.fold(done, size, state, lambda i, s: trip(i, 1, s), names, is_rare=length > 1)


def _run_scalars(
    level: ThreadCode, statement: Statement, par: Par, lanes: Sequence[Lane], size: Value
) -> None:
    groups = list(par.grouped(statement.results))
    collectors = [
        [collector(level, statement, output, results, lane) for output, results in groups]
        for lane in lanes
    ]
    everyone = [each for own in collectors for each in own]
    is_nested = has_loops(par.body)

    def trip(first: Value, length: int, state: State) -> State:
        values = iter(state)
        for each in everyone:
            each.state = [next(values) for _ in each.state]
        indices = [linear.shift(first, offset) for offset in range(length)]
        # Iterations with loops inside run side by side, so that they share those loops.
        copies = [[lane.fork() if is_nested else lane for _ in indices] for lane in lanes]
        found: list[list[list[Element]]] = [[[] for _ in groups] for _ in lanes]
        for turns in [range(length)] if is_nested else [[turn] for turn in range(length)]:
            batch = [
                (k, copies[k][turn], indices[turn]) for k in range(len(lanes)) for turn in turns
            ]
            for k, lane, index in batch:
                lane.bind(par.index, index)
                for each in collectors[k]:
                    each.aim(lane, index)
            level.run(par.body.statements, [lane for _, lane, _ in batch])
            for k, lane, index in batch:
                for atoms, elements in zip(wanted, found[k], strict=True):
                    elements.append(Element(index, [lane.datum(atom) for atom in atoms]))
        for own, per_output in zip(collectors, found, strict=True):
            for each, elements in zip(own, per_output, strict=True):
                each.collect(elements, regroups=len(lanes) == 1 and length <= 16)
        return [value for each in everyone for value in each.state]

    wanted = [element_atoms(output) for output in par.outputs]
    state = [value for each in everyone for value in each.state]
    names = [par.index.name, *(name for each in everyone for name in each.names)]
    state = _iterate(level, statement, size, len(lanes), trip, state, names)
    values = iter(state)
    for lane, own in zip(lanes, collectors, strict=True):
        for each, (_, results) in zip(own, groups, strict=True):
            each.state = [next(values) for _ in each.state]
            lane.bind_all(results, each.finish(), statement.sizes)
        for atom in par.body.results:
            lane.targets.pop(atom, None)
